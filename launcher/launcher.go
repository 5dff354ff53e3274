// Package launcher runs one job on a pool of hosts. It turns what the hosts say into events for the
// job's lifecycle, and carries out what that decides. All of a Job's state belongs to the goroutine
// that calls it.
package launcher

import (
	"os"
	"sync/atomic"
	"time"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/lifecycle"
	"mpishim/launcher/link"
	"mpishim/launcher/mailbox"
	"mpishim/launcher/streams"
	"mpishim/pmi"
)

// A host may have this much output on its way, less in a job so large that all together would
// exceed maxOutputInFlight.
const (
	maxWindow         = 512 << 10
	minWindow         = 16 << 10
	maxOutputInFlight = 32 << 20
)

// A Pool is what a job runs on: a pool.Pool of its own, or a pool.Client of one that is shared.
type Pool interface {
	Open(open link.Open, deliver func(link.Message)) (number int)
	Reach(number int, hosts []int, done func(error))
	AddHosts(hosts []job.Host)
	Send(link.Message)
	Forget(number int)
	InProcess(host int) bool
	FellBack() (from, to string, hosts []string)
}

// Options is what a Job is handed.
type Options struct {
	System machine.System
	// Hosts are the pool's.
	Hosts []job.Host
	// Open is what each host is told of the job.
	Open                  link.Open
	Request               job.Request
	Stdin, Stdout, Stderr *os.File
	// Signals brings those that are meant for the job.
	Signals <-chan os.Signal
	// HangNotice is how long ranks may wait at start-up before the missing ones are named.
	HangNotice time.Duration
	Notices    Notices
	// Progress, unless nil, words the status line of a launch that is still under way two seconds after Began.
	Progress func(Progress) string
	Began    time.Time
}

// Notices puts into words what happens while a job runs. Each method returns whole lines.
type Notices interface {
	Started(world *job.World, facts *job.Facts, started link.Started) (job.Stream, string)
	ProcessTable(target string, world *job.World, processes []job.Process) (job.Stream, string)
	RankWarning(world *job.World, rank int, text string) string
	Hang(world *job.World, missing intset.Set, waited time.Duration) string
	Silent(host string, waited time.Duration) string
	Awaited(hosts []string, awaited link.Awaited) string
	Leftovers(hosts, programs []string) string
	FellBack(from, to string, hosts []string) string
	NotUp(host string, limit time.Duration) string
}

// A Job is one launch.
type Job struct {
	Options
	pool   Pool
	number int
	life   *lifecycle.Machine
	clock  *lifecycle.Clock
	// inbox holds link.Messages, lifecycle.Events and functions for the loop.
	inbox  *mailbox.Box[any]
	writer *streams.Writer

	hosts []hostState
	reachState
	worldsState
	input      *inputState
	questions  questions
	backtraces backtraces
	dumps      []job.Crash
	awaited    awaitedState
	progress   progressState
	// printed says that a rank has written something. The links' goroutines set it.
	printed atomic.Bool
}

type hostState struct {
	greeting *link.Greeting
	reached  time.Time
	tally    link.Tally
}

type worldsState struct {
	hub    *pmi.Hub
	worlds []*job.World
	// starts holds their messages, for the hosts that join late.
	starts  []link.Start
	spawner Spawner
	spawns  []pendingSpawn
	// processes holds the first world's, if the request asks about them, and known counts those that have started.
	processes []job.Process
	known     int
}

// New opens a job on a pool. The caller must Close it.
func New(hosts Pool, options Options) *Job {
	j := &Job{Options: options, pool: hosts, clock: lifecycle.NewClock(), inbox: mailbox.New[any](), hosts: make([]hostState, len(options.Hosts))}
	j.questions.open = map[int]*question{}
	j.life = lifecycle.New(lifecycle.Config{
		Hosts: options.Hosts, Request: j.Request, Timing: j.Open.Timing, HangNotice: j.HangNotice, KeepUsage: j.Open.Tallies,
	})
	j.writer = streams.NewWriter(streams.Config{
		Options: j.Request.Output, Stdout: j.Stdout, Stderr: j.Stderr,
		Credit: func(host, amount int) { j.send(host, link.Credit(amount)) },
		Failed: func(err error) { j.inbox.Put(lifecycle.Failed{Failure: job.OutputFailure(err)}) },
	})
	j.Open.Window = min(maxWindow, max(minWindow, maxOutputInFlight/len(j.hosts)))
	j.number = hosts.Open(j.Open, j.fromHost)
	j.watchProgress()
	return j
}

// Close has the hosts end whatever of the job still runs. It does not wait for that; the pool's Close does.
func (j *Job) Close() {
	j.EraseProgress()
	if !j.life.Over() || j.life.Failed() {
		j.send(link.AllHosts, link.Abandon(true))
	}
	j.pool.Forget(j.number)
	if j.input != nil {
		j.input.releaseKeys()
	}
	j.writer.Close()
}

func (j *Job) send(host int, body any) {
	j.pool.Send(link.Message{Host: host, Job: j.number, Body: body})
}
