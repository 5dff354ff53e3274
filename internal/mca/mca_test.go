package mca

import (
	"reflect"
	"strings"
	"testing"

	"mpishim/job"
)

func TestMCAFileTakesBothGrammarsAndSkipsBadLines(t *testing.T) {
	file, err := Parse("# site\nbtl = ^uct,openib\nagent = \"ssh -x\"\nnonsense\n--mca btl self -x A=\"b c\" -x D = 1 # why\n")
	want := File{Params: []job.KeyValue{{Key: "btl", Value: "^uct,openib"}, {Key: "agent", Value: "ssh -x"}, {Key: "btl", Value: "self"}}, Exports: []string{"A=b c", "D=1"}}
	if !reflect.DeepEqual(file, want) || err == nil || !strings.HasPrefix(err.Error(), "line 4:") {
		t.Errorf("got %+v, %v", file, err)
	}
	if value, _ := file.Lookup("btl"); value != "self" {
		t.Errorf("btl is %q, want the last value", value)
	}
}

func TestMCAFileComments(t *testing.T) {
	file, err := Parse("/* old\nbtl = tcp\n*/\npml = ob1 # why\npath = /opt/*/lib#1\nquoted = \"a # b\"\n# old \\\n-x A=1 \\\n -x B=*/ // why\n")
	want := File{Params: []job.KeyValue{{Key: "pml", Value: "ob1"}, {Key: "path", Value: "/opt/*/lib#1"}, {Key: "quoted", Value: "a # b"}}, Exports: []string{"A=1", "B=*/"}}
	if !reflect.DeepEqual(file, want) || err != nil {
		t.Errorf("got %+v, %v", file, err)
	}
}
