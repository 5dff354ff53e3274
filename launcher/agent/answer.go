package agent

import (
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/stacks"
)

// usageWindow is how long the ranks' use of CPUs is watched.
const usageWindow = 500 * time.Millisecond

// answer tells the launcher where the ranks stand. What takes time runs beside the loop.
func (j *hostJob) answer(ask link.Ask) {
	answer := link.Answer{Number: ask.Number}
	if j.wireup != nil && (ask.Detail == link.Stages || ask.Detail == link.Usage) {
		answer.Progress = j.wireup.Progress()
	}
	if ask.Detail == link.Stages {
		j.send(answer)
		return
	}
	running := j.ranks.Running()
	go func() {
		for id, child := range running {
			pid := process.Program(child.PID)
			answer.Processes = append(answer.Processes, job.RankProcess{ID: id, PID: pid, Path: process.Executable(pid)})
		}
		switch ask.Detail {
		case link.Usage:
			watchUsage(answer.Processes)
		case link.Stacks:
			answer.Stacks, answer.Processes = j.stacksOf(answer.Processes), nil
		default:
		}
		j.send(answer)
	}()
}

func watchUsage(ranks []job.RankProcess) {
	before, began := make([]time.Duration, len(ranks)), time.Now()
	for i, rank := range ranks {
		before[i] = process.StatOf(rank.PID).CPU
	}
	time.Sleep(usageWindow)
	for i := range ranks {
		rank, now := &ranks[i], process.StatOf(ranks[i].PID)
		rank.Name, rank.State, rank.CPU = process.Name(rank.PID), now.State, int(100*max(0, now.CPU-before[i])/time.Since(began))
		rank.Memory, rank.CPUs = process.Footprint(rank.PID)
	}
}

func (j *hostJob) stacksOf(ranks []job.RankProcess) []job.Stack {
	all := make([]job.Stack, len(ranks))
	var debuggers errgroup.Group
	debuggers.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, rank := range ranks {
		debuggers.Go(func() error {
			frames, err := stacks.Of(j.System, rank.PID)
			if all[i] = (job.Stack{World: rank.ID.World, Ranks: []int{rank.ID.Rank}, Frames: frames}); err != nil {
				all[i].Problem = err.Error()
			}
			return nil
		})
	}
	_ = debuggers.Wait()
	return job.MergeStacks(all)
}
