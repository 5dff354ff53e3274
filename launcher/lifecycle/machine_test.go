package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

const grace = 3 * time.Second

var testHosts = []job.Host{{Name: "n1"}, {Name: "n2"}}

// newWorld has ranks 0 and 1 on n1, and 2 on n2.
func newWorld(id int) *job.World {
	return &job.World{ID: id, RankMap: job.NewRankMap([]job.Rank{{Host: 0}, {Host: 0}, {Host: 1}}, testHosts)}
}

func newMachine(adjust func(*Config)) *Machine {
	config := Config{Hosts: testHosts, Timing: link.Timing{Grace: grace, TermGrace: grace}, HangNotice: time.Minute}
	if adjust != nil {
		adjust(&config)
	}
	return New(config)
}

func exit(rank, code int, stage job.Stage) RankExited {
	return RankExited{ID: job.RankID{Rank: rank}, Status: process.Status{Code: code}, Stage: stage}
}

func finalized(rank int) RankExited { return exit(rank, 0, job.StageFinalized) }

func killed(rank int, signal syscall.Signal) RankExited {
	return RankExited{ID: job.RankID{Rank: rank}, Status: process.Status{Signal: signal}, Stage: job.StageWired}
}

func abortOfRank0(code int) RankAborted { return RankAborted{Code: code} }

func at(seconds float64) Tick { return Tick(seconds * float64(time.Second)) }

func spell(action Action) string {
	if send, ok := action.(Send); ok {
		action = send.Body
	}
	switch action := action.(type) {
	case link.Stop:
		if action.Grace == link.Unbounded {
			return fmt.Sprintf("Stop(%d)", action.Signal)
		}
		return fmt.Sprintf("Stop(%d,%s)", action.Signal, action.Grace)
	case link.End:
		return map[bool]string{false: "End", true: "End(failed)"}[action.Failed]
	case link.Suspend:
		return map[link.Suspend]string{false: "Resume", true: "Suspend"}[action]
	}
	_, name, _ := strings.Cut(fmt.Sprintf("%T", action), ".")
	return name
}

func TestRaces(t *testing.T) {
	const sigint, sigterm, sigtstp, sigcont = Signalled(syscall.SIGINT), Signalled(syscall.SIGTERM), Signalled(syscall.SIGTSTP), Signalled(syscall.SIGCONT)
	scheduler := func(c *Config) { c.Timing.TermGrace = link.Unbounded }
	runOn := func(c *Config) { c.Request.AllRanksRunOn = true }
	tolerant := func(c *Config) { c.Request.AllRanksRunOn, c.Request.FaultTolerant = true, true }
	timeout := func(c *Config) { c.Request.Timeout = 10 * time.Second }
	loseN2, silentN2 := HostsLost{Hosts: []int{1}}, HostsSilent{Hosts: []int{1}, For: time.Minute}
	allFinalize := []Event{finalized(0), finalized(1), finalized(2)}
	for name, c := range map[string]struct {
		adjust  func(*Config)
		events  []Event
		actions string
		status  int
	}{
		"success": {nil, append(allFinalize, HostDone{Host: 0}, HostDone{Host: 1}), "End FlushOutput", 0},
		"leftovers stay once every host has settled": {nil,
			append(allFinalize, HostSettled(0), HostSettled(1), HostDone{Host: 0}, HostDone{Host: 1}), "End Leave FlushOutput", 0},
		"leftovers go if the wait on another host is interrupted": {nil,
			append(allFinalize, HostSettled(0), sigint, HostSettled(1)), "End Stop(2,3s) WatchReader", 130},
		"the first failure gives the status": {nil,
			[]Event{exit(1, 7, job.StageWired), killed(0, syscall.SIGTERM), exit(2, 9, job.StageWired)}, "Stop(15,3s) End(failed)", 7},
		"an exit is told twice":    {nil, []Event{finalized(0), finalized(0), finalized(1)}, "", 0},
		"no MPI_Finalize":          {nil, []Event{exit(0, 0, job.StageWired)}, "Stop(15,3s)", 1},
		"an abort with 0":          {nil, []Event{abortOfRank0(0), killed(1, syscall.SIGTERM)}, "Stop(15,3s)", 0},
		"nobody waits for a rank":  {nil, []Event{exit(0, 0, job.StageStarted)}, "", 0},
		"a rank leaves, then wait": {nil, []Event{exit(0, 0, job.StageStarted), WorldWaiting(0)}, "Stop(15,3s)", 1},
		"others wait, then leaves": {nil, []Event{WorldWaiting(0), exit(0, 0, job.StageStarted)}, "Stop(15,3s)", 1},
		"ranks run on":             {runOn, []Event{killed(0, syscall.SIGSEGV), finalized(1), finalized(2)}, "End(failed)", 139},
		"not if they wait for it":  {runOn, []Event{exit(0, 3, job.StageStarted), WorldWaiting(0)}, "Stop(15,3s)", 3},

		"survivors finish":        {tolerant, []Event{killed(0, syscall.SIGKILL), exit(1, 3, job.StageWired), finalized(2)}, "End", 0},
		"a survivor fails":        {tolerant, []Event{killed(0, syscall.SIGKILL), exit(1, 3, job.StageFinalized), finalized(2)}, "End(failed)", 3},
		"nobody survives":         {tolerant, []Event{killed(0, syscall.SIGSEGV), killed(1, 9), killed(2, 9)}, "End(failed)", 139},
		"a death before they met": {tolerant, []Event{WorldWaiting(0), exit(0, 3, job.StageInit)}, "Stop(15,3s)", 3},
		"a host is outlived":      {tolerant, []Event{HostsOutlived(loseN2), finalized(0), finalized(1)}, "GoOnWithout End", 0},
		"but not the pool":        {tolerant, []Event{finalized(0), finalized(1), HostsOutlived{Hosts: []int{1}, WithPool: true}}, "Stop(15,2s) End(failed)", 125},

		"an echo comes before its cause": {nil, []Event{abortOfRank0(14), exit(0, 14, job.StageWired), at(0.9), exit(2, 33, job.StageWired), at(2)}, "Stop(15,3s)", 33},
		"an echo has no cause":           {nil, []Event{abortOfRank0(14), at(1), exit(2, 33, job.StageWired)}, "Stop(15,3s)", 14},
		"all ranks echo":                 {nil, []Event{abortOfRank0(14), exit(0, 14, job.StageWired), finalized(1), finalized(2)}, "Stop(15,3s) End(failed)", 14},

		"a signal comes again":         {nil, []Event{sigterm, sigterm, AgentSignalled{1, syscall.SIGTERM}}, "Stop(15,3s) WatchReader", 143},
		"another signal keeps a grace": {scheduler, []Event{sigterm, Signalled(syscall.SIGHUP), at(3600)}, "Stop(15) WatchReader Stop(1)", 143},
		"a signal after a failure":     {nil, []Event{exit(0, 7, job.StageWired), sigterm}, "Stop(15,3s) WatchReader", 7},
		"a wrapper's copy of Ctrl-C":   {nil, []Event{sigint, at(0.1), sigint}, "Stop(2,3s) WatchReader", 130},
		"a second Ctrl-C": {nil, []Event{sigint, at(0.3), sigint, sigint, killed(0, 9), killed(1, 9), at(2.3), HostDone{Host: 0}},
			"Stop(2,3s) WatchReader Stop(9,0s) Discard Stop(15) End(failed) FlushOutput", 130},
		"SIGUSR1": {nil, []Event{Signalled(syscall.SIGUSR1)}, "Signal", 0},

		"Ctrl-Z":                   {nil, []Event{sigtstp, Answered{Ask: Ask{AboutSuspension, 1}}, at(5), sigcont}, "Suspend Ask StopSelf Resume", 0},
		"Ctrl-Z with a mute host":  {nil, []Event{sigtstp, at(2), Answered{Ask: Ask{AboutSuspension, 1}}}, "Suspend Ask StopSelf", 0},
		"fg before the answer":     {nil, []Event{sigtstp, sigcont, Answered{Ask: Ask{AboutSuspension, 1}}, at(5)}, "Suspend Ask Resume", 0},
		"SIGCONT overtakes":        {nil, []Event{sigcont, at(0.1), sigtstp, at(5)}, "", 0},
		"an old SIGCONT":           {nil, []Event{sigcont, at(1), sigtstp}, "Suspend Ask", 0},
		"an earlier Ctrl-Z's echo": {nil, []Event{sigtstp, sigcont, at(1), sigtstp, Answered{Ask: Ask{AboutSuspension, 1}}}, "Suspend Ask Resume Suspend Ask", 0},

		"a host is lost":                  {nil, []Event{loseN2, killed(0, 15), killed(1, 15)}, "Stop(15,2s) End(failed)", 125},
		"ranks die just before a host":    {nil, []Event{killed(2, 9), at(0.5), loseN2}, "Stop(15,3s) Stop(0,2s)", 125},
		"a rank dies long before a host":  {nil, []Event{killed(2, 9), at(1.5), loseN2}, "Stop(15,3s) Stop(0,2s)", 137},
		"a host is lost after it is done": {nil, append(allFinalize, HostDone{Host: 1}, loseN2), "End", 0},
		"a command is killed":             {nil, []Event{CommandKilled{Host: 1}, at(1)}, "Stop(15,2s)", 125},
		"a silent host":                   {nil, []Event{silentN2, at(86400)}, "", 0},
		"a silent host in a failed job":   {nil, []Event{silentN2, exit(0, 7, job.StageWired), killed(1, 15), at(2)}, "Stop(15,3s) Stop(0,2s) End(failed)", 7},
		"a silent host in a checkpoint":   {scheduler, []Event{sigterm, silentN2, at(3600)}, "Stop(15) WatchReader", 143},

		"the time runs out": {timeout, []Event{at(9), at(10)}, "Stop(15,3s) WatchReader", 124},
		"stacks come first": {func(c *Config) { timeout(c); c.Request.StackTraces = true },
			[]Event{at(10), Answered{Ask: Ask{About: AboutStacks}}}, "Ask Stop(15,3s) WatchReader", 124},
		"a slow reader is waited for": {nil, []Event{exit(0, 7, job.StageWired), ReaderStalled(time.Hour)}, "Stop(15,3s)", 7},
		"not after Ctrl-C":            {nil, []Event{sigint, ReaderStalled(2 * time.Second), ReaderStalled(grace)}, "Stop(2,3s) WatchReader Discard", 130},
		"the last write fails": {nil, append(allFinalize, HostDone{Host: 0}, HostDone{Host: 1}, Failed{Failure: job.OutputFailure(syscall.ENOSPC)}),
			"End FlushOutput Stop(15,3s)", 125},
		"a hang is named": {nil, []Event{WorldWaiting(0), at(60), Answered{Answer: link.Answer{Progress: []job.Progress{
			{Stage: job.StageInit}, {ID: job.RankID{Rank: 1}},
		}}}}, "Ask NameMissing", 0},
	} {
		m := newMachine(c.adjust)
		var actions []string
		for _, event := range append([]Event{HostJoined{Host: 0, InProcess: true}, HostJoined{Host: 1}, WorldStarted{newWorld(0)}}, c.events...) {
			for _, action := range m.Step(event) {
				actions = append(actions, spell(action))
			}
		}
		if got, status := strings.Join(actions, " "), m.Outcome().Status; got != c.actions || status != c.status {
			t.Errorf("%s:\n got %q with status %d\nwant %q with status %d", name, got, status, c.actions, c.status)
		}
	}
}

func TestTheOutcomeFoldsProgressButForTheFirstFailure(t *testing.T) {
	m := New(Config{Hosts: testHosts})
	var done link.Done
	for rank, stage := range []job.Stage{job.StageWired, job.StageInit, job.StageWired, job.StageWired, job.StageWired} {
		done.Progress = append(done.Progress, job.Progress{ID: job.RankID{Rank: rank}, Stage: stage})
	}
	m.Step(Failed{Failure: job.Failure{Rank: job.RankID{Rank: 3}}})
	m.Step(HostDone{Done: done})
	want := []job.Progress{{Stage: job.StageWired, Others: 2}, done.Progress[1], done.Progress[3]}
	if got := m.Outcome().Progress; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
