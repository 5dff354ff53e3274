// Package fuzz holds the fuzz targets that need only the packages' exported functions. Plain `go test`
// runs their seeds and what fuzzing has found, in testdata; `make fuzz` looks for more.
package fuzz

import (
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
)

var dialects = []job.Dialect{job.DialectOpenMPI4, job.DialectOpenMPI5, job.DialectHydra, job.DialectIntel, job.DialectPALS}

func pick[T any](choices []T, choice uint8) T { return choices[int(choice)%len(choices)] }

// machine is the host n1, in /work. Its files can all be run, and its commands all print output.
func fakeSystem(env job.Env, output string, files map[string]string) machine.System {
	root := fstest.MapFS{}
	sys := machine.System{Env: job.Env{"PATH=/bin", "HOME=/home"}.With(env...), Dir: "/work", Hostname: "n1", FS: root}
	sys.Run = func(job.Command) ([]byte, error) { return []byte(output), nil }
	for name, text := range files {
		root[sys.FSName(name)] = &fstest.MapFile{Data: []byte(text), Mode: 0o755}
	}
	return sys
}

// longestNumber counts digits. Large counts are right to be slow, and the scenarios of limits try them.
func longestNumber(texts ...string) int {
	longest := 0
	for digits := range strings.FieldsFuncSeq(strings.Join(texts, " "), func(char rune) bool { return char < '0' || char > '9' }) {
		longest = max(longest, len(digits))
	}
	return longest
}

func checkRefusal(t *testing.T, err error) {
	t.Helper()
	if status := job.StatusOf(err); status != job.StatusUsage {
		t.Fatalf("%q has the status %d, not that of bad input", err, status)
	}
}

func checkSet(t *testing.T, set intset.Set) {
	t.Helper()
	for i, number := range set {
		if number < 0 || i > 0 && number <= set[i-1] {
			t.Fatalf("%v is not a rising list", []int(set))
		}
	}
}
