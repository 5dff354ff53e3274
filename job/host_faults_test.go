package job

import (
	"fmt"
	"testing"
)

func TestFaultsOfOneKindAreSaidOnce(t *testing.T) {
	var faults HostFaults
	if faults.Err() != nil {
		t.Fatal("no fault is an error")
	}
	for number := 1; number <= 64; number++ {
		host := fmt.Sprint("n", number)
		faults.Add(host, StatusNotFound, "cannot resolve "+host)
	}
	faults.Add("login", StatusLaunch, "refused")
	err := faults.Err()
	if want := "on n[1-64]: cannot resolve n1\non login: refused"; err.Error() != want || StatusOf(err) != StatusNotFound {
		t.Errorf("got %q with status %d", err, StatusOf(err))
	}
}

func TestOneTextThatNamesSeveralHostsIsSaidOnce(t *testing.T) {
	var faults HostFaults
	for _, host := range []string{"n1", "n2"} {
		faults.Add(host, StatusLaunch, "srun lost n1 and n2")
	}
	if got, want := faults.Err().Error(), "on n[1-2]: srun lost n1 and n2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
