package process

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// FuzzProcFiles shows that no name of a process or a cgroup misleads a reader, and no text crashes one.
func FuzzProcFiles(f *testing.F) {
	f.Add("a.out", uint16(1))
	f.Add(") Z 7 (\n", uint16(9))
	f.Add("/slurm/uid_0:job_7", uint16(0))
	f.Add("0::/a\n4:memory:/b\noom_kill 3\n", uint16(2))
	f.Fuzz(func(t *testing.T, text string, number uint16) {
		parseStat([]byte(text))
		parseKills(text)
		killCounters(text)

		want := Stat{State: 'T', Parent: int(number), CPU: 100 * time.Millisecond}
		if got := parseStat(fmt.Appendf(nil, "12 (%s) T %d 12 12 0 -1 0 9 9 9 9 1 2 3 4 20\n", text, number)); got != want {
			t.Errorf("a process named %q has %+v", text, got)
		}
		if strings.Contains(text, "\n") {
			return // the kernel allows none in a cgroup's name
		}
		if got := parseKills(fmt.Sprintf("%s\noom_kill %d\noom_group_kill 1\n", text, number)); got != int(number) {
			t.Errorf("after the line %q, %d kills were read as %d", text, number, got)
		}
		if files := killCounters("0::/" + text + "\n"); len(files) != 1 || files[0] != "/sys/fs/cgroup/"+text+"/memory.events" {
			t.Errorf("the cgroup %q has the counters %q", text, files)
		}
	})
}
