package commands

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mpishim/dialect"
	"mpishim/job"
	"mpishim/launcher/rank"
	"mpishim/mpi"
	"mpishim/plan"
	"mpishim/report"
)

const compareUsage = `Usage: mpishim compare [--json] [mpirun options] [PROGRAM [ARGUMENTS]]

Starts a probe in the place of PROGRAM, under the vendor's launcher and under mpishim, and shows where
hosts, bindings, directories and variables differ. PROGRAM is read, never run. The status is 0 if each
rank had the same host, CPUs and directory, and 1 if not.
`

// probeEntry, as the first argument, makes this binary note where it runs. The second names a folder for that.
const probeEntry = "--shim-probe"

// vendorLimit bounds the vendor's launch of the probe.
const vendorLimit = 5 * time.Minute

func (a *app) compare(args []string) error {
	if len(args) > 0 && slices.Contains([]string{"-h", "--help", "-help"}, args[0]) {
		return a.Print(compareUsage)
	}
	asJSON := len(args) > 0 && args[0] == "--json"
	if asJSON {
		args = args[1:]
	}
	var alias mpi.Alias
	switch at := slices.IndexFunc(args, isLauncher); { // the line may have been copied whole
	case at == 0:
		alias, args = mpi.AliasNamed(path.Base(args[0])), args[1:]
	case at > 0 && !strings.HasPrefix(args[0], "-"):
		return job.Usagef("compare would take %s for the program; put \"mpishim compare\" just before %s", args[0], args[at])
	}
	if programs := dialect.Peek(args, a.sys).Programs; len(programs) == 0 || len(programs[0].Argv) == 0 {
		args = append(args, "sh") // as behind a script, the loaded MPI counts
	}
	held := &heldSlots{poolVariable: a.takePoolVariable()}
	command, err := plan.ReadAs(alias, a.sys, a.self, args)
	if err != nil {
		if untouched, refusal := command.Untouched(err); refusal == nil {
			return a.Compared(report.HandedOverComparison(untouched), asJSON)
		}
		return err
	}
	if err := command.CheckProbe(); err != nil {
		return err
	}
	comparison, err := a.probeBoth(command, held)
	if err != nil {
		return err
	}
	return a.Compared(comparison, asJSON)
}

func isLauncher(word string) bool {
	name := path.Base(word)
	return name == "mpirun" || name == "mpiexec" || mpi.AliasNamed(name).Name != ""
}

// probeBoth has the probes answer in files, since vendors' launchers cut and mix long lines of output.
func (a *app) probeBoth(command *plan.Command, held *heldSlots) (*report.Comparison, error) {
	folder, err := os.MkdirTemp(a.sys.Dir, ".mpishim-compare-")
	if err != nil {
		return nil, fmt.Errorf("compare needs a working directory that every host can write to: %w", err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	a.signals.Ahead(func(signal syscall.Signal) {
		_ = os.RemoveAll(folder)
		os.Exit(job.StatusSignal + int(signal))
	})
	defer a.signals.Release()

	vendor, err := command.VendorWithProbe([]string{a.self, probeEntry, folder})
	if err != nil {
		return nil, err
	}
	vendor.Timeout = vendorLimit
	if _, err := a.processes.Run(vendor); err != nil {
		return nil, fmt.Errorf("the vendor's launcher cannot start the probe: %w", err)
	}
	theirs, err := takeSightings(folder)
	if err != nil {
		return nil, err
	}
	if ownRank := rank.OwnNames()[0]; theirs[0].Env.Has(ownRank) && !a.sys.Env.Has(ownRank) {
		return nil, job.Usagef("%s leads back to mpishim, so there is nothing to compare with", vendor.Argv[0])
	}

	command.UseProbe([]string{a.self, probeEntry, folder})
	// The launch must neither read the caller's input, which may be a list of command lines, nor write into the report.
	stdin, stdout := os.Stdin, a.Stdout
	if os.Stdin, err = os.Open(os.DevNull); err != nil {
		return nil, err
	}
	a.Stdout = a.Stderr
	record := &report.Record{Command: command, Began: time.Now()}
	status := a.Close(record, a.launch(command, held, record))
	held.release(int(status))
	if os.Stdin, a.Stdout = stdin, stdout; status != 0 {
		return nil, fmt.Errorf("%s started the probe, but mpishim did not", vendor.Argv[0])
	}
	ours, err := takeSightings(folder)
	if err != nil {
		return nil, err
	}
	users := a.sys.Env
	for _, program := range record.Plan.World.Programs {
		users = slices.Concat(users, program.Env)
	}
	return report.Compare(vendor.Argv[0], theirs, ours, users.Names()), nil
}

// takeSightings reads and removes what the probes of one launch have left.
func takeSightings(folder string) (map[int]report.Sighting, error) {
	files, err := os.ReadDir(folder)
	if err != nil || len(files) == 0 {
		return nil, cmp.Or(err, errors.New("no probe has answered; every host must see mpishim and the working directory"))
	}
	sightings := map[int]report.Sighting{}
	for _, file := range files {
		var seen report.Sighting
		name := path.Join(folder, file.Name())
		text, err := os.ReadFile(name)
		if err := cmp.Or(err, json.Unmarshal(text, &seen), os.Remove(name)); err != nil {
			return nil, fmt.Errorf("cannot read a probe's answer: %w", err)
		}
		sightings[seen.Rank] = seen
	}
	return sightings, nil
}

// probe is one rank of "mpishim compare". It passes over the words after its folder, which are the real program's.
func (a *app) probe(args []string) error {
	env := a.sys.Env
	number, err := strconv.Atoi(cmp.Or(env.Get("OMPI_COMM_WORLD_RANK"), env.Get("PMI_RANK"), env.Get("PMI_ID"), env.Get("MPISHIM_RANK")))
	if err != nil || len(args) == 0 {
		return job.Usagef("%s is a rank of \"mpishim compare\", and its launcher has not told it which", probeEntry)
	}
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return err
	}
	_, cpus, _ := strings.Cut(string(status), "Cpus_allowed_list:\t")
	cpus, _, _ = strings.Cut(cpus, "\n")
	dir, err := syscall.Getwd() // by the kernel's name for it, whatever PWD says
	if err != nil {
		return err
	}
	text, _ := json.Marshal(report.Sighting{Rank: number, Host: a.sys.Hostname, CPUs: cpus, Dir: dir, Env: env})
	// A second rank with this number fails, and with it the launch.
	file, err := os.OpenFile(path.Join(args[0], strconv.Itoa(number)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("on %s: %w; run compare in a directory that all hosts share", a.sys.Hostname, err)
	}
	_, err = file.Write(text)
	return cmp.Or(err, file.Close())
}
