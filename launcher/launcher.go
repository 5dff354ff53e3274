// Package launcher is the root of the agent tree. It reaches hosts, runs a plan on them, and
// decides how the job ends. All of a Job's state belongs to the goroutine that calls it.
package launcher

import (
	"os"
	"sync/atomic"
	"time"

	"mpishim/job"
	"mpishim/launcher/agent"
	"mpishim/launcher/link"
	"mpishim/launcher/mailbox"
	"mpishim/launcher/signals"
	"mpishim/launcher/streams"
	"mpishim/launcher/tree"
	"mpishim/pmi"
)

// A host may have this much output on its way, less in a job so large that all together would
// exceed maxOutputInFlight.
const (
	maxWindow         = 512 << 10
	minWindow         = 16 << 10
	maxOutputInFlight = 32 << 20
)

// Options is what a Job is handed.
type Options struct {
	agent.Tools
	Setup link.Setup
	// Local is the survey of this host, for the agents that run in this process.
	Local     *link.Greeting
	Request   job.Request
	Hosts     []job.Host
	Bootstrap job.Bootstrap
	// Self is the path of this binary, which must be the same on every host.
	Self                  string
	Stdin, Stdout, Stderr *os.File
	// MustBeInstalled forbids sending a copy of Self, as another launcher will run it by its path.
	MustBeInstalled bool
	// HangNotice is how long ranks may wait at start-up before the missing ones are named.
	HangNotice time.Duration
	Voice      Voice
	// Progress, unless nil, words the status line of a launch that is still under way two seconds after Began.
	Progress func(Progress) string
	Began    time.Time
}

// A Voice puts into words what happens while a job runs. Each method returns whole lines.
type Voice interface {
	Started(world *job.World, facts *job.Facts, started link.Started) (job.Stream, string)
	RankWarning(world *job.World, rank int, text string) string
	Hang(world *job.World, missing job.IntSet, waited time.Duration) string
	Silent(host string, waited time.Duration) string
	Leftovers(hosts, programs []string) string
	FellBack(from, to string, hosts []string) string
}

// A Job is one launch.
type Job struct {
	Options
	node    *tree.Node
	inbox   *mailbox.Box[any]
	signals <-chan os.Signal
	writer  *streams.Writer
	timers  map[*time.Timer]bool
	// cleanUps undo what reaching the hosts has set up.
	cleanUps    []func()
	secretFiles []string
	// stranded says that some agent never appeared. The goroutines of the scheduler's commands read it.
	stranded atomic.Bool

	hosts []hostState
	reach reachState
	local []*agent.Agent

	hub       *pmi.Hub
	worlds    []*worldState
	spawner   Spawner
	spawns    []pendingSpawn
	input     *inputState
	questions []*question
	suspended bool
	ending    endState
	echo      echoState
	outcome   job.Outcome
	progress  progressState
	// printed says that a rank has written something. The links' goroutines set it.
	printed atomic.Bool
}

type hostState struct {
	// asked says that its agent has been started and is awaited, and gone that it is done or lost.
	asked, gone bool
	inProcess   bool
	greeting    *link.Greeting
	reached     time.Time
	tally       link.Tally
}

// live reports whether the host's agent listens to us.
func (h hostState) live() bool { return h.greeting != nil && !h.gone }

// New prepares a job and takes over the signals. The caller must Close it.
func New(options Options) *Job {
	options.Setup.Window = min(maxWindow, max(minWindow, maxOutputInFlight/len(options.Hosts)))
	j := &Job{
		Options: options,
		inbox:   mailbox.New[any](),
		signals: signals.Watch(true),
		timers:  map[*time.Timer]bool{},
		hosts:   make([]hostState, len(options.Hosts)),
	}
	j.node = tree.New(tree.Config{Setup: j.Setup, Up: j.fromHost, Processes: j.Processes, Env: j.System.Env, Log: j.Log})
	j.writer = streams.NewWriter(streams.Config{
		Options: j.Request.Output, Stdout: j.Stdout, Stderr: j.Stderr,
		Credit: func(host, amount int) { j.send(host, link.Credit(amount)) },
		Failed: func(err error) { j.inbox.Put(func() { j.fail(job.OutputFailure(err)) }) },
	})
	if j.Request.Timeout > 0 {
		j.after(j.Request.Timeout, j.timedOut)
	}
	j.watchProgress()
	return j
}

// Close ends whatever still runs, and returns when nothing of the job is left.
func (j *Job) Close() {
	j.EraseProgress()
	for timer := range j.timers {
		timer.Stop()
	}
	j.stranded.Store(j.reach.awaited > 0 || len(j.reach.faults) > 0)
	j.node.Close()
	for _, local := range j.local {
		local.Abandon()
	}
	for _, local := range j.local {
		local.AwaitCleanUp()
	}
	j.node.Wait()
	for _, cleanUp := range j.cleanUps {
		cleanUp()
	}
	j.removeSecrets()
	j.writer.Close()
}

func (j *Job) send(host int, body any) { j.node.Send(link.Message{Host: host, Body: body}) }

// fromHost takes a message on any goroutine. Output bypasses the loop.
func (j *Job) fromHost(m link.Message) {
	if output, ok := m.Body.(link.Output); ok {
		if len(output.Data) > 0 {
			j.printed.Store(true)
		}
		j.writer.Put(m.Host, output)
	} else {
		j.inbox.Put(m)
	}
}

// after runs act on the loop when the time has passed.
func (j *Job) after(delay time.Duration, act func()) {
	var timer *time.Timer
	fire := func() {
		delete(j.timers, timer)
		act()
	}
	timer = time.AfterFunc(delay, func() { j.inbox.Put(fire) })
	j.timers[timer] = true
}

// until runs the loop until the condition holds.
func (j *Job) until(condition func() bool) {
	for !condition() {
		select {
		case received := <-j.signals:
			j.signalled(received)
		case <-j.inbox.Ready():
			switch event, _ := j.inbox.Take(); event := event.(type) {
			case link.Message:
				j.handle(event)
			case func():
				event()
			}
		}
	}
}

func (j *Job) handle(m link.Message) {
	switch body := m.Body.(type) {
	case link.Greeting:
		j.hosts[m.Host].reached = time.Now()
		j.greeted(m.Host, body)
	case link.Unreached:
		j.unreached(m.Host, body)
	case link.Lost:
		j.lost(body)
	case link.Silent:
		j.writer.Note(job.Stderr, j.Voice.Silent(j.Hosts[m.Host].Name, time.Duration(body)))
	case *pmi.Up:
		j.hub.Handle(m.Host, body)
	case link.Started:
		j.writer.Note(j.Voice.Started(j.worlds[body.ID.World].World, j.hosts[m.Host].greeting.Facts, body))
	case link.Warning:
		j.writer.Note(job.Stderr, j.Voice.RankWarning(j.worlds[body.ID.World].World, body.ID.Rank, body.Text))
	case link.Tally:
		j.hosts[m.Host].tally = body
	case link.Logged:
		j.Log.Pass(body.Line)
	case link.Waiting:
		j.waiting(j.worlds[body])
	case link.Abort:
		j.aborted(m.Host, body)
	case link.Exit:
		j.handle(link.Message{Host: m.Host, Body: link.Exits{body}})
	case link.Exits:
		for _, exit := range body {
			j.exited(exit)
		}
		j.progress.exited = time.Now()
		j.advanceSpawns()
	case link.InputTaken:
		j.input.taken(m.Host, body)
	case link.Interrupted:
		j.interrupted(int(body), j.Hosts[m.Host].Name)
	case link.Answer:
		j.answered(m.Host, body)
	case link.Done:
		j.hostDone(m.Host, body)
	}
}
