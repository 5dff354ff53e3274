package launcher

import (
	"sync"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/stacks"
	"mpishim/mpi"
)

const (
	// When all ranks crash, the one that is named first is among the first to have said so.
	maxBacktraces = 64
	maxBacktrace  = 16 << 10
)

// backtraces holds what ranks have written to stderr since their library began to print one.
type backtraces struct {
	mu     sync.Mutex
	byRank map[job.RankID][]byte
}

func (b *backtraces) note(output link.Output) {
	if output.Stream != job.Stderr {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	kept, begun := b.byRank[output.ID]
	if start := mpi.BacktraceStart(output.Data); start >= 0 && (begun || len(b.byRank) < maxBacktraces) && len(kept) == 0 {
		output.Data, begun = output.Data[start:], true
	}
	if begun {
		if b.byRank == nil {
			b.byRank = map[job.RankID][]byte{}
		}
		b.byRank[output.ID] = append(kept, output.Data[:min(len(output.Data), maxBacktrace-len(kept))]...)
	}
}

// locateCrash tells where the rank that failed first crashed, from its core file or else its backtrace.
// Ranks that crash together may contend for one file, and then another's is all there is.
func (j *Job) locateCrash(first job.Failure) (crash job.Crash) {
	if first.Kind != job.FailedSignal && (first.Kind != job.FailedExit || first.Code <= job.StatusSignal) {
		return crash
	}
	for _, examined := range j.dumps {
		if found := examined.Core + examined.CoreHandler; found != "" && (examined.Rank == first.Rank || crash.Core == "" && crash.CoreHandler == "") {
			crash = examined
		}
	}
	j.backtraces.mu.Lock()
	printed := string(j.backtraces.byRank[first.Rank])
	j.backtraces.mu.Unlock()
	if printed != "" && (crash.Rank != first.Rank || !crash.Located()) {
		world, sys := j.worlds[first.Rank.World], j.System
		sys.Dir = world.Programs[world.Program(first.Rank.Rank)].Dir
		if frames := stacks.FromBacktrace(sys, printed); len(frames) > 0 {
			crash.Rank, crash.Frames = first.Rank, frames
		}
	}
	return crash
}
