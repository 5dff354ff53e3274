package hardware

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

// A tier is one word of a synthetic description: so many objects of a level in each object above.
type tier struct {
	level   job.Level // "" for a level that placement does not use, such as a group
	count   int
	indexes string
}

// Synthetic builds a topology from hwloc's synthetic description, such as "package:2 numa:1 core:4 pu:2".
func Synthetic(text string) (job.Topology, error) {
	tiers, err := parseTiers(text)
	if err == nil {
		var cpus []job.CPU
		if cpus, err = buildTiers(tiers); err == nil {
			return job.Topology{CPUs: cpus}, nil
		}
	}
	return job.Topology{}, job.Usagef(`topology %q: %w; write it like "package:2 numa:1 core:4 pu:2"`, text, err)
}

func parseTiers(text string) ([]tier, error) {
	var tiers []tier
	depth := 0
	words := strings.FieldsFunc(strings.ToLower(text), func(char rune) bool {
		switch char {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		return depth == 0 && strings.ContainsRune(" \t\n", char)
	})
	for _, word := range words {
		if strings.HasPrefix(word, "[") { // memory attached to the level above
			tiers = append(tiers, tier{level: job.LevelNUMA, count: 1})
			continue
		}
		word, attributes, _ := strings.Cut(word, "(")
		if word == "" {
			continue
		}
		name, countText, _ := strings.Cut(word, ":")
		level, known := syntheticLevel(name)
		count, err := strconv.Atoi(countText)
		if !known || err != nil || count < 1 || count > job.MaxCPUs {
			return nil, fmt.Errorf("%q is not a level with a count", word)
		}
		_, indexes, _ := strings.Cut(attributes, "indexes=")
		indexes, _, _ = strings.Cut(strings.TrimSuffix(indexes, ")"), " ")
		tiers = append(tiers, tier{level, count, indexes})
	}
	if len(tiers) == 0 {
		return nil, errors.New("it has no levels")
	}
	return tiers, nil
}

func syntheticLevel(name string) (level job.Level, known bool) {
	for _, row := range []struct {
		prefix string
		level  job.Level
	}{
		{"pa", job.LevelPackage}, {"so", job.LevelPackage}, {"nu", job.LevelNUMA}, {"no", job.LevelNUMA},
		{"l3", job.LevelL3}, {"l2", job.LevelL2}, {"l1", job.LevelL1}, {"co", job.LevelCore}, {"pu", job.LevelThread},
		{"gr", ""}, {"di", ""}, {"ma", ""}, {"l4", ""},
	} {
		if strings.HasPrefix(name, row.prefix) {
			return row.level, true
		}
	}
	return "", false
}

func buildTiers(tiers []tier) ([]job.CPU, error) {
	total := 1
	objects := map[job.Level]int{}
	for _, tier := range tiers {
		if total *= tier.count; total > job.MaxCPUs {
			return nil, fmt.Errorf("it has more than the limit of %d CPUs", job.MaxCPUs)
		}
		objects[tier.level] = total
	}
	for _, absent := range [][2]job.Level{
		{job.LevelL1, job.LevelCore}, {job.LevelL2, job.LevelL1}, {job.LevelL3, job.LevelPackage},
	} {
		if objects[job.LevelCore] == 0 {
			objects[job.LevelCore] = total
		}
		if objects[absent[0]] == 0 {
			objects[absent[0]] = objects[absent[1]]
		}
	}
	ids, err := syntheticIDs(tiers[len(tiers)-1].indexes, total)
	if err != nil {
		return nil, err
	}
	cpus := make([]job.CPU, total)
	for i := range cpus {
		index := func(level job.Level) int { return i * objects[level] / total }
		cpus[i] = job.CPU{
			ID: ids[i], Core: index(job.LevelCore), L1: index(job.LevelL1), L2: index(job.LevelL2), L3: index(job.LevelL3),
			NUMA: index(job.LevelNUMA), Package: index(job.LevelPackage), Node: index(job.LevelNUMA),
		}
	}
	return cpus, nil
}

// syntheticIDs reads the kernel's numbers: a plain list, or hwloc's "step*count:step*count" loops.
func syntheticIDs(indexes string, total int) ([]int, error) {
	ids := make([]int, total)
	if indexes == "" {
		indexes = "1*" + strconv.Itoa(total)
	}
	bad := fmt.Errorf("indexes= must give %d different numbers", total)
	if strings.Contains(indexes, "*") {
		weight := 1
		for loop := range strings.SplitSeq(indexes, ":") {
			var step, count int
			if _, err := fmt.Sscanf(loop, "%d*%d", &step, &count); err != nil || step < 1 || count < 1 || count > total/weight {
				return nil, bad
			}
			for i := range ids {
				ids[i] += i / step % count * weight
			}
			weight *= count
		}
	} else {
		ids = nil
		for word := range strings.SplitSeq(indexes, ",") {
			id, err := strconv.ParseUint(word, 10, 20)
			if err != nil {
				return nil, bad
			}
			ids = append(ids, int(id))
		}
	}
	if len(ids) != total || len(intset.New(ids...)) != total {
		return nil, bad
	}
	return ids, nil
}
