package job

import (
	"reflect"
	"strings"
	"testing"
)

func TestMCAFileTakesBothGrammarsAndSkipsBadLines(t *testing.T) {
	file, err := ParseMCAFile("# site\nbtl = ^uct,openib\nagent = \"ssh -x\"\nnonsense\n--mca btl self -x A=\"b c\" -x D = 1 # why\n")
	want := MCAFile{Params: []KeyValue{{"btl", "^uct,openib"}, {"agent", "ssh -x"}, {"btl", "self"}}, Exports: []string{"A=b c", "D=1"}}
	if !reflect.DeepEqual(file, want) || err == nil || !strings.HasPrefix(err.Error(), "line 4:") {
		t.Errorf("got %+v, %v", file, err)
	}
	if value, _ := file.Lookup("btl"); value != "self" {
		t.Errorf("btl is %q, want the last value", value)
	}
}

func TestMCAFileComments(t *testing.T) {
	file, err := ParseMCAFile("/* old\nbtl = tcp\n*/\npml = ob1 # why\npath = /opt/*/lib#1\nquoted = \"a # b\"\n# old \\\n-x A=1 \\\n -x B=*/ // why\n")
	want := MCAFile{Params: []KeyValue{{"pml", "ob1"}, {"path", "/opt/*/lib#1"}, {"quoted", "a # b"}}, Exports: []string{"A=1", "B=*/"}}
	if !reflect.DeepEqual(file, want) || err != nil {
		t.Errorf("got %+v, %v", file, err)
	}
}
