package bench

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mpishim/test/bench/race"
)

const (
	manyHosts = 16
	manyRanks = 256
)

func trueOnOneRank(b *bench) []figure {
	// A file that faults have read into the cache lies there in smaller pieces than one that was written.
	b.Output("sh", "-c", `install "$BIN/mpishim" mpirun && sync mpirun && dd if=mpirun iflag=nocache count=0`)
	w := work{1, "true", 0}
	reread := b.ours(mpich4, w)
	reread.name, reread.Path = "mpishim after it has left the page cache once", b.Dir+"/mpirun"
	return b.fastest("`-n 1 true`", contest{host: "here", target: 0.9, rounds: 301, limit: 3 * time.Second}, w, libraries, reread)
}

func trueOnManyRanks(b *bench) []figure {
	c := contest{host: "here", rounds: 21, target: 0.6, limit: 4 * time.Second}
	return b.fastest("`-n 256 true`", c, work{manyRanks, "true", 0}, libraries)
}

func pmiOnOneHost(b *bench) []figure { return b.pmi("256 PMI-1 clients on one host", "here", 0, 0.75) }

func pmiOnManyHosts(b *bench) []figure {
	b.Need(fmt.Sprint("scratch-cluster:", manyHosts))
	return b.pmi("256 PMI-1 clients on 16 hosts", "n1", manyHosts, 0.85)
}

// pmi relies on the clients to check what they get.
func (b *bench) pmi(title, from string, hosts int, target float64) []figure {
	b.BuildWith("", "pmi1_exchange", "-O2")
	c := contest{host: from, rounds: 7, target: target, limit: 20 * time.Second, sound: func(run race.Run) bool { return run.Output == "exchange ok: size 256\n" }}
	return b.fastest(title, c, work{manyRanks, "./pmi1_exchange", hosts}, hydras)
}

func trueOverSSH(b *bench) []figure {
	b.Need(fmt.Sprint("scratch-cluster:", manyHosts))
	bare := b.entrant("15 bare `ssh` at once", b.Env, "sh", "-c",
		"for host in "+strings.Join(hostNames(manyHosts)[1:], " ")+"; do ssh -x $host true & done; wait")
	c := contest{host: "n1", rounds: 11, target: 1, limit: 5 * time.Second}
	return b.fastest("`true` on 16 hosts over ssh", c, work{manyHosts, "true", manyHosts}, libraries, bare)
}

// trueOverDelay has few hosts and a long delay, so that round trips count for more than the shared cores do.
func trueOverDelay(b *bench) []figure {
	const hosts = 2
	b.Need(fmt.Sprint("scratch-cluster:", hosts))
	bare := b.entrant("bare `ssh`", b.Env, "sh", "-c", "ssh -x n1 true & ssh -x n2 true; wait")
	c := contest{host: "login", under: []string{b.GoBuild("./test/bench/delay"), "5ms"}, rounds: 21, target: 1, limit: 5 * time.Second}
	return b.fastest("`true` on 2 hosts over ssh, with round trips of 10 ms", c, work{hosts, "true", hosts}, libraries, bare)
}

// trueInCounts gives what is steady where times are not, for the whole launch with its rank.
func trueInCounts(b *bench) (figures []figure) {
	w := work{1, "true", 0}
	entrants := []entrant{b.ours(mpich4, w), b.vendor(mpich4, w)}
	all := b.hold(contest{host: "here", rounds: 101, limit: 3 * time.Second}, entrants, 1)
	var calls []sample
	for _, e := range entrants {
		counted := sample{name: e.name}
		for range 11 {
			b.output(entrant{Runner: race.Runner{Argv: slices.Concat([]string{"strace", "-fc", "-U", "name,calls", "-o", "calls"}, e.Argv), Env: e.Env}})
			counted.values = append(counted.values, b.numberAfter("total", b.Dir+"/calls"))
		}
		calls = append(calls, counted)
	}
	for i, f := range []figure{
		compare(calls[0], calls[1]),
		all.figure(func(run race.Run) float64 { return float64(run.PageFaults) }, entrants, 1),
		all.figure(func(run race.Run) float64 { return float64(run.Switches) }, entrants, 1),
	} {
		f.section, f.work = counts, []string{"System calls, under strace", "Page faults", "Context switches"}[i]
		figures = append(figures, f)
	}
	return figures
}

func trueInSlurm(b *bench) []figure {
	b.Need(fmt.Sprint("scratch-slurm:", manyHosts))
	b.Allocate(fmt.Sprint("--nodes=", manyHosts), "--ntasks-per-node=1")
	c := contest{host: "n1", rounds: 11, target: 1, limit: 5 * time.Second}
	return b.fastest("`true` on 16 hosts in a Slurm job", c, work{manyHosts, "true", 0}, libraries,
		b.entrant("bare `srun`", b.Env, "srun", "true"))
}

func trueInOneNodeJob(b *bench) []figure {
	b.Need("cluster")
	c := contest{host: "login", under: []string{"batch", "--nodes=1", "--"}, rounds: 101, inherits: []string{"SLURM*"}, target: 0.9, limit: 5 * time.Second}
	return b.fastest("`-n 1 true` in a one-node Slurm job", c, work{1, "true", 0}, libraries)
}

func outputIntoPipe(b *bench) []figure {
	const ranks, lines = 4, 1_000_000
	line := strings.Repeat("0123456789", 10)[:99]
	b.WriteFile("lines", strings.Repeat(line+"\n", lines))
	b.Output("sync", "lines") // else the kernel writes it out during the race
	if whole := b.Output("sh", "-c", "mpirun -n 4 cat lines | grep -cFx "+line); whole != fmt.Sprintln(ranks*lines) {
		b.t.Fatalf("%s lines came whole", whole)
	}
	c := contest{host: "here", rounds: 11, target: 0.65, limit: 5 * time.Second, sound: func(run race.Run) bool { return run.Bytes == ranks*lines*100 }}
	return b.fastest("400 MB of lines from 4 ranks into a pipe", c, work{ranks, "cat lines", 0}, libraries,
		b.entrant("`cat`", b.Env, "cat", "lines", "lines", "lines", "lines"))
}
