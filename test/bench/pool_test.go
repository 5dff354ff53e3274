package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"mpishim/job"
	"mpishim/test/bench/race"
)

const (
	poolHosts    = 4
	poolVariable = "MPISHIM_POOL"
)

func trueInPool(b *bench) []figure {
	b.Need(fmt.Sprint("scratch-cluster:", manyHosts))
	w := work{manyHosts, "true", manyHosts}
	entrants := []entrant{b.ours(mpich4, w), b.vendor(mpich4, w), b.vendor(mpich5, w)}
	c := contest{host: "n1", inherits: []string{poolVariable}, rounds: 11, target: 0.1, limit: 5 * time.Second,
		under: []string{"mpishim", "pool", "-host", strings.Join(hostNames(manyHosts), ",")}}
	f := b.hold(c, entrants, 2).figure(milliseconds, entrants, 1, 2)
	f.section, f.work, f.unit, f.target = ensembles, "`true` on 16 hosts inside a pool", "ms", c.target
	return []figure{f}
}

// launchRate times neither the pool's start nor that of prte.
func launchRate(b *bench) (figures []figure) {
	const launches, slots = 1000, 4 * poolHosts
	b.Need(fmt.Sprint("scratch-slurm:", poolHosts))
	b.Allocate(fmt.Sprint("--nodes=", poolHosts), "--ntasks-per-node=4")
	prteEnv := job.Env(b.vendor(ompi5, work{}).Env).With("PRTE_ALLOW_RUN_AS_ROOT=1", "PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1")
	peers := []struct {
		name, command, before string
		atOnce                int
		target                float64
	}{
		{"`srun` steps", "srun --quiet --exact -N1 -n1", ":", slots, 0.1},
		// Of pruns that run side by side, about one in a hundred hangs.
		{"`prun` on a running `prte`", "prun --dvm-uri file:uri --bind-to none -n 1",
			`mpis env ompi5 prte --allow-run-as-root --daemonize --report-uri uri >/dev/null 2>&1; trap "mpis env ompi5 pterm --dvm-uri file:uri >&2" EXIT; until [ -s uri ]; do sleep 1; done`, 1, 0.2},
	}
	for _, peer := range peers {
		many := fmt.Sprintf("seq %d | xargs -P %d -I X ", launches, peer.atOnce)
		entrants := []entrant{
			b.entrant("mpishim", b.loaded(mpich4), "sh", "-c", many+"mpirun -n 1 true"), b.entrant(peer.name, prteEnv, "sh", "-c", many+peer.command+" true"),
		}
		c := contest{host: "n1", inherits: []string{poolVariable}, rounds: 1, limit: 3 * time.Minute, under: []string{"sh", "-c", peer.before + `; mpishim pool "$@"`, "sh"}}
		f := b.hold(c, entrants, 1).figure(func(run race.Run) float64 { return run.Time.Seconds() }, entrants, 1)
		f.section, f.work, f.unit, f.target = ensembles, fmt.Sprintf("1,000 one-rank launches on 4 hosts, %d at a time", peer.atOnce), "s", peer.target
		figures = append(figures, f)
	}
	return figures
}

// poolScript runs a script in a pool over ssh, and returns the numbers that it prints. There
// "sum FILE LABEL PID..." adds up a line of a file of /proc.
func (b *bench) poolScript(script string) (numbers []float64) {
	b.Need(fmt.Sprint("scratch-cluster:", poolHosts))
	b.WriteFile("campaign", `#!/bin/bash
sum() { file=$1 label=$2; shift 2; for pid; do echo /proc/$pid/$file; done | xargs cat | awk -v label=$label '$1 == label { all += $2 } END { print all }'; }
agents=$(mpirun -ppn 1 -n 4 sh -c 'echo $PPID')
`+script)
	cmd := b.Command("on", "n1", "mpishim", "pool", "-host", strings.Join(hostNames(poolHosts), ":4,")+":4", "./campaign")
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	check(b.t, err)
	for word := range strings.FieldsSeq(string(text)) {
		number, err := strconv.ParseFloat(word, 64)
		check(b.t, err)
		numbers = append(numbers, number)
	}
	return numbers
}

func poolFootprint(b *bench) (figures []figure) {
	numbers := b.poolScript(`for launches in 100 9900; do
  seq $launches | xargs -P 16 -I X mpirun -n 1 true
  sleep 5
  sum status RssAnon: $agents
  for pid in $agents; do ls /proc/$pid/fd; done | wc -l
done`)
	for i, title := range []string{"Own memory", "Descriptors"} {
		f := compare(sample{values: numbers[2+i:][:1]}, sample{"after 100", numbers[i:][:1]})
		f.section, f.work, f.unit, f.target = ensembles, title+" of a pool and its 3 agents after 10,000 launches", []string{"KB", "open"}[i], 1
		figures = append(figures, f)
	}
	return figures
}

func poolWaiting(b *bench) []figure {
	const waiting, seconds = 2000, 10
	numbers := b.poolScript(fmt.Sprintf(`mpirun sh -c 'touch full; exec sleep 600' & holder=$!
until [ -e full ]; do sleep 0.1; done
sum status RssAnon: $PPID
for _ in $(seq %d); do mpirun -n 1 true & pids+=" $!"; done
until [ $(ls /proc/$PPID/fd | wc -l) -gt %[1]d ]; do sleep 1; done
sleep 15
busy() { for pid in $pids $PPID; do echo /proc/$pid/task/*/schedstat; done | xargs cat | awk '{ all += $1 } END { printf "%%.0f\n", all }'; }
busy; sleep %d; busy
sum status RssAnon: $PPID
sum smaps_rollup Pss: $pids
kill $holder; wait`, waiting, seconds))
	cpu := withinLimit("CPU of 2,000 waiting launches and their pool", "%", (numbers[2]-numbers[1])/seconds/1e7, 1)
	cpu.section, cpu.notes = ensembles, []string{
		"each takes " + amount(numbers[4]/waiting, "KB") + ", and " + amount((numbers[3]-numbers[0])/waiting, "KB") + " in the pool",
	}
	return []figure{cpu}
}
