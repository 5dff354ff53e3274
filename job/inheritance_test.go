package job

import (
	"slices"
	"strings"
	"testing"
)

func TestTheUsersChangeWinsElseTheHostsValue(t *testing.T) {
	inheritance := Inheritance{
		Env:   strings.Fields("JOB=1 CHANGED=user PLAIN=first GPUS=first PICKED=user ONLY=launcher"),
		Fixed: Names{"CHANGED", "REMOVED", "PICKED"}, Local: Names{"GPUS", "PICKED"}, TaskMark: "JOB",
	}
	for host, want := range map[string]string{
		"JOB=1 CHANGED=host REMOVED=host PLAIN=host GPUS=host PICKED=host NEW=host": "CHANGED=user GPUS=host JOB=1 NEW=host ONLY=launcher PICKED=user PLAIN=host",
		"JOB=1": "CHANGED=user JOB=1 ONLY=launcher PICKED=user PLAIN=first",
		"CHANGED=login REMOVED=login PLAIN=login GPUS=login NEW=login": "CHANGED=user GPUS=login JOB=1 NEW=login ONLY=launcher PICKED=user PLAIN=first",
	} {
		if got := strings.Join(slices.Sorted(slices.Values(inheritance.On(strings.Fields(host)))), " "); got != want {
			t.Errorf("on a host with %s:\n got %s\nwant %s", host, got, want)
		}
	}
}

func TestChangedFindsWhatWasSetAlteredOrRemoved(t *testing.T) {
	got := Changed(Env{"SAME=1", "GONE=1", "ALTERED=1", "TWICE=1", "TWICE=2", ""}, Env{"ALTERED=", "SAME=1", "NEW=1", "TWICE=2"})
	if want := (Names{"ALTERED", "GONE", "NEW"}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
