package pmi

import (
	"errors"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

// A Rank is one rank of this host, whichever protocol it speaks. Its methods that take a function
// call it once: at once, or from a later call on the Host or one of its ranks.
type Rank struct {
	ID    job.RankID
	World *World
	host  *Host

	stage   job.Stage
	reached [job.StageFinalized + 1]bool
	// run counts the times that MPI has ended as this rank: a script may start several programs.
	run            int
	fences, inside int
	// excused says that it has failed, and that fences go on without it.
	exited, excused bool
	// refused says that the user has heard that it passed a limit.
	refused bool

	commit    *commit
	listeners []*Listener
	readers   []func() // wait for its first commit
}

// A Link is one PMI-1 or PMI-2 connection, as a codec sees it.
type Link struct {
	// Rank is nil on a connection to the port until the client has said who it is.
	Rank *Rank
	// Claim sets Rank to the one with the given PMI_ID, and reports whether there is one.
	Claim func(id int) bool
	// Identify, unless nil, is called at each init, and tells who has sent it.
	Identify func() Sender
	// Write may keep the slice.
	Write func([]byte)
}

// A Sender is who has sent an init, beside the process that sent the rank's previous one.
type Sender int

// The senders.
const (
	Successor Sender = iota // that process has gone or finalized, or there was none
	SameProcess
	Intruder // that process still runs
)

// Init is Rank.Init, but lets a process begin again without having finalized. MPICH does that when it
// opens a session after its last one was closed.
func (l *Link) Init() error {
	sender, rank := Successor, l.Rank
	if l.Identify != nil {
		sender = l.Identify()
	}
	switch {
	case sender == SameProcess:
		rank.stage, rank.run = job.StageInit, rank.run+1
	case sender == Intruder && rank.World.Size() > 1:
		return ErrBusy
	}
	return rank.Init()
}

// ErrBusy is the refusal of a second program that would take the place of a running or failed one.
var ErrBusy = errors.New("a second program called MPI_Init as this rank before the first had called " +
	"MPI_Finalize; start a program that is to run by itself with its own mpirun")

// Host returns the rank's host.
func (r *Rank) Host() *Host { return r.host }

// Program returns the index of the rank's program, which is MPI_APPNUM.
func (r *Rank) Program() int { return r.World.Program(r.ID.Rank) }

// CPUs returns the CPUs that the rank is bound to, if any.
func (r *Rank) CPUs() intset.Set {
	return r.World.Bindings(r.host.Index)[r.World.LocalRank(r.ID.Rank)].CPUs
}

// Exited reports whether the rank's process has ended.
func (r *Rank) Exited() bool { return r.exited }

// Progress tells where the rank stands.
func (r *Rank) Progress() job.Progress {
	return job.Progress{ID: r.ID, Stage: r.stage, Fences: r.fences, Waiting: r.inside > 0}
}

func (r *Rank) reach(stage job.Stage) {
	r.stage = stage
	if !r.reached[stage] && r.host.out.Reached != nil {
		r.host.out.Reached(r.ID, stage)
	}
	r.reached[stage] = true
}

// Init notes that a program has connected as this rank.
func (r *Rank) Init() error {
	if r.stage == job.StageWired && r.World.Size() > 1 {
		return ErrBusy // its first fence would wait for ever
	}
	r.reach(job.StageInit)
	return nil
}

// Finalize notes that the program is done. Another may follow it.
func (r *Rank) Finalize() {
	r.reach(job.StageFinalized)
	r.run++
}

// Abort ends the job.
func (r *Rank) Abort(code int, text string) {
	// These are what libraries say when they have nothing to add, or have printed it themselves.
	if text == "abort" || text == "N/A" || strings.Contains(text, "MPI_Abort(") {
		text = ""
	}
	r.host.out.Abort(r.ID, code, text)
}

// Warn tells the user something about this rank.
func (r *Rank) Warn(text string) { r.host.out.Warn(r.ID, text) }

// Print passes on a library's message, then calls done. Of the messages that share a topic other than
// "", only the job's first is shown.
func (r *Rank) Print(topic, text string, done func()) {
	show := func(status Status) {
		if status == OK {
			r.host.out.Print(r.ID, text)
		}
		done()
	}
	if topic == "" {
		show(OK)
		return
	}
	r.Publish([]Name{{Key: privateKey + topic}}, show)
}

// Exit notes that the rank's process has ended, and ends the waits for it.
func (r *Rank) Exit() {
	r.exited, r.listeners = true, nil
	r.wakeReaders()
	if r.stage == job.StageWired && r.World.RunsOn {
		r.host.excuse(r)
	}
	// The end of any other rank that the world needs ends the job, with a better reason than ours.
	if r.stage != job.StageFinalized {
		return
	}
	r.host.failDeserted()
	if !r.World.leftReported {
		r.World.leftReported = true
		r.host.out.Send(&Up{Left: &r.ID})
	}
}

// Linger notes that some time has passed since the rank connected. If it has not moved on, it waits for
// its peers by means that we cannot see, as MPICH 5 does in shared memory.
func (r *Rank) Linger() {
	if r.stage == job.StageInit && !r.exited {
		r.noteWaiting()
	}
}

func (r *Rank) noteWaiting() {
	if !r.World.waited {
		r.World.waited = true
		r.host.out.Waiting(r.ID.World)
	}
}
