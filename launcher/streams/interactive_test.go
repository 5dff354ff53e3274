package streams

import (
	"strings"
	"testing"
)

func TestWhichCommandLinesAreInteractive(t *testing.T) {
	for line, want := range map[string]bool{
		"gdb|./app":                     true,
		"/opt/cuda/bin/cuda-gdb|./app":  true,
		"env|A=1|lldb-17|--|./app":      true,
		"sh|-c|cd run && gdb ./app":     true,
		"python3.12|-m|pdb|model.py":    true,
		"python3|-i|model.py":           true,
		"python3":                       true,
		"/bin/bash|-l":                  true,
		"./app":                         false,
		"./app|protein.pdb":             false,
		"./app|pdb":                     false,
		"./app|--format|pdb|data/gdb13": false,
		"./app|see gdb":                 false,
		"python3|model.py":              false,
		"python3|-mmpi4py.bench":        false,
		"bash|-c|./app":                 false,
		"gdbserver|:1234|./app":         false,
	} {
		if got := Interactive(strings.Split(line, "|")); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}
