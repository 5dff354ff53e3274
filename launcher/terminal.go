package launcher

import (
	"os"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/streams"
)

// chooseStreams says what the ranks of a world get for their standard streams.
func (j *Job) chooseStreams(start *link.Start) {
	options := j.Request.Output
	screen, onTerminal := streams.ScreenOf(j.Stdout)
	start.Screen, start.MergeStderr = screen, options.MergeStderr
	start.Terminal = options.Terminal || onTerminal && options.Shows(job.Stdout)
	if start.World.ID == 0 && j.input.console {
		start.Screen.Console, start.Screen.Stderr = true, sameFile(j.Stdout, j.Stderr) && options.Files[job.Stderr] == ""
	}
}

// wantsConsole reports whether the one rank that reads stdin is to have the user's terminal as its own.
func (j *Job) wantsConsole(world *job.World, reader int) bool {
	options, program := j.Request.Output, world.Program(reader)
	switch {
	case options.Console == job.ConsoleNo, !options.Unchanged(reader), !sameFile(j.Stdin, j.Stdout):
		return false
	case options.Console == job.ConsoleYes:
		return true
	}
	// Where several ranks run the debugger, Ctrl-C must reach them all.
	counts, _ := world.ProgramRanks(len(world.Programs))
	return counts[program] == 1 && streams.Interactive(world.Programs[program].Argv)
}

func sameFile(a, b *os.File) bool {
	first, err := a.Stat()
	if err != nil {
		return false
	}
	second, err := b.Stat()
	return err == nil && os.SameFile(first, second)
}
