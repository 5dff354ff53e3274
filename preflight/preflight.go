// Package preflight deals with surroundings in which the Go runtime would dump its goroutines, or lose
// output in silence: low resource limits, and closed standard streams.
//
// The runtime meets both before main runs. So packaging/build makes entry, a few lines of assembly, the
// binary's entry point. It calls check and then starts the runtime. A binary that is linked without that
// entry point, as by a plain "go build", goes without the checks.
package preflight

import (
	"runtime"
	"sync"
	"syscall"
)

// found is what check leaves for Finish. It is global because check runs before there is a heap.
var found struct {
	// addressSpace is the limit that check has lowered, if it did.
	addressSpace syscall.Rlimit
	openFiles    uint64
	// fewProcesses says that the ranks might use up the limit on processes.
	fewProcesses bool
}

// Finish undoes what was only meant for the runtime's start. Call it first in main.
func Finish() {
	if found.addressSpace.Cur != 0 {
		_ = syscall.Setrlimit(syscall.RLIMIT_AS, &found.addressSpace)
	}
}

// OpenFileLimit is the soft limit before the runtime raised it, or 0 in a binary without the checks.
func OpenFileLimit() uint64 { return found.openFiles }

// ReserveThreads starts the threads that a launcher or agent will need, if its ranks might leave none.
// The runtime dies when it cannot start a thread, but it keeps idle ones for good.
func ReserveThreads() {
	if !found.fewProcesses {
		return
	}
	const ownThreads = 6 // what the runtime starts by itself
	runtime.GOMAXPROCS(min(2, runtime.GOMAXPROCS(0)))
	var locked, released sync.WaitGroup
	locked.Add(leastProcesses - ownThreads)
	for range leastProcesses - ownThreads {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	released.Wait()
}
