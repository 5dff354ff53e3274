package lifecycle

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
)

// A cluster plays the hosts and the user of one job. Whatever can happen next does so in a seeded order.
type cluster struct {
	*Machine
	dice    *rand.Rand
	now     time.Duration
	pending []Event
	history []string
	// lost holds the hosts from which nothing more comes.
	lost map[int]bool

	signals          map[syscall.Signal]int
	ends             int
	stopped, allowed bool
	// causes holds the status of each thing that has gone wrong.
	causes []int
}

func (c *cluster) chance(percent int) bool { return c.dice.IntN(100) < percent }

func (c *cluster) planRank(id job.RankID) {
	end := RankExited{ID: id, Stage: job.StageFinalized}
	switch c.dice.IntN(24) {
	case 0:
		end.Status.Code, end.Stage = 3+id.Rank, job.Stage(c.dice.IntN(4))
	case 1:
		end.Status.Signal, end.Stage = syscall.SIGKILL, job.StageWired
	case 2:
		end.Stage = job.StageStarted
	case 3:
		end.Stage = job.StageWired
	case 4:
		c.pending = append(c.pending, RankAborted{ID: id, Code: []int{14, 42}[c.dice.IntN(2)]})
	}
	c.pending = append(c.pending, end)
}

func (c *cluster) startWorld(id int) {
	c.feed(WorldStarted{newWorld(id)})
	for rank := range 3 {
		c.planRank(job.RankID{World: id, Rank: rank})
	}
	c.pending = append(c.pending, WorldWaiting(id))
}

// hostOf tells where an event comes from, or -1.
func hostOf(event Event) int {
	switch event := event.(type) {
	case RankExited:
		return event.ID.Rank / 2
	case RankAborted:
		return event.ID.Rank / 2
	case HostSettled:
		return int(event)
	case HostDone:
		return event.Host
	}
	return -1
}

func (c *cluster) noteCause(event Event) {
	switch event := event.(type) {
	case RankExited:
		if status := event.Status.Shell(); status != 0 || event.Stage != job.StageFinalized {
			c.causes = append(c.causes, max(status, 1))
		}
	case RankAborted:
		c.causes = append(c.causes, event.Code)
	case HostsLost:
		if c.lost[event.Hosts[0]] = true; c.Live(event.Hosts[0]) {
			c.causes = append(c.causes, job.StatusLaunch)
		}
	case Failed:
		c.causes = append(c.causes, event.Status())
	case Signalled:
		if slices.Contains([]syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}, syscall.Signal(event)) {
			c.causes = append(c.causes, job.StatusSignal+int(event))
		}
	case Tick:
		if limit := c.config.Request.Timeout; limit > 0 && time.Duration(event) >= limit && !slices.Contains(c.causes, job.StatusTimeout) {
			c.causes = append(c.causes, job.StatusTimeout)
		}
	}
}

func (c *cluster) feed(event Event) {
	if c.lost[hostOf(event)] || c.Over() {
		return
	}
	c.noteCause(event)
	c.history = append(c.history, fmt.Sprintf("\n%T%+v", event, event))
	for _, action := range c.Step(event) {
		c.history = append(c.history, spell(action))
		switch action := action.(type) {
		case Ask:
			c.pending = append(c.pending, Answered{Ask: action})
		case FlushOutput:
			c.pending = append(c.pending, OutputFlushed{})
		case Send:
			c.obey(action.Body)
		}
	}
}

// obey does as agents do. Each host has leftovers or not, and then needs to hear what becomes of them.
func (c *cluster) obey(body any) {
	finishAll := func() { c.pending = append(c.pending, HostDone{Host: 0}, HostDone{Host: 1}) }
	switch body := body.(type) {
	case link.Stop:
		if c.signals[body.Signal]++; !c.stopped && c.ends > 0 {
			finishAll()
		}
		c.stopped = true
	case link.Leave:
		c.allowed = !c.stopped && len(c.Outcome().Failures) == 0
		if !c.allowed {
			c.history = append(c.history, "(leftovers of a failed job were left)")
			return
		}
		finishAll()
	case link.End:
		if c.ends++; body.Failed || c.stopped {
			finishAll()
			return
		}
		for host := range testHosts {
			c.pending = append(c.pending, []Event{HostSettled(host), HostDone{Host: host}}[c.dice.IntN(2)])
		}
	}
}

func play(seed uint64) *cluster {
	c := &cluster{dice: rand.New(rand.NewPCG(seed, 0)), lost: map[int]bool{}, signals: map[syscall.Signal]int{}}
	c.Machine = newMachine(func(config *Config) {
		config.Request.AllRanksRunOn, config.Request.PlainRanksRunOn, config.Request.StackTraces = c.chance(15), c.chance(30), c.chance(50)
		if c.chance(10) {
			config.Request.Timeout = time.Second
		}
		if c.chance(30) {
			config.Timing.TermGrace = link.Unbounded
		}
	})
	for _, event := range []Event{
		Signalled(syscall.SIGINT), Signalled(syscall.SIGINT), Signalled(syscall.SIGTERM), Signalled(syscall.SIGHUP),
		Signalled(syscall.SIGTSTP), Signalled(syscall.SIGCONT), Signalled(syscall.SIGUSR1), ReaderStalled(time.Hour),
		HostsLost{Hosts: []int{0}}, HostsLost{Hosts: []int{1}}, HostsSilent{Hosts: []int{1}, For: time.Minute},
		Failed{Failure: job.OutputFailure(syscall.EPIPE)},
	} {
		if c.chance(10) {
			c.pending = append(c.pending, event)
		}
	}
	c.feed(HostJoined{Host: 0})
	c.feed(HostJoined{Host: 1})
	c.startWorld(0)
	for worlds := 1; len(c.pending) > 0; {
		if c.chance(5) && !c.Ending() && len(c.lost) == 0 {
			c.startWorld(worlds)
			worlds++
		}
		c.now += time.Duration(c.dice.ExpFloat64() * float64(200*time.Millisecond))
		c.feed(Tick(c.now))
		place := c.dice.IntN(len(c.pending))
		event := c.pending[place]
		c.pending = slices.Delete(c.pending, place, place+1)
		c.feed(event)
	}
	return c
}

func TestEveryOrderOfEventsEndsWithOneTrueStatus(t *testing.T) {
	statuses := map[int]bool{}
	for seed := range uint64(4000) {
		c := play(seed)
		status := c.Outcome().Status
		statuses[status] = true
		// An exit without MPI_Init counts only if others wait, and time only until the stacks have come.
		harmless := func(cause int) bool { return cause == 1 || cause == job.StatusTimeout }
		for promise, kept := range map[string]bool{
			"it ends":                         c.Over(),
			"End is sent once":                c.ends == 1,
			"the status has a cause":          status == 0 || slices.Contains(c.causes, status),
			"no false success":                status != 0 || len(slices.DeleteFunc(slices.Clone(c.causes), harmless)) == 0,
			"success signals nothing":         status != 0 || !c.stopped,
			"each signal is sent only once":   !slices.ContainsFunc([]syscall.Signal{1, 2, 9, 15}, func(s syscall.Signal) bool { return c.signals[s] > 1 }),
			"a failed job leaves no leftover": !slices.Contains(c.history, "(leftovers of a failed job were left)"),
		} {
			if !kept {
				t.Fatalf("seed %d breaks %q with status %d: %s", seed, promise, status, c.history)
			}
		}
	}
	for _, status := range []int{0, 1, 3, 14, 42, 124, 125, 129, 130, 137, 141, 143} {
		if !statuses[status] {
			t.Errorf("no seed gives the status %d", status)
		}
	}
}
