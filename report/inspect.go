package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"mpishim/internal/hostlist"
	"mpishim/internal/intset"
	"mpishim/internal/shell"
	"mpishim/job"
	"mpishim/launcher/inspect"
)

// InspectForeign answers for a plan that another launcher runs.
func InspectForeign(plan *job.Plan) inspect.Answerer {
	return func(_ inspect.Question, launch *inspect.Launch) {
		var hosts []string
		for number := range plan.World.Size() {
			hosts = append(hosts, plan.World.HostOf(number).Name)
		}
		launch.State, launch.Size, launch.Hosts = "running", len(hosts), hostlist.Fold(hosts)
		launch.Note = fmt.Sprintf("in %s mode another launcher has the ranks, so they cannot be shown", plan.Mode)
	}
}

// Launches prints one line for each.
func (c *Console) Launches(launches []inspect.Launch, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(c.Stdout).Encode(append([]inspect.Launch{}, launches...))
	}
	rows := [][]string{{"PID", "JOB", "STATE", "TIME", "RANKS", "HOSTS", "COMMAND"}}
	for _, l := range launches {
		command := shorten(strings.ReplaceAll(shell.Words(l.Command), "\n", " "), 60)
		if l.Pool {
			command += " (" + l.Note + ")"
		}
		rows = append(rows, []string{fmt.Sprint(l.PID), cmp.Or(l.JobID, "-"), l.State, age(l).String(), fmt.Sprint(l.Size), cmp.Or(shorten(l.Hosts, 30), "-"), command})
	}
	return c.Print(columns(rows))
}

func age(l inspect.Launch) time.Duration { return time.Duration(l.Seconds) * time.Second }

// Inspected prints the ranks or the stacks of some launches. As JSON, each is one line. It fails if no stack could be read.
func (c *Console) Inspected(launches []inspect.Launch, question inspect.Question, asJSON bool) (err error) {
	anyStack := false
	for _, l := range launches {
		anyStack = anyStack || slices.ContainsFunc(l.Stacks, func(s inspect.Stack) bool { return s.Problem == "" })
		if asJSON {
			err = cmp.Or(err, json.NewEncoder(c.Stdout).Encode(l))
			continue
		}
		text := fmt.Sprintf("%d on %s, %s for %s: %s\n", l.PID, l.Host, l.State, age(l), shorten(shell.Words(l.Command), 100))
		if l.Note != "" {
			text += l.Note + "\n"
		}
		err = cmp.Or(err, c.Print(text+rankTable(l.Ranks)+stackTree(l.Stacks)))
	}
	if err == nil && question == inspect.Stacks && !anyStack {
		return ExitStatus(1)
	}
	return err
}

func shorten(text string, most int) string {
	if letters := []rune(text); len(letters) > most {
		return string(letters[:most-1]) + "…"
	}
	return text
}

// likeness is what the ranks of one row share.
type likeness struct {
	world, cpus       int
	program, state    string
	initialized, busy bool
	// memory is 1 or -1 for a rank that has far more or less than most.
	memory int
}

// rankTable folds like ranks, and marks the rows that are rare beside another.
func rankTable(ranks []inspect.Rank) string {
	if len(ranks) == 0 {
		return ""
	}
	const busyPercent, oddMemory = 5, 32 << 20
	usual := slices.SortedFunc(slices.Values(ranks), func(a, b inspect.Rank) int { return cmp.Compare(a.Memory, b.Memory) })[len(ranks)/2].Memory
	var groups [][]inspect.Rank
	places := map[likeness]int{}
	for _, rank := range ranks {
		cpus, _ := intset.Parse(rank.Binding)
		like := likeness{rank.World, len(cpus), rank.Program, rank.State, rank.Initialized, rank.CPU >= busyPercent || rank.State == "running", 0}
		if like.busy && rank.State == "sleeping" { // it was only caught in a pause
			like.state = "running"
		}
		if rank.Memory > usual*3/2+oddMemory || rank.Memory < usual*2/3-oddMemory {
			like.memory = cmp.Compare(rank.Memory, usual)
		}
		if _, seen := places[like]; !seen {
			places[like], groups = len(groups), append(groups, nil)
		}
		rank.State = like.state
		groups[places[like]] = append(groups[places[like]], rank)
	}
	slices.SortStableFunc(groups, func(a, b []inspect.Rank) int { return len(a) - len(b) })
	rows := [][]string{{"  RANKS", "HOSTS", "PID", "PROGRAM", "STATE", "CPU", "MEMORY", "BINDING", "MPI_INIT"}}
	for _, group := range groups {
		rows = append(rows, rankRow(group, 2*len(group) <= len(groups[len(groups)-1])))
	}
	return columns(rows)
}

func rankRow(group []inspect.Rank, odd bool) []string {
	var numbers, pids, cpu, memory []int
	var hosts, bindings []string
	for _, rank := range group {
		numbers, pids, cpu, memory = append(numbers, rank.Rank), append(pids, rank.PID), append(cpu, rank.CPU), append(memory, int(rank.Memory>>20))
		hosts, bindings = append(hosts, rank.Host), append(bindings, rank.Binding)
	}
	first, mark := group[0], map[bool]string{false: "  ", true: "* "}[odd]
	row := []string{mark + worldLabel(first.World) + shorten(intset.New(numbers...).String(), 40), shorten(hostlist.Fold(hosts), 30)}
	if first.PID == 0 {
		return append(row, "-", "-", first.State, "-", "-", "-", "-")
	}
	binding := first.Binding
	if cpus, _ := intset.Parse(binding); len(slices.Compact(bindings)) > 1 {
		binding = fmt.Sprint(len(cpus), " each")
	}
	return append(row, shorten(intset.New(pids...).String(), 24), first.Program, first.State, span(cpu)+"%", span(memory)+" MiB",
		shorten(binding, 20), map[bool]string{false: "no", true: "yes"}[first.Initialized])
}

func worldLabel(world int) string {
	if world == 0 {
		return ""
	}
	return fmt.Sprintf("spawn %d: ", world)
}

func span(numbers []int) string {
	least, most := slices.Min(numbers), slices.Max(numbers)
	if least == most {
		return fmt.Sprint(least)
	}
	return fmt.Sprint(least, "-", most)
}
