package job

// HandoverFile is where a foreign launcher finds Handover.File. The file is never on a disk, so a dry
// run writes nothing and a killed launcher leaves nothing.
const HandoverFile = "/dev/fd/3"

// A Handover is a plan in the words of another launcher: srun, aprun or a vendor's mpirun.
type Handover struct {
	Command
	// File is the content of a host file that the command names.
	File string
	// RankVariable names the variable in which that launcher tells each process its rank.
	RankVariable string
	// Assignments are variables that the ranks need under this launcher.
	Assignments []Assignment
	Warnings    []string
}

// Runs lists the hosts of some ranks in their order, with consecutive ranks of one host as one share.
func (w *World) Runs(ranks []Rank) []Share {
	names := make([]string, len(ranks))
	for i, rank := range ranks {
		names[i] = w.Hosts[rank.Host].Name
	}
	return SharesOf(names)
}

// Blocks cuts the ranks where their program changes.
func (w *World) Blocks() [][]Rank {
	var blocks [][]Rank
	first := 0
	for next := 1; next <= len(w.Ranks); next++ {
		if next == len(w.Ranks) || w.Ranks[next].Program != w.Ranks[first].Program {
			blocks, first = append(blocks, w.Ranks[first:next]), next
		}
	}
	return blocks
}

// InBlocks reports whether no host stands twice in runs.
func InBlocks(runs []Share) bool { return len(Allocation{Shares: runs}.Hosts()) == len(runs) }
