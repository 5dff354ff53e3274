package process

import (
	"slices"
	"syscall"
)

// maxEscapees bounds the descriptors that lifelines to other groups take.
const maxEscapees = 1024

// Escapees ties the process groups that our children's descendants have made for themselves, as
// timeout and setsid do, so that those die with us too. The zero value has tied none.
type Escapees struct {
	groups map[int]*lifeline
}

// Tie looks for new groups below the children and among the strays, and forgets those that have ended.
func (e *Escapees) Tie(children []*Process, strays []int) {
	if e.groups == nil {
		e.groups = map[int]*lifeline{}
	}
	for group, tie := range e.groups {
		if syscall.Kill(-group, 0) != nil {
			tie.cut()
			delete(e.groups, group)
		}
	}
	known := map[int]bool{syscall.Getpgrp(): true}
	descendants := slices.Clone(strays)
	for _, child := range children {
		known[child.PID] = true
		descendants = append(descendants, child.Descendants()...)
	}
	for _, pid := range descendants {
		group, err := syscall.Getpgid(pid)
		if err != nil || known[group] || e.groups[group] != nil || len(e.groups) == maxEscapees {
			continue
		}
		if tie, err := newLifeline(); err == nil {
			e.groups[group] = tie
			_ = tie.tie(group)
		}
	}
}

// Release kills the tied groups.
func (e *Escapees) Release() {
	for _, tie := range e.groups {
		tie.cut()
	}
	e.groups = nil
}
