package process

import (
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
)

// A MemoryWatch tells whether the kernel killed a child for memory. A child's status does not say,
// but the kernel counts such kills for the host and for each cgroup.
type MemoryWatch struct{ hostKills func() int }

// leastFillTime is less than any rank takes to fill the memory. A shorter job is spared the reading of the counts.
const leastFillTime = 10 * time.Millisecond

// WatchMemory starts to count.
func WatchMemory() MemoryWatch {
	kills := sync.OnceValue(func() int { return killsIn("/proc/vmstat") })
	time.AfterFunc(leastFillTime, func() { kills() })
	return MemoryWatch{kills}
}

// Judge takes the status of a child, or of the shell that ran it.
func (w MemoryWatch) Judge(status Status) job.MemoryKill {
	if w.hostKills == nil || status.Shell() != job.StatusSignal+int(syscall.SIGKILL) || killsIn("/proc/vmstat") == w.hostKills() {
		return job.NoMemoryKill
	}
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for _, file := range killCounters(string(groups)) {
		if killsIn(file) > 0 {
			return job.MemoryKillInJob
		}
	}
	return job.MemoryKillOnHost
}

// killCounters names the files that count the kills in the cgroups that /proc/PID/cgroup lists.
func killCounters(groups string) (files []string) {
	for line := range strings.Lines(groups) {
		switch fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); {
		case len(fields) < 3:
		case fields[1] == "":
			files = append(files, "/sys/fs/cgroup"+fields[2]+"/memory.events")
		case fields[1] == "memory":
			files = append(files, "/sys/fs/cgroup/memory"+fields[2]+"/memory.oom_control")
		}
	}
	return files
}

// killsIn gives 0 where the file is missing, or the kernel is older than 4.13.
func killsIn(file string) int {
	text, _ := machine.RootFS("").ReadFile(file[1:])
	return parseKills(string(text))
}

func parseKills(text string) int { return numberAfter(text, "\noom_kill ") }
