package alps

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
)

// maxNodes bounds the made-up hosts of a reservation of unknown shape.
const maxNodes = 1 << 15

var (
	reservationVariables = []string{"BASIL_RESERVATION_ID", "BATCH_PARTITION_ID"}
	jobVariables         = []string{"PBS_JOBID", "COBALT_JOBID", "MOAB_JOBID", "BATCH_JOBID"}
)

// Present reports whether ALPS starts the programs here. The aprun of HPE's PALS comes without apstat,
// and a Slurm job is Slurm's own unless it holds a reservation.
func (Scheduler) Present(sys machine.System) bool {
	if sys.Env.Has("SLURM_JOB_ID") && !sys.Env.Has("BASIL_RESERVATION_ID") {
		return false
	}
	if isPE(sys.Env) {
		return true
	}
	if firstSet(sys.Env, reservationVariables) == "" && firstSet(sys.Env, jobVariables) == "" {
		if _, err := sys.Stat("/proc/cray_xt/nid"); err != nil {
			return false
		}
	}
	_, aprunErr := sys.LookPath("aprun")
	_, apstatErr := sys.LookPath("apstat")
	return aprunErr == nil && apstatErr == nil
}

func isPE(env job.Env) bool { return env.Has("ALPS_APP_PE") && env.Has("ALPS_APP_ID") }

func firstSet(env job.Env, names []string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return env.Get(name) != "" }); i >= 0 {
		return names[i]
	}
	return ""
}

// Allocation reads the reservation. It starts nothing on a compute node: a node runs one application
// at a time, and sites cap the number of apruns in a job.
func (Scheduler) Allocation(sys machine.System) (job.Allocation, error) {
	alloc := job.Allocation{Ordered: true, JobID: sys.Env.Get(firstSet(sys.Env, jobVariables))}
	if isPE(sys.Env) {
		rank, err := strconv.ParseUint(sys.Env.Get("ALPS_APP_PE"), 10, 31)
		if err != nil {
			return alloc, fmt.Errorf("ALPS_APP_PE=%q is not a rank", sys.Env.Get("ALPS_APP_PE"))
		}
		alloc.Task, alloc.Ranks = &job.Task{Starter: "aprun", Rank: int(rank)}, 1
		return alloc, nil
	}
	if name := firstSet(sys.Env, reservationVariables); name != "" {
		if id, err := strconv.ParseUint(sys.Env.Get(name), 10, 64); err != nil || id == 0 {
			return alloc, fmt.Errorf("%s=%q is not a reservation", name, sys.Env.Get(name))
		}
	}
	nodes, err := listedNodes(sys)
	if err != nil || len(nodes) > 0 {
		alloc.Shares = job.SharesOf(nodes)
		return alloc, err
	}
	return unnamedAllocation(sys, alloc), nil
}

// listedNodes returns the compute node of each slot, where the batch system tells them. Torque's node
// file holds their numbers; that of PBS Professional holds only the service node, and gives none.
func listedNodes(sys machine.System) ([]string, error) {
	name := sys.Env.Get("PBS_NODEFILE")
	if name == "" {
		return nil, nil
	}
	text, err := sys.ReadText(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read PBS_NODEFILE, %s: %w", name, err)
	}
	var nodes []string
	for _, word := range strings.Fields(text) {
		// The service node, where we run, may be named nidNNNNN too.
		if number, err := strconv.ParseUint(strings.TrimPrefix(word, "nid"), 10, 31); err == nil && word != sys.Hostname {
			nodes = append(nodes, fmt.Sprintf("nid%05d", number))
		}
	}
	return nodes, nil
}

// unnamedAllocation serves a reservation whose nodes only ALPS knows. aprun needs no names, so they are
// made up. Where the nodes' width is unknown too, each could hold the whole reservation: ranks then land
// on the first unless the command line spreads them, and aprun is left to pack them.
func unnamedAllocation(sys machine.System, alloc job.Allocation) job.Allocation {
	size, width := reservedShape(sys, alloc.JobID)
	var nodes int
	switch {
	case size == 0:
		size, width, nodes = 1, job.MaxRanks, maxNodes
	case width == 0:
		width, nodes = size, min(size, maxNodes)
	default:
		nodes = (size + width - 1) / width
	}
	for node := range nodes {
		alloc.Shares = append(alloc.Shares, job.Share{Host: "node" + strconv.Itoa(node), Slots: width})
	}
	alloc.Unnamed, alloc.Ranks = true, size
	return alloc
}

// reservedShape reads the job's PEs and PEs a node from a row of apstat such as
// "2071 604112 batch:90417 XT 64 - - 2000 conf,claim". Each is 0 when not told.
func reservedShape(sys machine.System, id string) (size, width int) {
	report, _ := sys.Run(job.Command{Argv: []string{"apstat", "-r"}, Env: sys.Env})
	id, _, _ = strings.Cut(id, ".")
	reservation := sys.Env.Get(firstSet(sys.Env, reservationVariables))
	for line := range strings.Lines(string(report)) {
		// A leading "A" marks a running application, which may be smaller than its reservation.
		row := strings.Fields(line)
		running := len(row) > 0 && row[0] == "A"
		if running {
			row = row[1:]
		}
		if len(row) < 6 || row[0] != reservation && row[2] != "batch:"+id || running && size > 0 {
			continue
		}
		size, _ = strconv.Atoi(row[4])
		width, _ = strconv.Atoi(row[5])
	}
	return min(max(size, 0), job.MaxRanks), max(width, 0)
}
