package bench

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/test/bench/race"
	"mpishim/test/rig"
)

// A library is an MPI of test/tools/mpis, with its own launcher.
type library struct{ name, title, launcher string }

var (
	mpich4  = library{"mpich4", "MPICH 4.0", "Hydra 4"}
	mpich5  = library{"mpich5", "MPICH 5.0", "Hydra 5"}
	mvapich = library{"mvapich", "MVAPICH 4.1", "MVAPICH's Hydra"}
	impi    = library{"impi", "Intel MPI", "Intel's Hydra"}
	ompi4   = library{"ompi4", "Open MPI 4.1", "Open MPI 4.1"}
	ompi5   = library{"ompi5", "Open MPI 5.0", "Open MPI 5.0"}

	libraries = []library{mpich4, mpich5, mvapich, impi, ompi4, ompi5}
	// hydras are the launchers that serve PMI-1, but for MVAPICH's, which is another Hydra 4.
	hydras = []library{mpich4, mpich5, impi}
)

func (l library) isOpenMPI() bool { return strings.HasPrefix(l.name, "ompi") }

// A work is a job that several launchers run.
type work struct {
	ranks   int
	program string
	// hosts is the number of the cluster's hosts to name, or 0.
	hosts int
}

func hostNames(count int) []string {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprint("n", i+1))
	}
	return names
}

// arguments spells a job in the library's dialect.
func (l library) arguments(w work) []string {
	options := ""
	switch {
	case l.isOpenMPI() && w.hosts > 0:
		slots := fmt.Sprint(":", w.ranks/w.hosts)
		options = "-host " + strings.Join(hostNames(w.hosts), slots+",") + slots
	case w.hosts > 0:
		options = fmt.Sprintf("-hosts %s -ppn %d", strings.Join(hostNames(w.hosts), ","), w.ranks/w.hosts)
	}
	if l.isOpenMPI() {
		options += " --allow-run-as-root"
		if w.ranks > 2 {
			options += " --oversubscribe --map-by node" // else version 5 fills the first host
		}
	}
	return strings.Fields(fmt.Sprintf("%s -n %d %s", options, w.ranks, w.program))
}

// A bench is the place where one row is measured.
type bench struct {
	*rig.Sandbox
	t *testing.T
}

// install replaces the linker's file by a copy, as users run. Linux caches the two differently.
func (b *bench) install() {
	b.Output("sh", "-c", `cd "$BIN" && install mpishim copy && mv copy mpishim && sync mpishim`)
	if *base != "" {
		b.Output("sh", "-c", `mkdir base && install "$0" base/mpishim && ln -s mpishim base/mpirun && sync base/mpishim`, *base)
	}
}

// earlier is one of our entrants with the binary that -base names.
func (b *bench) earlier(ours entrant) entrant {
	env := job.Env(ours.Env)
	return b.entrant("the base", env.With("PATH="+strings.Replace(env.Get("PATH"), env.Get("BIN"), b.Dir+"/base", 1)), ours.Argv...)
}

// An entrant is a named command.
type entrant struct {
	name string
	race.Runner
}

func (b *bench) entrant(name string, env job.Env, argv ...string) entrant {
	path, err := machine.System{Env: env, Dir: b.Dir, FS: machine.RootFS("")}.LookPath(argv[0])
	check(b.t, err)
	return entrant{name, race.Runner{Path: path, Argv: argv, Env: env.With("PWD=" + b.Dir)}}
}

// loaded returns the environment after `module load`, with our mpirun first on PATH.
func (b *bench) loaded(l library) job.Env {
	defer func(bare job.Env) { b.Env = bare }(b.Env)
	b.Load(l.name)
	return b.Env
}

func (b *bench) ours(l library, w work) entrant {
	return b.entrant("mpishim", b.loaded(l), append([]string{"mpirun"}, l.arguments(w)...)...)
}

// vendor calls the library's mpirun by its bare name, since Open MPI takes a full path for --prefix.
func (b *bench) vendor(l library, w work) entrant {
	env := b.loaded(l)
	env = env.With("PATH=" + strings.TrimPrefix(env.Get("PATH"), env.Get("BIN")+":"))
	return b.entrant(l.launcher, env, append([]string{"mpirun"}, l.arguments(w)...)...)
}

// output runs an entrant once, with more options, and returns what it prints.
func (b *bench) output(e entrant, options ...string) string {
	defer func(bare job.Env) { b.Env = bare }(b.Env)
	b.Env = e.Env
	return b.Output(slices.Concat(e.Argv[:1], options, e.Argv[1:])...)
}

// A contest is a race, and how to judge it.
type contest struct {
	// host is where the launchers start.
	host string
	// under is a command that runs the race, such as a pool.
	under []string
	// inherits names the variables of that command's that the entrants get.
	inherits []string
	// rounds are run again, up to mostBatches times, until the bounds of our ratio decide the target.
	rounds int
	target float64
	limit  time.Duration
	// sound checks the output of a run; nil accepts none but an empty one.
	sound func(race.Run) bool
}

const mostBatches = 4

// results holds each entrant's runs, and none for one that failed or hung. The first is ours.
type results struct {
	runs [][]race.Run
	// base holds the runs of the binary that -base names.
	base []race.Run
}

// figure sets us against the best of the peers, which are entrants by their place.
func (r results) figure(measure func(race.Run) float64, entrants []entrant, peers ...int) figure {
	var samples []sample
	for _, peer := range peers {
		if r.runs[peer] != nil {
			samples = append(samples, sampleOf(entrants[peer].name, r.runs[peer], measure))
		}
	}
	ours := sampleOf("", r.runs[0], measure)
	f := compare(ours, samples...)
	if r.base != nil {
		f.earlier = pairedRatio(ours, sampleOf("", r.base, measure))
	}
	return f
}

// hold races the entrants. The peers follow ours, and one of them must not fail.
func (b *bench) hold(c contest, entrants []entrant, peers int) (all results) {
	field := entrants
	if *base != "" && !slices.Contains(c.inherits, poolVariable) {
		field = append(slices.Clip(entrants), b.earlier(entrants[0]))
	}
	runs, in := make([][]race.Run, len(field)), count(0, len(field))
	for batch := range mostBatches {
		heat := make([]entrant, len(in))
		for i, place := range in {
			heat[i] = field[place]
		}
		for i, more := range b.race(c, heat) {
			if runs[in[i]] = append(runs[in[i]], more...); more == nil {
				runs[in[i]] = nil
			}
		}
		in = slices.DeleteFunc(in, func(place int) bool { return len(runs[place]) < (batch+1)*c.rounds**repeat })
		if all.runs = runs; len(field) > len(entrants) {
			all.base = runs[len(entrants)]
		}
		if !slices.ContainsFunc(runs[1:1+peers], func(runs []race.Run) bool { return runs != nil }) {
			b.t.Fatal("every peer failed")
		}
		if c.target == 0 || all.figure(milliseconds, entrants, count(1, peers)...).decides(c.target) {
			break
		}
	}
	return all
}

func count(first, many int) (numbers []int) {
	for i := range many {
		numbers = append(numbers, first+i)
	}
	return numbers
}

func (b *bench) race(c contest, entrants []entrant) [][]race.Run {
	r := race.Race{Rounds: c.rounds * *repeat, Limit: c.limit, Inherits: c.inherits}
	for _, e := range entrants {
		r.Runners = append(r.Runners, e.Runner)
	}
	text, err := json.Marshal(r)
	check(b.t, err)
	b.WriteFile("race.json", string(text))
	// Not Output, whose time limit is for one launch. The race limits each of its own.
	text, err = b.Command(slices.Concat([]string{"on", c.host}, c.under, []string{b.GoBuild("./test/bench/stopwatch"), "race.json"})...).Output()
	check(b.t, err)
	var results []race.Result
	check(b.t, json.Unmarshal(text, &results))
	runs := make([][]race.Run, len(results))
	for i, result := range results {
		switch fault := c.fault(result); {
		case fault == "":
			runs[i] = result.Runs
		case i == 0:
			b.t.Fatalf("%q: %s", entrants[i].Argv, fault)
		default:
			b.t.Logf("%s: %s", entrants[i].name, fault)
		}
	}
	return runs
}

func (c contest) fault(result race.Result) string {
	for _, run := range result.Runs {
		if c.sound == nil && run.Bytes > 0 || c.sound != nil && !c.sound(run) {
			return fmt.Sprintf("wrong output of %d bytes: %.500s", run.Bytes, run.Output)
		}
	}
	return result.Failure
}

func milliseconds(run race.Run) float64 { return run.Time.Seconds() * 1000 }

func sampleOf(name string, runs []race.Run, measure func(race.Run) float64) sample {
	s := sample{name: name}
	for _, run := range runs {
		s.values = append(s.values, measure(run))
	}
	return s
}

// fastest races us against the peers' launchers. The others are timed too, and only noted.
func (b *bench) fastest(title string, c contest, w work, peers []library, others ...entrant) []figure {
	entrants := []entrant{b.ours(mpich4, w)}
	for _, l := range peers {
		peer := b.vendor(l, w)
		peer.MayLeave = true
		entrants = append(entrants, peer)
	}
	entrants = append(entrants, others...)
	all := b.hold(c, entrants, len(peers))
	f := all.figure(milliseconds, entrants, count(1, len(peers))...)
	f.section, f.work, f.unit, f.target = launches, title, "ms", c.target
	for i, e := range entrants {
		if all.runs[i] == nil {
			f.notes = append(f.notes, e.name+" failed or hung")
		} else if i > len(peers) {
			f.notes = append(f.notes, e.name+": "+amount(sampleOf("", all.runs[i], milliseconds).median(), "ms"))
		}
	}
	return []figure{f}
}
