package soak

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mpishim/job"
)

const ranks = 4

var (
	nativeWays = []string{"local", "ssh", "slurm", "openpbs", "torque", "pool"}
	// otherModes gives the way by which each reaches its hosts.
	otherModes = map[string]string{"direct": "slurm", "vendor": "ssh"}
	ways       = append(slices.Clip(nativeWays), "direct", "vendor")
	// libraries are the real MPIs. Most launches use our PMI client in their place.
	libraries = []string{"mpich5", "ompi5", "impi"}
)

// A trial is one launch and its fault. All of it follows from the seed; only the machine's timing does not.
type trial struct {
	seed                  uint64
	way, library, dialect string
	fanout                int
	wrapper               wrapper
	fault                 fault
	// victim is the rank that fails, or picks the process to kill. code is its exit code.
	victim, code int
	// delay is the time from the launcher's start to the fault, which comes sooner if all ranks are ready.
	delay time.Duration
}

// A wrapper is a shell script round each rank's program.
type wrapper struct {
	name, script string
	// daemonises says that it leaves a child in a session of its own, which no SIGKILL promises to end.
	daemonises bool
}

var wrappers = []wrapper{
	{name: "none"},
	{name: "script", script: `sleep "$HELPER_LIFE" >&- 2>&- & "$@"; exit $?`},
	{name: "deaf", script: `trap '' TERM INT HUP; "$@"; exit $?`},
	{name: "timeout", script: `timeout 1000 "$@"; exit $?`},
	{name: "daemon", script: `setsid -f sleep "$HELPER_LIFE" <&- >&- 2>&-; exec "$@"`, daemonises: true},
}

// A fault says what the ranks do, what is done to the job, and how it must end. In its commands, RANK
// is the program that test/programs/faulty.c describes and CODE is the trial's code.
type fault struct {
	name string
	// victim is one rank's command, if it differs from that of the others.
	others, victim string
	strike         func(*launch)
	// status may be ownCode.
	status int
	// only lists the ways that have the process to strike, or in which we decide the outcome; nil is all.
	only []string
	// outright says that one of our own processes is killed, so that files may stay until the next job.
	outright bool
	// lines is what each rank of a healthy job prints after "ready".
	lines int
}

const ownCode = -1

func faults() []fault {
	const wait, flood, signalled = "RANK wait 0", "RANK flood 1000", job.StatusSignal
	return []fault{
		{name: "none", others: "RANK finish 100", lines: 100},
		{name: "late reader", others: "RANK finish 30000", lines: 30000, strike: (*launch).readLate},
		{name: "suspended", others: "RANK finish 100", lines: 100, strike: (*launch).suspend},
		{name: "rank killed", others: wait, victim: "RANK die 0", status: signalled + 9},
		{name: "rank aborts", others: wait, victim: "RANK abort CODE", status: ownCode, only: nativeWays},
		{name: "rank exits", others: wait, victim: "RANK exit CODE", status: ownCode},
		{name: "rank exits with 0", others: wait, victim: "RANK exit 0", status: 1, only: nativeWays},
		{name: "rank exits amid output", others: flood, victim: "RANK exit CODE", status: ownCode},
		{name: "rank exits early", others: wait, victim: "./early exit CODE", status: ownCode},
		{name: "rank exits early with 0", others: wait, victim: "./early exit 0", status: 1, only: nativeWays},
		{name: "rank crashes early", others: wait, victim: "./early crash", status: signalled + 11},
		{name: "timeout", others: wait, status: job.StatusTimeout},
		{name: "SIGINT", others: wait, strike: sending(syscall.SIGINT), status: signalled + 2},
		{name: "SIGTERM", others: flood, strike: sending(syscall.SIGTERM), status: signalled + 15},
		{name: "SIGHUP", others: wait, strike: sending(syscall.SIGHUP), status: signalled + 1},
		{name: "closed reader", others: flood, strike: (*launch).closeReader, status: signalled + 13},
		{name: "stalled reader", others: flood, strike: (*launch).stallReader, status: signalled + 15},
		{name: "launcher killed", others: wait, strike: sending(syscall.SIGKILL), status: signalled + 9, outright: true},
		{name: "agent killed", others: wait, strike: killing(isAgent), status: job.StatusLaunch, only: nativeWays[1:], outright: true},
		{name: "ssh or srun killed", others: wait, strike: killing(isCarrier), status: job.StatusLaunch, only: nativeWays[1:3], outright: true},
		{name: "pool killed", others: wait, strike: (*launch).killPool, status: signalled + 9, only: []string{"pool"}, outright: true},
	}
}

const earlyScript = `#!/bin/sh
ulimit -c 0
[ "$1" = exit ] || kill -SEGV $$
exit "$2"
`

// campaignScript runs a trial's launch in a pool, beside one that it must not harm. The last launch
// needs every slot, so it hangs unless all have come free.
const campaignScript = `#!/bin/sh
mpirun -host login:2 -n 2 sh -c 'until [ -e $0 ]; do sleep 0.05; done; ./rank finish 10' "$TMPDIR/over" >"$TMPDIR/bystander" </dev/null &
sh -c 'echo $$ >launcher; exec mpirun "$@"' mpirun "$@"
status=$?
touch "$TMPDIR/over"
wait $! && [ $(wc -l <"$TMPDIR/bystander") = 22 ] && mpirun true || status=111
rm "$TMPDIR/over" "$TMPDIR/bystander"
exit $status
`

func draw(seed uint64) trial {
	dice := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // it must repeat
	t := trial{
		seed: seed, way: pick(dice, ways), fanout: pick(dice, []int{1, 32}), victim: dice.IntN(ranks), code: 3 + dice.IntN(100),
		// From 1 ms to 4 s, as many in each tenfold, since the stages of a launch are as unequal.
		delay: time.Duration(float64(time.Millisecond) * math.Pow(4000, dice.Float64())).Round(time.Microsecond),
	}
	if dice.IntN(6) == 0 {
		t.library = pick(dice, libraries)
	} else {
		t.dialect = pick(dice, []string{"hydra", "intel", "openmpi4", "openmpi5"})
	}
	if t.way == "direct" && t.library == "ompi5" {
		t.library = "mpich5" // the cluster's Slurm has no PMIx that it could use
	}
	t.fault = pick(dice, slices.DeleteFunc(faults(), func(f fault) bool { return f.only != nil && !slices.Contains(f.only, t.way) }))
	if t.way == "pool" && t.fault.name == "agent killed" {
		t.delay = time.Hour // a launch that finds its host gone is refused
	}
	t.wrapper = pick(dice, slices.DeleteFunc(slices.Clone(wrappers), func(w wrapper) bool { return w.daemonises && t.fault.outright }))
	// A shell that waits for its child turns a signal into an exit.
	if exits := strings.Contains(t.fault.victim, " exit ") || t.fault.victim != "" && strings.Contains(t.wrapper.script, "exit $?"); exits && t.way == "vendor" {
		t.dialect = "openmpi4" // in Hydra's the others run on, and its launcher lets them wait for good
	}
	return t
}

func pick[T any](dice *rand.Rand, choices []T) T { return choices[dice.IntN(len(choices))] }

func (t trial) String() string {
	return fmt.Sprintf("%s after %v, via %s, wrapper %s", t.fault.name, t.delay, t.way, t.wrapper.name)
}

func (t trial) status() int {
	if t.fault.status == ownCode {
		return t.code
	}
	return t.fault.status
}

// via is the rig's name for the way to the hosts.
func via(way string) string {
	if way == "pool" {
		return "ssh"
	}
	return cmp.Or(otherModes[way], way)
}

// loaded is the library whose module is loaded. Vendor mode needs one for its launcher.
func (t trial) loaded() string {
	if t.way == "vendor" {
		return cmp.Or(t.library, "mpich5")
	}
	return t.library
}

// helperLife is how many seconds a wrapper's helper sleeps. A job that succeeds leaves it running.
func (t trial) helperLife() string {
	if t.status() == 0 {
		return "0.5"
	}
	return "1000"
}

// arguments spells mpirun's command line, with a program for each rank.
func (t trial) arguments() []string {
	args := []string{"--oversubscribe", "--shim-grace=300ms", "--shim-fanout=" + strconv.Itoa(t.fanout)}
	if t.dialect != "" {
		args = append(args, "--shim-dialect="+t.dialect)
	}
	if otherModes[t.way] != "" {
		args = append(args, "--shim-mode="+t.way)
	}
	if via(t.way) == "ssh" {
		args = append(args, "-hosts", "n1:1,n2:1,n3:2")
	}
	if t.fault.status == job.StatusTimeout {
		args = append(args, "--timeout", fmt.Sprint(t.delay.Seconds()))
	}
	words := strings.NewReplacer("RANK", "./rank"+t.library, "CODE", strconv.Itoa(t.code))
	for rank := range ranks {
		command := t.fault.others
		if rank == t.victim && t.fault.victim != "" {
			command = t.fault.victim
		}
		if t.wrapper.script != "" {
			command = "./" + t.wrapper.name + " " + command
		}
		args = append(args, strings.Fields("-n 1 "+words.Replace(command)+" :")...)
	}
	return args[:len(args)-1]
}
