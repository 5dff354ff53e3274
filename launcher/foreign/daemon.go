package foreign

import (
	"os"
	"syscall"
	"time"

	"mpishim/launcher/process"
)

const (
	// The daemon is polled, since a parent-death signal comes also when its forking thread ends.
	daemonPoll = time.Second
	hungPolls  = 3
)

// A daemon is a supervisor's parent: the part of the foreign launcher that runs on this host.
type daemon struct {
	pid, parent int
	restless    int
}

func findDaemon() daemon {
	pid := os.Getppid()
	return daemon{pid: pid, parent: process.StatOf(pid).Parent}
}

// gone reports whether the daemon has died. First it kills one that hangs: one that has lost its own
// parent, as when its ssh was ended, and is then stopped or spinning. A healthy one would exit, or sleep.
func (d *daemon) gone() bool {
	if os.Getppid() != d.pid {
		return true
	}
	if now := process.StatOf(d.pid); now.Parent == d.parent || now.State != 'R' && now.State != 'T' {
		d.restless = 0
	} else if d.restless++; d.restless == hungPolls {
		_ = syscall.Kill(d.pid, syscall.SIGKILL)
		return true
	}
	return false
}
