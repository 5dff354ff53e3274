package launcher

import (
	"time"

	"mpishim/launcher/link"
)

const (
	// progressDelay keeps a quick launch silent.
	progressDelay = 2 * time.Second
	progressPause = 200 * time.Millisecond
	// eraseWait bounds the wait for a terminal that is paused, as by Ctrl-S.
	eraseWait = time.Second
)

// Progress is how far a launch has come. Ranks is 0 until the plan is made.
type Progress struct {
	Waited                time.Duration
	Hosts, Reached        int
	Ranks, Started, Wired int
	// MPI says that the ranks are expected to go through MPI_Init.
	MPI bool
}

// A Timeline holds the moments at which a job passed its stages. One that it never passed is zero.
type Timeline struct {
	// Reached has the moment of each host's greeting.
	Reached []time.Time
	// These are when the first world's last rank had started, and had passed its first fence, and when
	// the last rank of any world had exited.
	Started, Wired, Exited time.Time
}

type progressState struct {
	shown  bool
	exited time.Time
}

// Timeline tells when a job that was run at the moment planned passed its stages. Started and Wired
// need Setup.Tallies.
func (j *Job) Timeline(planned time.Time) Timeline {
	line := Timeline{Reached: make([]time.Time, len(j.hosts)), Exited: j.progress.exited}
	for host, state := range j.hosts {
		line.Reached[host] = state.reached
	}
	if len(j.worlds) == 0 {
		return line
	}
	// The hosts' clocks may differ, so each tells how long after the plan's arrival it got there.
	ranks := j.worlds[0].Size()
	all, oneHost := j.tally()
	if all.Started == ranks {
		line.Started = planned.Add(all.StartedAfter)
	}
	switch {
	case oneHost && all.Fences < 2 && all.Connected == ranks:
		line.Wired = planned.Add(max(all.ConnectedAfter, all.StartedAfter))
	case all.Wired == ranks:
		line.Wired = planned.Add(max(all.WiredAfter, all.StartedAfter))
	}
	return line
}

// tally adds up the hosts' latest. On one host MPICH 5 wires up in shared memory, and its only fence is
// that of MPI_Finalize: all that we see of its MPI_Init is that the ranks connect.
func (j *Job) tally() (all link.Tally, oneHost bool) {
	for _, host := range j.hosts {
		oneHost = oneHost || host.tally.Started == j.worlds[0].Size()
		all.Fences = max(all.Fences, host.tally.Fences)
		all.ConnectedAfter = max(all.ConnectedAfter, host.tally.ConnectedAfter)
		all.Started += host.tally.Started
		all.Connected += host.tally.Connected
		all.Wired += host.tally.Wired
		all.StartedAfter = max(all.StartedAfter, host.tally.StartedAfter)
		all.WiredAfter = max(all.WiredAfter, host.tally.WiredAfter)
	}
	return all, oneHost
}

func (j *Job) watchProgress() {
	if j.Progress != nil {
		j.after(progressDelay-time.Since(j.Began), j.pollProgress)
	}
}

// pollProgress asks the hosts where they stand, and shows that once they have had the time to say.
func (j *Job) pollProgress() {
	if len(j.worlds) > 0 {
		j.send(link.AllHosts, link.Poll(true))
	}
	j.after(progressPause, func() {
		progress, launching := j.currentProgress()
		// Behind a script, ranks may yet turn out to be MPI's.
		unsure := launching && progress.Ranks > 0 && progress.Started == progress.Ranks && !progress.MPI
		if launching && !unsure {
			j.progress.shown = true
			j.writer.Status(j.Progress(progress))
		} else {
			j.writer.Status("")
		}
		if launching {
			j.pollProgress()
		}
	})
}

// currentProgress also tells whether the launch still goes on. Once a rank has written something,
// the terminal is the program's: its user may be typing there.
func (j *Job) currentProgress() (p Progress, launching bool) {
	p.Waited = time.Since(j.Began)
	for _, host := range j.hosts {
		if host.greeting != nil {
			p.Reached++
		}
	}
	p.Hosts = max(p.Reached, j.hostsWanted)
	if j.life.Ending() || j.printed.Load() {
		return p, false
	}
	if len(j.worlds) == 0 {
		return p, true
	}
	all, oneHost := j.tally()
	p.Ranks, p.Started, p.Wired = j.worlds[0].Size(), all.Started, all.Wired
	// A program that links an MPI may never call it.
	early := p.Waited < j.HangNotice
	p.MPI = all.Connected > 0 || j.worlds[0].Flavor.Linked && early
	through := p.Wired == p.Ranks || oneHost && all.Connected == p.Ranks
	return p, p.Started < p.Ranks || (p.MPI || early) && !through
}

// EraseProgress clears the terminal's line for the caller's own words.
func (j *Job) EraseProgress() {
	if !j.progress.shown {
		return
	}
	j.progress.shown = false
	select {
	case <-j.writer.Status(""):
	case <-time.After(eraseWait):
	}
}
