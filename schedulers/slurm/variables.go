package slurm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/hostlist"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// variables reads Slurm's variables of the job or, with a suffix, of one of its components.
// Every error names the variable at fault.
type variables struct {
	env    job.Env
	suffix string
}

// name returns the first of a variable's spellings that is set, or else the first.
func (v variables) name(spellings ...string) string {
	for _, spelling := range spellings {
		if v.env.Get(spelling+v.suffix) != "" {
			return spelling + v.suffix
		}
	}
	return spellings[0] + v.suffix
}

func (v variables) id() string       { return v.env.Get(v.name("SLURM_JOB_ID", "SLURM_JOBID")) }
func (v variables) nodeList() string { return v.name("SLURM_JOB_NODELIST", "SLURM_NODELIST") }

// isComponent reports whether id is that of a component of a heterogeneous job.
func (v variables) isComponent(id string) bool {
	return slices.ContainsFunc(v.env, func(entry string) bool {
		return strings.HasPrefix(entry, "SLURM_JOB_ID_HET_GROUP_") && strings.HasSuffix(entry, "="+id)
	})
}

// optionalCount gives 0 for a variable that is not set.
func (v variables) optionalCount(spellings ...string) (int, error) {
	name := v.name(spellings...)
	text := v.env.Get(name)
	if text == "" {
		return 0, nil
	}
	count, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%s=%q is not a count", name, text)
	}
	return int(count), nil
}

func (v variables) index(name string, size int) (int, error) {
	if v.env.Get(name) == "" {
		return 0, scheduler.NotSet(name)
	}
	index, err := v.optionalCount(name)
	if err == nil && index >= size {
		return 0, fmt.Errorf("%s is %d in a step of %d tasks", name, index, size)
	}
	return index, err
}

func (v variables) hosts(name string) ([]string, error) {
	hosts, err := hostlist.Expand(v.env.Get(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(hosts) == 0 {
		return nil, scheduler.NotSet(name)
	}
	return hosts, nil
}

func (v variables) stepShares() ([]job.Share, error) {
	return v.shares(v.name("SLURM_STEP_NODELIST", "SLURM_NODELIST"), v.name("SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE"))
}

// shares pairs a host list with a list of counts such as "2(x3),1".
func (v variables) shares(hostsName, countsName string) ([]job.Share, error) {
	hosts, err := v.hosts(hostsName)
	if err != nil {
		return nil, err
	}
	text := v.env.Get(countsName)
	if text == "" {
		return nil, scheduler.NotSet(countsName)
	}
	var shares []job.Share
	counted := 0
	for item := range strings.SplitSeq(text, ",") {
		count, repeats, ok := parseCount(item)
		if !ok {
			return nil, fmt.Errorf("%s=%q is not a list of counts such as 2(x3),1", countsName, text)
		}
		for _, host := range hosts[min(counted, len(hosts)):min(counted+repeats, len(hosts))] {
			shares = append(shares, job.Share{Host: host, Slots: count})
		}
		counted += repeats
	}
	if counted != len(hosts) {
		return nil, fmt.Errorf("%s=%s has counts for %d hosts, but %s=%s names %d",
			countsName, text, counted, hostsName, v.env.Get(hostsName), len(hosts))
	}
	if total(shares) == 0 {
		return nil, fmt.Errorf("%s=%s gives no slots", countsName, text)
	}
	return shares, nil
}

func parseCount(item string) (count, repeats int, ok bool) {
	countText, repeatText, repeated := strings.Cut(strings.TrimSpace(item), "(x")
	if !repeated {
		repeatText = "1)"
	}
	repeatText, closed := strings.CutSuffix(repeatText, ")")
	each, countErr := strconv.ParseUint(countText, 10, 16)
	times, repeatErr := strconv.ParseUint(repeatText, 10, 31)
	return int(each), int(times), closed && countErr == nil && repeatErr == nil && times > 0
}
