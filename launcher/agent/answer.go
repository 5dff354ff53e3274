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
func (a *Agent) answer(ask link.Ask) {
	answer := link.Answer{Number: ask.Number}
	if a.wireup != nil {
		answer.Progress = a.wireup.Progress()
	}
	if !ask.Stacks {
		a.send(answer)
		return
	}
	running := maps.Clone(a.running)
	go func() {
		answer.Stacks = make([]job.Stack, len(running))
		var debuggers errgroup.Group
		debuggers.SetLimit(2 * runtime.GOMAXPROCS(0))
		for place, id := range slices.Collect(maps.Keys(running)) {
			debuggers.Go(func() error {
				pid, _ := process.Program(running[id].PID)
				frames, err := stacks.Of(a.System, pid)
				if answer.Stacks[place] = (job.Stack{Rank: id, Frames: frames}); err != nil {
					answer.Stacks[place].Problem = err.Error()
				}
				return nil
			})
		}
		_ = debuggers.Wait()
		a.send(answer)
	}()
}
