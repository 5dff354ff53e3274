package alps

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// Direct spells a plan as one aprun command. The entry goes before each program only where it is needed, and
// aprun is then told not to copy it to the nodes. Where aprun must move ranks off a shared node, so does the plan.
func (Scheduler) Direct(sys machine.System, plan *job.Plan, offered scheduler.Entry) (job.Handover, error) {
	plan.World.RankMap = plan.World.Unbound() // aprun binds
	handover := job.Handover{RankVariable: rankVariable, Bare: !offered.ShapesOutput && !needsEntry(sys, plan), CountUnknown: takesWholeJob(plan)}
	entry := offered.Argv
	if handover.Bare {
		entry = nil
	}
	aprun, err := sys.LookPath("aprun")
	if err != nil {
		return handover, fmt.Errorf("cannot run aprun: %w; load Cray's alps module", err)
	}
	if stdin := plan.Request.Stdin; stdin.All || len(stdin.Ranks) > 0 && !slices.Equal(stdin.Ranks, intset.Set{0}) {
		return handover, cannot("give its input to any rank but 0")
	}
	binding, err := bindingOptions(sys, plan)
	if err != nil {
		return handover, err
	}
	if handover.Warnings, err = separatePrograms(plan); err != nil {
		return handover, err
	}
	argv := []string{aprun, "-q"}
	if len(entry) > 0 {
		argv = append(argv, "-b")
	}
	argv, handover.Env = withVariables(argv, sys.Env, plan, len(entry) == 0)
	for i, block := range plan.World.Blocks() {
		shapes, err := shapesOf(plan, plan.World.SharesOf(block))
		if err != nil {
			return handover, err
		}
		for j, shape := range shapes {
			if i+j > 0 {
				argv = append(argv, ":")
			}
			argv = slices.Concat(argv, shape, binding, entry, plan.World.Programs[block[0].Program].Argv)
		}
	}
	if takesWholeJob(plan) && slices.Contains(binding, "-d") {
		return handover, cannot("take CPUs for each rank without a rank count: give -n")
	}
	handover.Argv, handover.Dir = argv, plan.World.Programs[0].Dir
	return handover, nil
}

func cannot(what string) error { return job.Usagef("aprun cannot %s", what) }

// withVariables adds -e for what all programs set. A value that aprun's own environment carries
// already stays off the command line, where others could read it.
func withVariables(argv []string, env job.Env, plan *job.Plan, direct bool) ([]string, job.Env) {
	programs := plan.World.Programs
	for _, entry := range programs[0].Env {
		everywhere := !slices.ContainsFunc(programs, func(p job.Program) bool { return !slices.Contains(p.Env, entry) })
		if everywhere && !slices.Contains(env, entry) {
			argv = append(argv, "-e", entry)
		}
	}
	if direct && !takesWholeJob(plan) {
		env = env.With("MPISHIM_SIZE=" + strconv.Itoa(plan.World.Size()))
	}
	return argv, env
}

// takesWholeJob reports whether the rank count is left to aprun's -B.
func takesWholeJob(plan *job.Plan) bool {
	return plan.Allocation.Unnamed && plan.Request.Programs[0].Count == 0
}

// separatePrograms moves each program onto nodes of its own, since those of one aprun never share one.
func separatePrograms(plan *job.Plan) (warnings []string, err error) {
	world := &plan.World
	owners, counts, widest, shared := map[int]int{}, map[int]int{}, 0, -1
	for _, rank := range world.All() {
		if owner, taken := owners[rank.Host]; taken && owner != rank.Program {
			shared = rank.Host
		}
		owners[rank.Host] = rank.Program
		counts[rank.Host]++
		widest = max(widest, counts[rank.Host])
	}
	if shared < 0 {
		return nil, nil
	}
	refusal := cannot("put two programs on one node, as this layout does on " + world.Host(shared).Name + "; give each its own nodes")
	if plan.Request.NamesHosts() {
		return nil, refusal
	}
	first, blocks := 0, world.Blocks()
	for _, block := range blocks {
		for i := range block {
			block[i].Host = first + i/widest
		}
		if first = block[len(block)-1].Host + 1; first > world.HostCount() {
			return nil, refusal
		}
	}
	world.RankMap = job.NewRankMap(slices.Concat(blocks...), world.Hosts())
	return []string{"aprun cannot put two programs on one node, so each starts on a node of its own"}, nil
}

// shapesOf gives the options of each part that one program needs. A part fills its nodes in rising
// order with equally many ranks, but for the last node.
func shapesOf(plan *job.Plan, runs []job.Share) ([][]string, error) {
	if takesWholeJob(plan) {
		layout := plan.Request.Layout
		if len(plan.World.Programs) > 1 || layout.PerHost != 0 || layout.Policy.PerObject != 0 {
			return nil, cannot("lay out ranks by node or program without their count: give -n")
		}
		return [][]string{{"-B"}}, nil
	}
	if !job.InBlocks(runs) {
		return nil, cannot("deal ranks round-robin (--map-by node, or more ranks than -ppn places): it fills one node after another")
	}
	var shapes [][]string
	for len(runs) > 0 {
		end := 1
		for end < len(runs) && runs[end-1].Slots == runs[0].Slots && runs[end].Slots <= runs[0].Slots {
			end++
		}
		shape, err := shapeOf(plan, runs[:end])
		if err != nil {
			return nil, err
		}
		shapes, runs = append(shapes, shape), runs[end:]
	}
	return shapes, nil
}

func shapeOf(plan *job.Plan, runs []job.Share) ([]string, error) {
	count := runs[0].Slots*(len(runs)-1) + runs[len(runs)-1].Slots
	shape := []string{"-n", strconv.Itoa(count)}
	if fixesWidth(plan) {
		shape = append(shape, "-N", strconv.Itoa(runs[0].Slots))
	}
	// Without -L, ALPS picks free nodes, so that several commands can run side by side.
	if !plan.Request.NamesHosts() && !uneven(plan.Allocation) {
		return shape, nil
	}
	numbers := make([]int, len(runs))
	for i, run := range runs {
		number, err := strconv.ParseUint(strings.TrimPrefix(run.Host, "nid"), 10, 31)
		if err != nil {
			return nil, cannot(fmt.Sprintf("reach the host %q: name compute nodes, such as nid00012", run.Host))
		}
		numbers[i] = int(number)
	}
	if !slices.IsSorted(numbers) {
		return nil, cannot("take nodes out of order: list them by rising number")
	}
	return append(shape, "-L", intset.Set(numbers).String()), nil
}

// fixesWidth reports whether the plan's ranks a node mean anything. They do not where they come from
// made-up nodes, or from the sockets of the service node; aprun then works them out.
func fixesWidth(plan *job.Plan) bool {
	layout := plan.Request.Layout
	if layout.Policy.PerObject > 0 && isDomain(layout.Policy.MapBy) {
		return false
	}
	return !plan.Allocation.Unnamed || layout.PerHost > 0 || layout.Policy.MapBy == job.LevelHost
}

func uneven(alloc job.Allocation) bool {
	return slices.ContainsFunc(alloc.Shares, func(share job.Share) bool { return share.Slots != alloc.Shares[0].Slots })
}
