package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"mpishim/internal/hostlist"
	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/plan"
)

// sayOutcome says how a job ended, and returns its exit status.
func (c *Console) sayOutcome(r *Record) int {
	outcome := &r.Outcome
	if r.Command.Probing && outcome.Status == 0 {
		return 0 // it is no MPI program, whatever it stands in for
	}
	if p := r.Plan; p != nil && p.Mode == job.ModeNative && outcome.Status == 0 && ranCutOff(r.Command.Sys, &p.World, *outcome) {
		outcome.Status, outcome.Failures = 1, []job.Failure{cutOffFailure(&p.World, *outcome)}
	}
	var text strings.Builder
	for _, line := range slices.Concat(describeSurvived(*outcome), closingWords(r.Command.Request, r.Plan, *outcome)) {
		text.WriteString(c.message(line))
	}
	timedOut := slices.ContainsFunc(outcome.Failures, func(f job.Failure) bool { return f.Kind == job.FailedTimeout })
	if r.Command.Request.StateAtTimeout && timedOut && len(outcome.Processes) > 0 {
		text.WriteString(stateTable(*outcome))
	}
	if r.Command.Request.PrintExitCodes && len(outcome.Statuses) > 0 {
		_ = c.Print(byHost(&r.Plan.World, func(host string, codes []string) string {
			return fmt.Sprintf("Exit codes: [%s] %s\n", host, strings.Join(codes, ","))
		}, func(rank int) any { return outcome.Statuses[rank] }))
	}
	if text.Len() > 0 {
		c.sayLast(text.String())
	}
	return outcome.Status
}

// closingWords takes a nil plan for a job that ended before one was made.
func closingWords(request job.Request, p *plan.Plan, outcome job.Outcome) []string {
	if len(outcome.Failures) == 0 && outcome.Status == 0 {
		return separateWorlds(&p.Plan, outcome)
	}
	var words []string
	if len(outcome.Failures) > 0 {
		if first := describeFailure(outcome.Failures[0], outcome.Worlds); first != "" {
			if outcome.Failures[0].Kind == job.FailedTimeout && !request.StackTraces {
				first += ", or add --get-stack-traces to see where it stood"
			}
			words = append(words, first+describeCrash(outcome.Crash, outcome.Failures[0].Rank)+otherFailures(outcome.Failures[1:]))
		}
	}
	words = append(words, describeStacks(outcome)...)
	if p == nil {
		return words
	}
	causes := p.Explain(outcome)
	for _, found := range causes {
		words = append(words, fmt.Sprintf("likely cause: %s\nremedy: %s\n(%s)", found.Cause, found.Remedy,
			strings.TrimSuffix(found.ID+", "+found.Source, ", ")))
	}
	if len(causes) == 0 && len(outcome.Failures) > 0 && mayComeOfRunningAlone(outcome.Failures[0]) {
		words = append(words, separateWorlds(&p.Plan, outcome)...)
	}
	return words
}

// mayComeOfRunningAlone holds for a program that misses its peers, or does all their work and takes too long.
func mayComeOfRunningAlone(f job.Failure) bool {
	return f.Kind == job.FailedExit && f.Code != job.StatusNotExecutable && f.Code != job.StatusNotFound ||
		f.Kind == job.FailedTimeout || f.Kind == job.FailedInterrupt
}

func describeFailure(f job.Failure, worlds []*job.World) string {
	rank := nameRank(f.Rank, f.Host)
	if f.Rank.World < len(worlds) {
		world := worlds[f.Rank.World]
		rank += " (" + world.Programs[world.Program(f.Rank.Rank)].Argv[0] + ")"
	}
	switch f.Kind {
	case job.FailedExit:
		return fmt.Sprintf("%s exited with status %d%s", rank, f.Code, memoryAdvice(f.Memory))
	case job.FailedSignal:
		return fmt.Sprintf("%s was killed by %s%s", rank, nameSignal(f.Code), cmp.Or(memoryAdvice(f.Memory), signalAdvice(syscall.Signal(f.Code))))
	case job.FailedAbort:
		return strings.TrimSuffix(fmt.Sprintf("%s called MPI_Abort with code %d: %s", rank, f.Code, strings.TrimSpace(f.Text)), ": ")
	case job.FailedUnfinalized:
		return rank + " exited without calling MPI_Finalize; every rank must call it before it ends"
	case job.FailedDeserted:
		return rank + " exited without calling MPI_Init, while other ranks wait for it there; every rank must run an MPI program"
	case job.FailedCutOff, job.FailedPool:
		return f.Text
	case job.FailedStart:
		return nameRank(f.Rank, f.Host) + ": " + f.Text
	case job.FailedHost:
		return fmt.Sprintf("lost the agent on %s, and ended the job: %s\ncheck whether the host is up, and whether it ran out of memory", f.Host, f.Text)
	case job.FailedTimeout:
		return fmt.Sprintf("the job was ended at its time limit of %s; raise --timeout or MPIEXEC_TIMEOUT", f.Text)
	case job.FailedInterrupt:
		return strings.TrimSuffix("the job was ended by "+nameSignal(f.Code)+" on "+f.Host, " on ")
	case job.FailedOutput:
		if f.Code == job.StatusSignal+int(syscall.SIGPIPE) {
			return "" // as with any program before "| head"
		}
	}
	return f.Text
}

// otherFailures sums up the ranks that failed in a job that was allowed to run on.
func otherFailures(failures []job.Failure) string {
	var ranks []int
	var hosts []string
	text := ""
	for _, f := range failures {
		if f.Kind == job.FailedExit || f.Kind == job.FailedSignal || f.Kind == job.FailedUnfinalized {
			ranks, hosts = append(ranks, f.Rank.Rank), append(hosts, f.Host)
		} else {
			text = "\nthen " + describeFailure(f, nil)
		}
	}
	if len(ranks) > 0 {
		text = fmt.Sprintf("\n%s on %s failed too", nameRanks(intset.New(ranks...)), hostlist.Fold(hosts)) + text
	}
	return strings.TrimSuffix(text, "\nthen ")
}

func nameRank(id job.RankID, host string) string {
	if id.World > 0 {
		return fmt.Sprintf("rank %d of spawned job %d on %s", id.Rank, id.World, host)
	}
	return fmt.Sprintf("rank %d on %s", id.Rank, host)
}

func nameRanks(ranks intset.Set) string {
	if len(ranks) == 1 {
		return "rank " + ranks.String()
	}
	return "ranks " + ranks.String()
}

// placeRanks names some ranks of a world with their hosts.
func placeRanks(world *job.World, ranks intset.Set) string {
	hosts := make([]string, len(ranks))
	for i, rank := range ranks {
		hosts[i] = world.HostOf(rank).Name
	}
	text := nameRanks(ranks)
	if world.ID > 0 {
		text += fmt.Sprint(" of spawned job ", world.ID)
	}
	return text + " on " + hostlist.Fold(hosts)
}

func nameSignal(number int) string {
	signal := syscall.Signal(number)
	return fmt.Sprintf("signal %d (%s)", number, cmp.Or(unix.SignalName(signal), signal.String()))
}

func memoryAdvice(kill job.MemoryKill) string {
	const remedy = "\nask for more memory, or put fewer ranks on each host"
	return map[job.MemoryKill]string{
		job.MemoryKillInJob:  ": the job ran out of memory there" + remedy,
		job.MemoryKillOnHost: ", probably since it ran out of memory: the kernel killed a process there for that" + remedy,
	}[kill]
}

func signalAdvice(signal syscall.Signal) string {
	return map[syscall.Signal]string{
		syscall.SIGKILL: "; if nobody killed it, the host or the job ran out of memory",
		syscall.SIGSEGV: "; it used memory that is not its own, or overflowed its stack (ulimit -s)",
		syscall.SIGILL:  "; it may have been built for a newer processor than this host's",
		syscall.SIGBUS:  "; /dev/shm may be full, or its file was replaced while it ran",
	}[signal]
}

// describeSurvived names the first failures that a fault-tolerant job went on after.
func describeSurvived(outcome job.Outcome) (words []string) {
	const named = 10
	for _, f := range outcome.Survived[:min(len(outcome.Survived), named)] {
		lost := "the host " + f.Host
		if f.Kind == job.FailedSignal {
			lost = nameRank(f.Rank, f.Host) + ", which was killed by " + nameSignal(f.Code)
		} else if f.Kind != job.FailedHost {
			lost = fmt.Sprintf("%s, which exited with status %d", nameRank(f.Rank, f.Host), f.Code)
		}
		words = append(words, "warning: the job went on without "+lost)
	}
	if more := len(outcome.Survived) - named; more > 0 {
		words = append(words, fmt.Sprintf("warning: it outlived %d more failures", more))
	}
	return words
}

// describeCrash names the innermost line of the source that is known, and else the innermost function.
func describeCrash(crash job.Crash, failed job.RankID) (text string) {
	who := "it"
	if crash.Rank != failed {
		who = "another process"
	}
	named := slices.DeleteFunc(slices.Clone(crash.Frames), func(f job.Frame) bool { return f.Function == "??" })
	if place := slices.IndexFunc(named, func(f job.Frame) bool { return f.Source != "" }); place >= 0 {
		text = fmt.Sprintf("\n%s crashed in %s at %s", who, named[place].Function, named[place].Source)
	} else if len(named) > 0 {
		text = fmt.Sprintf("\n%s crashed in %s; build it with -g to see the line", who, named[0].Function)
	} else if crash.Rank != failed && crash.Core+crash.CoreHandler != "" {
		text = "\nanother process crashed too"
	}
	if crash.Core != "" {
		text += "\nits core file is " + crash.Core
	} else if crash.CoreHandler != "" {
		text += "\nits core went to " + crash.CoreHandler + " on that host"
	}
	return text
}

// describeStacks shows each order of functions once.
func describeStacks(outcome job.Outcome) (words []string) {
	stacks := slices.Clone(outcome.Stacks)
	for i, stack := range stacks {
		stacks[i].Frames = nil
		for _, frame := range stack.Frames {
			stacks[i].Frames = append(stacks[i].Frames, job.Frame{Function: frame.Function})
		}
	}
	for _, stack := range job.MergeStacks(stacks) {
		text := "the stack of " + placeRanks(outcome.Worlds[stack.World], stack.Ranks) + ":"
		if len(stack.Frames) == 0 {
			text = strings.TrimSuffix(text, ":") + " could not be read: " + stack.Problem
		}
		for _, frame := range stack.Frames {
			text += "\n" + frame.Function
		}
		words = append(words, text)
	}
	return words
}
