package dialect

import (
	"fmt"
	"strings"
	"testing"

	"mpishim/internal/machine"
	"mpishim/job"
)

func TestPALSBindings(t *testing.T) {
	for line, want := range map[string]string{
		"--cpu-bind list:1-4:5,7":                  "User:[1-4 5,7]",
		"--cpu-bind=mask:0x3,0x10000000000000000":  "User:[0-1 64]",
		"-d 4 --cpu-bind depth":                    "ToCount:4 By: ByCount:0 RoundRobin:true",
		"-d 4":                                     "ToCount:0 By: ByCount:0 RoundRobin:false",
		"--cpu-bind numa":                          "To:numa",
		"--cpu-bind none --mem-bind list:0,2":      "Nodes:0,2",
		"--cpu-bind mask:0":                        "not a hexadecimal mask",
		"--mem-bind list:0:1":                      "for all ranks",
		"--depth 0":                                "--depth 0: ",
		"--pmi pmix --no-transfer --gpu-bind none": "--gpu-bind is not supported",
	} {
		request, err := Parse(job.DialectPALS, strings.Fields(line+" app"), machine.System{Dir: "/", FS: machine.RootFS(t.TempDir())})
		if got := fmt.Sprintf("%+v %+v %v", request.Layout.Hydra, request.Layout.Memory, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
