package flux

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"mpishim/internal/hostlist"
	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// answerTime allows for a busy instance, and for Python on a slow file system.
const answerTime = time.Minute

func ask(sys machine.System, words ...string) (string, error) {
	answer, err := sys.Run(job.Command{Argv: append([]string{"flux"}, words...), Env: sys.Env, Timeout: answerTime})
	if err != nil {
		return "", fmt.Errorf("FLUX_URI is set, but \"flux %s\" failed: %w", strings.Join(words, " "), err)
	}
	return strings.TrimSpace(string(answer)), nil
}

// Allocation asks the instance for its cores, each of which is a slot. In a task of flux run it reads that job.
func (Scheduler) Allocation(sys machine.System) (job.Allocation, error) {
	if sys.Env.Get("FLUX_JOB_ID") != "" {
		return taskAllocation(sys)
	}
	// The instance that runs the whole machine is nobody's job.
	if owner, err := ask(sys, "getattr", "security.owner"); err == nil && isOtherUser(owner) {
		return job.Allocation{Scheduler: job.SchedulerNone}, nil
	}
	text, err := ask(sys, "resource", "R")
	if err != nil {
		return job.Allocation{}, err
	}
	alloc, err := parseResources(text)
	if err != nil {
		return alloc, fmt.Errorf("cannot read what \"flux resource R\" printed: %w", err)
	}
	return alloc, nil
}

func isOtherUser(text string) bool {
	uid, err := strconv.Atoi(text)
	return err == nil && uid != os.Getuid()
}

// parseResources reads Flux's RFC 20. The node list has a name for each broker in R_lite, by rising rank.
func parseResources(text string) (alloc job.Allocation, err error) {
	var resources struct {
		Execution struct {
			Nodelist []string `json:"nodelist"`
			Brokers  []struct {
				Rank     string `json:"rank"`
				Children struct {
					Core string `json:"core"`
				} `json:"children"`
			} `json:"R_lite"`
		} `json:"execution"`
	}
	if err := json.Unmarshal([]byte(text), &resources); err != nil {
		return alloc, err
	}
	hosts, err := hostlist.Expand(strings.Join(resources.Execution.Nodelist, ","))
	if err != nil {
		return alloc, err
	}
	cores := map[int]int{}
	for _, group := range resources.Execution.Brokers {
		ranks, rankErr := intset.Parse(group.Rank)
		ids, coreErr := intset.ParseUpTo(group.Children.Core, job.MaxCPUs)
		if err := cmp.Or(rankErr, coreErr); err != nil {
			return alloc, err
		}
		for _, rank := range ranks {
			cores[rank] = len(ids)
		}
	}
	if len(cores) != len(hosts) {
		return alloc, fmt.Errorf("it has %d brokers, but %d hosts", len(cores), len(hosts))
	}
	shares := make([]job.Share, len(hosts))
	alloc.HostNumbers = map[string]int{}
	for i, rank := range slices.Backward(slices.Sorted(maps.Keys(cores))) {
		shares[i], alloc.HostNumbers[hosts[i]] = job.Share{Host: hosts[i], Slots: cores[rank]}, rank
	}
	alloc.Shares, err = scheduler.ByHost("it", shares)
	return alloc, err
}

// taskAllocation keeps a launcher that is the job's only task inside it, with a slot for each of its CPUs.
// One of several becomes a rank.
func taskAllocation(sys machine.System) (job.Allocation, error) {
	alloc := job.Allocation{JobID: sys.Env.Get("FLUX_JOB_ID")}
	task := job.Task{Starter: "flux run"}
	for name, field := range map[string]*int{"FLUX_JOB_SIZE": &task.Size, "FLUX_TASK_RANK": &task.Rank, "FLUX_TASK_LOCAL_ID": &task.LocalRank} {
		number, err := strconv.ParseUint(sys.Env.Get(name), 10, 22)
		if err != nil {
			return alloc, fmt.Errorf("%s=%q is not a count", name, sys.Env.Get(name))
		}
		*field = int(number)
	}
	switch {
	case task.Rank >= task.Size:
		return alloc, fmt.Errorf("FLUX_TASK_RANK is %d in a job of %d tasks", task.Rank, task.Size)
	case task.Size == 1:
		alloc.Shares, alloc.Ranks, alloc.InStep = []job.Share{{Host: sys.Hostname, Slots: runtime.NumCPU()}}, 1, true
		return alloc, nil
	}
	// No variable names the hosts, and "flux job taskmap" can hang in a task. Rules need only their number.
	hosts, _ := strconv.Atoi(sys.Env.Get("FLUX_JOB_NNODES"))
	hosts = min(max(hosts, 1), task.Size)
	for i := range hosts {
		alloc.Shares = append(alloc.Shares, job.Share{Host: "node" + strconv.Itoa(i), Slots: (task.Size + hosts - 1 - i) / hosts})
	}
	if hosts == 1 {
		alloc.Shares[0].Host, task.LocalSize = sys.Hostname, task.Size
	}
	alloc.Ranks, alloc.Task = task.Size, &task
	return alloc, nil
}
