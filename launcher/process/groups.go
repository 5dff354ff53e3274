package process

import (
	"slices"
	"syscall"
)

// maxGroups bounds the descriptors that lifelines to other groups take.
const maxGroups = 1024

// Groups ties the process groups that our children's descendants have made for themselves, as
// timeout and setsid do, so that those die with us too. The zero value has tied none.
type Groups struct {
	groups map[int]*lifeline
}

// Tie looks for new groups below the children and among the orphans, and forgets those that have ended.
func (g *Groups) Tie(children []*Process, orphans []int) {
	if g.groups == nil {
		g.groups = map[int]*lifeline{}
	}
	for group, tie := range g.groups {
		if syscall.Kill(-group, 0) != nil {
			tie.cut()
			delete(g.groups, group)
		}
	}
	known := map[int]bool{syscall.Getpgrp(): true}
	descendants := slices.Clone(orphans)
	for _, child := range children {
		known[child.PID] = true
		descendants = append(descendants, child.Descendants()...)
	}
	for _, pid := range descendants {
		group, err := syscall.Getpgid(pid)
		if err != nil || known[group] || g.groups[group] != nil || len(g.groups) == maxGroups {
			continue
		}
		if tie, err := newLifeline(); err == nil {
			g.groups[group] = tie
			_ = tie.tie(group)
		}
	}
}

// Release kills the tied groups.
func (g *Groups) Release() {
	for _, tie := range g.groups {
		tie.cut()
	}
	g.groups = nil
}

// Untie lets the tied groups outlive us.
func (g *Groups) Untie() {
	for _, tie := range g.groups {
		tie.untie()
	}
	g.groups = nil
}

// Has reports whether a group is tied.
func (g *Groups) Has(group int) bool { return g.groups[group] != nil }
