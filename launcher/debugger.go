package launcher

import (
	"time"

	"mpishim/launcher/inspect"
	"mpishim/launcher/link"
	"mpishim/launcher/mpir"
)

const (
	// A debugger that attaches only reads the table of ranks, so every job that lasts fills it. It does
	// so again when the ranks' wrappers have had time to start the real programs.
	firstTable, secondTable = 250 * time.Millisecond, 5 * time.Second
	// largestTable spares the largest jobs its memory, unless a debugger has started them.
	largestTable = 1 << 16
)

// serveDebuggers follows the start of the first world. With held, its ranks wait for us.
func (j *Job) serveDebuggers(held bool) {
	switch {
	case held:
		j.publishRanks(func() { j.send(link.AllHosts, link.Suspend(false)) })
	case j.worlds[0].Size() <= largestTable:
		j.after(firstTable, func() { j.publishRanks(func() {}) })
		j.after(secondTable, func() { j.publishRanks(func() {}) })
	}
}

func (j *Job) publishRanks(then func()) {
	j.ask(link.Processes, inspect.Stacks.HostWait(), func(all link.Answer) {
		world := j.worlds[0]
		ranks := make([]mpir.Rank, world.Size())
		for number := range ranks {
			ranks[number].Host = world.HostOf(number).Name
		}
		for _, process := range all.Processes {
			if process.ID.World == 0 {
				ranks[process.ID.Rank].Executable, ranks[process.ID.Rank].PID = process.Path, process.PID
			}
		}
		mpir.Publish(ranks)
		then()
	})
}
