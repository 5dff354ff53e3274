// Package mpir is the interface by which debuggers such as DDT, TotalView and STAT find a job's ranks.
// They read and write these variables in our memory, by name, so all of them are global.
package mpir

import (
	"runtime"
	"sync/atomic"
	_ "unsafe" // for go:linkname
)

// MPIR_PROCDESC describes one rank. Debuggers know its fields by these names.
//
//nolint:revive // the same
type MPIR_PROCDESC struct {
	host_name, executable_name *byte
	pid                        int32
}

//go:linkname table MPIR_proctable
var table *MPIR_PROCDESC

//go:linkname tableSize MPIR_proctable_size
var tableSize int32

//go:linkname beingDebugged MPIR_being_debugged
var beingDebugged int32

//go:linkname debugState MPIR_debug_state
var debugState int32

// These say that we are no rank, and that a debugger need not attach to all ranks to release them.
//
//go:linkname iAmStarter MPIR_i_am_starter
var iAmStarter int32

//go:linkname partialAttachOK MPIR_partial_attach_ok
var partialAttachOK int32

const stateSpawned = 1

// breakpoint is nosplit, since the runtime does not preempt such a function. A goroutine that is
// preempted while the debugger steps off the breakpoint comes back to it, and would seem to call it again.
//
//go:linkname breakpoint MPIR_Breakpoint
//go:noinline
//go:nosplit
func breakpoint() {}

// A Rank is what the table says of one.
type Rank struct {
	Host, Executable string
	PID              int
}

// BeingDebugged reports whether a debugger wants the ranks held until it has seen them.
func BeingDebugged() bool { return atomic.LoadInt32(&beingDebugged) != 0 }

// Publish fills the table, in the order of ranks. It returns when a debugger that waits for that lets us go on.
func Publish(ranks []Rank) {
	texts := map[string]*byte{}
	text := func(s string) *byte {
		if texts[s] == nil {
			texts[s] = &append([]byte(s), 0)[0]
		}
		return texts[s]
	}
	entries := make([]MPIR_PROCDESC, len(ranks))
	for i, rank := range ranks {
		entries[i] = MPIR_PROCDESC{text(rank.Host), text(rank.Executable), int32(rank.PID)} //nolint:gosec // a pid_t
	}
	table, tableSize = &entries[0], int32(len(entries)) //nolint:gosec // ranks are C ints
	iAmStarter, partialAttachOK = 1, 1
	runtime.KeepAlive(&table)
	if atomic.SwapInt32(&debugState, stateSpawned) != stateSpawned {
		breakpoint()
	}
}
