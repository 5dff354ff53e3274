package agent

import (
	"slices"
	"strings"
	"testing"

	"mpishim/internal/intset"
	"mpishim/job"
)

// FuzzInvocation shows that an agent refuses a command line, or reads it as the launcher would spell it.
func FuzzInvocation(f *testing.F) {
	f.Add(strings.Join(Invocation{
		Call: []string{"10.0.0.1:7", "[::1]:7"}, Host: "-n1", SecretFile: "/a b/=c", Listen: true, Interface: "ib0", Ports: intset.Set{5, 6},
	}.Args()[1:], "\x00"))
	f.Fuzz(func(t *testing.T, line string) {
		first, err := parseInvocation(append([]string{Flag}, strings.Split(line, "\x00")...))
		if err != nil {
			if status := job.StatusOf(err); status != job.StatusUsage && status != StatusOtherBuild {
				t.Errorf("%q has the status %d", err, status)
			}
			return
		}
		if again, err := parseInvocation(first.Args()); err != nil || !slices.Equal(again.Args(), first.Args()) || again.Host != first.Host {
			t.Errorf("%+v reads back as %+v, %v", first, again, err)
		}
	})
}
