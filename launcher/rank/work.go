package rank

import (
	"slices"
	"strings"
	"time"

	"mpishim/launcher/process"
)

// No launcher can know whether a process will ever end. One that computes or writes in earnest is
// taken to have an end, and one that only wakes now and then to be a monitor, which the end of its
// step is meant to stop.
const (
	workWindow = time.Second
	// Work in a window is this share of a core, or this many bytes, or to be running or waiting for a
	// disk at most looks.
	workShare = 10
	workBytes = 256 << 10
	// pauseLimit is how long we wait for work from those that are not idle: a script or a pipeline,
	// which may be between two steps, or a process that has stirred.
	pauseLimit = 10 * time.Second
)

// A sighting is one look at a leftover process.
type sighting struct {
	process.Stat
	pid, written int
	// pipes names those on its stdin and stdout.
	pipes [2]string
}

func look(pids []int) (sightings []sighting) {
	for _, pid := range pids {
		seen := sighting{Stat: process.StatOf(pid), pid: pid, written: process.Written(pid)}
		for descriptor := range seen.pipes {
			if name := process.OpenFile(pid, descriptor); strings.HasPrefix(name, "pipe:") {
				seen.pipes[descriptor] = name
			}
		}
		sightings = append(sightings, seen)
	}
	return sightings
}

// A workWatch tells from many looks whether leftover processes are still working.
type workWatch struct {
	windowBegan, lastWork time.Time
	before                map[int]sighting
	looks, busyLooks      int
	stirred               bool
	// givenUp says that they were not idle when goesOn said no.
	givenUp bool
}

func (w *workWatch) goesOn(now time.Time, all []sighting) bool {
	if len(all) == 0 {
		return false
	}
	if w.looks++; slices.ContainsFunc(all, func(s sighting) bool { return s.State == 'R' || s.State == 'D' }) {
		w.busyLooks++
	}
	switch {
	case w.before == nil:
		w.lastWork = now
	case now.Sub(w.windowBegan) < workWindow:
		return true
	case w.worked(now, all):
		w.lastWork, w.stirred = now, false
	case !w.stirred && !inProgress(all):
		return false
	case now.Sub(w.lastWork) >= pauseLimit:
		w.givenUp = true
		return false
	}
	w.windowBegan, w.looks, w.busyLooks, w.before = now, 0, 0, map[int]sighting{}
	for _, seen := range all {
		w.before[seen.pid] = seen
	}
	return true
}

func (w *workWatch) worked(now time.Time, all []sighting) bool {
	var cpu time.Duration
	written := 0
	for _, seen := range all {
		before := w.before[seen.pid]
		cpu, written = cpu+seen.CPU-before.CPU, written+seen.written-before.written
	}
	w.stirred = w.stirred || written > 0
	return cpu >= now.Sub(w.windowBegan)/workShare || written >= workBytes || 2*w.busyLooks > w.looks
}

// inProgress reports whether one of the processes has started another, or feeds it through a pipe.
func inProgress(all []sighting) bool {
	pids, fed := map[int]bool{}, map[string]bool{}
	for _, seen := range all {
		pids[seen.pid], fed[seen.pipes[1]] = true, seen.pipes[1] != ""
	}
	return slices.ContainsFunc(all, func(seen sighting) bool { return pids[seen.Parent] || fed[seen.pipes[0]] })
}
