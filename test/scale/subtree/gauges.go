package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"mpishim/job"
	"mpishim/launcher/wire"
)

// ticksPerSecond is the unit of times in /proc.
const ticksPerSecond = 100

type stdio struct {
	io.Reader
	io.WriteCloser
}

func encodedSize(world *job.World) int { return len(wire.Append(nil, world)) }

func procFile(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

func launcherFiles() int {
	files, err := os.ReadDir(procFile(os.Getppid(), "fd"))
	check(err)
	return len(files)
}

func usageOf(pid int) (peakBytes int64, seconds float64) {
	read := func(name, after string) string {
		text, err := os.ReadFile(procFile(pid, name))
		check(err)
		_, rest, _ := strings.Cut(string(text), after)
		return rest
	}
	var kilobytes, user, system int64
	_, err := fmt.Sscan(read("status", "VmHWM:"), &kilobytes)
	check(err)
	_, err = fmt.Sscan(strings.Join(strings.Fields(read("stat", ") "))[11:], " "), &user, &system)
	check(err)
	return kilobytes << 10, float64(user+system) / ticksPerSecond
}
