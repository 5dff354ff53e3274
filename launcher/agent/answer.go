package agent

import (
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/stacks"
)

// answer tells the launcher where the ranks stand. Debuggers run beside the loop.
func (j *hostJob) answer(ask link.Ask) {
	answer := link.Answer{Number: ask.Number}
	if j.wireup != nil {
		answer.Progress = j.wireup.Progress()
	}
	if !ask.Stacks {
		j.send(answer)
		return
	}
	running := j.ranks.Running()
	go func() {
		answer.Stacks = make([]job.Stack, len(running))
		var debuggers errgroup.Group
		debuggers.SetLimit(2 * runtime.GOMAXPROCS(0))
		for place, id := range slices.Collect(maps.Keys(running)) {
			debuggers.Go(func() error {
				pid, _ := process.Program(running[id].PID)
				frames, err := stacks.Of(j.System, pid)
				if answer.Stacks[place] = (job.Stack{Rank: id, Frames: frames}); err != nil {
					answer.Stacks[place].Problem = err.Error()
				}
				return nil
			})
		}
		_ = debuggers.Wait()
		j.send(answer)
	}()
}
