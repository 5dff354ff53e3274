package launcher

import (
	"cmp"
	"fmt"
	"slices"

	"mpishim/internal/hostlist"
	"mpishim/job"
	"mpishim/launcher/inspect"
	"mpishim/launcher/link"
)

// Inspect answers "mpishim ps" and "mpishim stacks". It may be called on any goroutine.
func (j *Job) Inspect(question inspect.Question, launch *inspect.Launch) {
	done := make(chan struct{})
	j.inbox.Put(func() {
		j.summarize(launch)
		detail, wanted := map[inspect.Question]link.Detail{inspect.Ranks: link.Usage, inspect.Stacks: link.Stacks}[question]
		if !wanted || len(j.worlds) == 0 {
			close(done)
			return
		}
		j.ask(detail, question.HostWait(), func(all link.Answer) {
			if question == inspect.Ranks {
				launch.Ranks = j.describeRanks(all)
			} else {
				launch.Stacks = j.describeStacks(all.Stacks)
			}
			close(done)
		})
	})
	<-done
}

func (j *Job) summarize(launch *inspect.Launch) {
	var hosts []string
	for host, state := range j.hosts {
		if state.greeting != nil {
			hosts = append(hosts, j.Hosts[host].Name)
		}
	}
	launch.Hosts, launch.State = hostlist.Fold(hosts), "starting"
	for _, world := range j.worlds {
		launch.Size, launch.State = launch.Size+world.Size(), "running"
	}
	if j.life.Ending() {
		launch.State = "ending"
	}
}

func (j *Job) describeRanks(all link.Answer) (ranks []inspect.Rank) {
	processes, progress := map[job.RankID]job.RankProcess{}, map[job.RankID]job.Progress{}
	for _, process := range all.Processes {
		processes[process.ID] = process
	}
	allConnected := true
	for _, rank := range all.Progress {
		progress[rank.ID], allConnected = rank, allConnected && rank.Stage != job.StageStarted
	}
	states := map[byte]string{'R': "running", 'S': "sleeping", 'D': "in I/O", 'T': "stopped", 't': "traced", 'Z': "ended"}
	for _, world := range j.worlds {
		for number := range world.Size() {
			id := job.RankID{World: world.ID, Rank: number}
			process, stage := processes[id], progress[id]
			rank := inspect.Rank{
				World: id.World, Rank: number, Host: world.HostOf(number).Name, State: cmp.Or(states[process.State], "no answer"),
				PID: process.PID, Program: process.Name, CPU: process.CPU, Memory: process.Memory, Binding: process.CPUs,
				// On one host a library may wire up in shared memory: see tally.
				Initialized: stage.Stage >= job.StageWired || stage.Stage == job.StageInit && allConnected && !stage.Waiting,
			}
			if !j.life.Running(id) {
				rank.State = fmt.Sprint("exited ", j.life.Status(id))
			}
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// describeStacks adds the ranks that run, but of which no host has told.
func (j *Job) describeStacks(stacks []job.Stack) (described []inspect.Stack) {
	told := map[job.RankID]bool{}
	for _, stack := range stacks {
		for _, rank := range stack.Ranks {
			told[job.RankID{World: stack.World, Rank: rank}] = true
		}
	}
	for _, world := range j.worlds {
		untold := job.Stack{World: world.ID, Problem: "the host does not answer"}
		for number := range world.Size() {
			if id := (job.RankID{World: world.ID, Rank: number}); j.life.Running(id) && !told[id] {
				untold.Ranks = append(untold.Ranks, number)
			}
		}
		if len(untold.Ranks) > 0 {
			stacks = append(stacks, untold)
		}
	}
	for _, stack := range job.MergeStacks(stacks) {
		shown := inspect.Stack{World: stack.World, Ranks: stack.Ranks, Problem: stack.Problem, Frames: []inspect.Frame{}}
		for _, rank := range stack.Ranks {
			shown.Hosts = append(shown.Hosts, j.worlds[stack.World].HostOf(rank).Name)
		}
		shown.Hosts = slices.Compact(slices.Sorted(slices.Values(shown.Hosts)))
		for _, frame := range stack.Frames {
			shown.Frames = append(shown.Frames, inspect.Frame(frame))
		}
		described = append(described, shown)
	}
	return described
}
