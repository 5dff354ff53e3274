package job

import (
	"cmp"
	"fmt"
	"slices"

	"mpishim/internal/intset"
)

// A RankProcess is the process that does a rank's work, behind any wrappers.
type RankProcess struct {
	ID  RankID
	PID int
	// Path is its executable's, and Name its short name.
	Path, Name string
	// State is as ps shows it, CPU in percent of a core, Memory its resident bytes, and CPUs its binding.
	State  byte
	CPU    int
	Memory int64
	CPUs   string
}

// A Stack is where the main threads of some ranks stood.
type Stack struct {
	World int
	Ranks intset.Set
	// Frames begins with the innermost.
	Frames []Frame
	// Problem says why there are no frames.
	Problem string
}

// A Frame is one call on a stack.
type Frame struct {
	Function string
	// Source is "FILE:LINE", where that is known.
	Source string
}

// MergeStacks makes one of equal stacks. The rarest comes first, since the odd rank is usually the cause.
func MergeStacks(stacks []Stack) (merged []Stack) {
	places := map[string]int{}
	for _, stack := range stacks {
		key := fmt.Sprint(stack.World, stack.Frames, stack.Problem)
		if _, seen := places[key]; !seen {
			places[key], merged = len(merged), append(merged, Stack{World: stack.World, Frames: stack.Frames, Problem: stack.Problem})
		}
		merged[places[key]].Ranks = append(merged[places[key]].Ranks, stack.Ranks...)
	}
	for i := range merged {
		merged[i].Ranks = intset.New(merged[i].Ranks...)
	}
	slices.SortFunc(merged, func(a, b Stack) int {
		return cmp.Or(len(a.Ranks)-len(b.Ranks), a.World-b.World, slices.Compare(a.Ranks, b.Ranks))
	})
	return merged
}

// A Crash is what is known of where a signal ended a rank.
type Crash struct {
	Rank RankID
	// Frames begins with the one in which the signal came.
	Frames []Frame
	// Core is the path of its core file, or CoreHandler the program that the kernel handed it to.
	Core, CoreHandler string
}

// Located reports whether a line of the source is known.
func (c Crash) Located() bool {
	return slices.ContainsFunc(c.Frames, func(f Frame) bool { return f.Source != "" })
}
