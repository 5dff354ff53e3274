package bench

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"mpishim/test/bench/race"
)

const ringWork = "Two-rank ring, "

// A plan is what the benchmark needs of --dry-run=json.
type plan struct {
	Flavor struct{ Library string }
	Env    []struct{ Name, Value string }
}

func (b *bench) planOf(ours entrant) plan {
	var p plan
	check(b.t, json.Unmarshal([]byte(b.output(ours, "--dry-run=json")), &p))
	return p
}

// ring races us against the library's launcher as installed, and as it does with what our rules set.
func (l library) ring(b *bench) []figure {
	b.BuildWith(l.name, "ring")
	w := work{2, "./ring", 0}
	ours, vendor, helped := b.ours(l, w), b.vendor(l, w), b.vendor(l, w)
	var names []string
	for _, set := range b.planOf(ours).Env {
		helped.Env, names = append(helped.Env, set.Name+"="+set.Value), append(names, "`"+set.Name+"`")
	}
	entrants := []entrant{ours, vendor, helped}
	all := b.hold(contest{host: "here", rounds: 11, target: 1, limit: 10 * time.Second, sound: func(run race.Run) bool {
		return strings.HasPrefix(run.Output, "ring ok: size 2,")
	}}, entrants, 1)
	against := func(peer int, s section) figure {
		if all.runs[peer] == nil {
			b.t.Fatal("the vendor's launcher failed")
		}
		f := all.figure(milliseconds, entrants, peer)
		f.section, f.work, f.unit = s, ringWork+l.title, "ms"
		return f
	}
	installed, same := against(1, launches), against(2, sameEnv)
	installed.target, same.notes = 1, []string{strings.Join(names, ", ")}
	return []figure{installed, same}
}

// The cases of a message benchmark, as it names them.
var messageCases = []struct{ benchmark, bytes, title string }{
	{"PingPong", "8", "8 B"}, {"PingPong", "1048576", "1 MiB"}, {"Allreduce", "8", "8 B"}, {"Allreduce", "1048576", "1 MiB"},
}

func (l library) messages(b *bench) []figure {
	w := work{2, "./messages", 0}
	if l.isOpenMPI() {
		b.BuildWith(l.name, "messages", "-O2")
	} else {
		w.program = b.installIMB(l)
	}
	entrants := []entrant{b.ours(l, w), b.vendor(l, w)}
	all := b.hold(contest{host: "here", rounds: 9, limit: 30 * time.Second, sound: func(run race.Run) bool {
		return len(messageTimes(run.Output)) == len(messageCases)
	}}, entrants, 1)
	var figures []figure
	for _, c := range messageCases {
		f := all.figure(func(run race.Run) float64 { return messageTimes(run.Output)[c.benchmark+" "+c.bytes] }, entrants, 1)
		f.section, f.work, f.unit, f.target, f.atPar = afterwards, l.title+", "+c.benchmark+", "+c.title, "µs", 1, true
		figures = append(figures, f)
	}
	return figures
}

// installIMB returns a command that runs Intel's benchmark on a library of MPICH's family, which all
// share one binary interface. A copy of the program no longer finds Intel's library beside it.
func (b *bench) installIMB(l library) string {
	const arguments = " PingPong Allreduce -msglen lengths -iter 50000,150 -time 1"
	b.WriteFile("lengths", "8\n1048576\n")
	if l == impi {
		return "IMB-MPI1" + arguments
	}
	b.Output("cp", b.entrant("", b.loaded(impi), "IMB-MPI1").Path, ".")
	b.BuildWith(l.name, "ring")
	file := b.planOf(b.ours(l, work{1, "./ring", 0})).Flavor.Library
	check(b.t, os.Symlink(file, filepath.Join(b.Dir, "libmpi.so.12")))
	b.Setenv("LD_LIBRARY_PATH", b.Dir+":"+filepath.Dir(file))
	return "./IMB-MPI1" + arguments
}

// messageTimes reads the microseconds of each case from IMB's tables, by "BENCHMARK BYTES".
func messageTimes(output string) map[string]float64 {
	times, benchmark := map[string]float64{}, ""
	for line := range strings.Lines(output) {
		switch fields := strings.Fields(line); {
		case len(fields) < 3:
		case fields[1] == "Benchmarking":
			benchmark = fields[2]
		case !strings.HasPrefix(fields[0], "#"):
			column := 2
			if len(fields) == 5 { // the least, the greatest and the mean time of the ranks
				column = 4
			}
			if took, err := strconv.ParseFloat(fields[column], 64); err == nil {
				times[benchmark+" "+fields[0]] = took
			}
		}
	}
	return times
}
