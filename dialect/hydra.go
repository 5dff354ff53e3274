package dialect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

// takeHydraBinding reads -bind-to and -map-by in Hydra's grammar. It reports false when the dialect
// is another, or when the words are Open MPI's.
func (p *parser) takeHydraBinding() bool {
	m, layout := &p.mapping, &p.request.Layout
	if p.dialect != job.DialectHydra || layout.Policy.CPUsPerRank > 0 || layout.Policy.CPUSet != nil || m.object == job.LevelPackage {
		return false
	}
	mapBy := m.mapBy.value
	if strings.EqualFold(mapBy, "slot") {
		mapBy = ""
	}
	binding, err := parseHydraBinding(m.bindTo.value, mapBy)
	layout.Hydra = binding
	return err == nil
}

func parseHydraBinding(bindTo, mapBy string) (binding job.HydraBinding, err error) {
	bindTo, mapBy = strings.ToLower(bindTo), strings.ToLower(mapBy)
	switch list, isList := strings.CutPrefix(bindTo, "user:"); {
	case bindTo == "":
	case bindTo == "none":
		binding.To = job.Unbound
	case bindTo == "rr":
		binding.RoundRobin = true
	case bindTo == "gpu":
		binding.NearGPU = true
	case isList:
		binding.User, err = parseUserBinding(list)
	default:
		binding.To, binding.ToCount, err = parseCountedLevel(bindTo)
	}
	if err == nil && mapBy != "" && mapBy != "none" && mapBy != "gpu" {
		binding.By, binding.ByCount, err = parseCountedLevel(mapBy)
	}
	if err != nil {
		return job.HydraBinding{}, err
	}
	return binding, nil
}

// parseCountedLevel reads "core" or "core:2". Hydra's word for a host is "machine": "node" is Open MPI's.
func parseCountedLevel(text string) (level job.Level, count int, err error) {
	name, countText, counted := strings.Cut(text, ":")
	level, known := parseLevel(name)
	if !known || name == "node" {
		return "", 0, unsupportedf("unknown object %q; choose none, rr, user:LIST, %s or machine", name, objectNames())
	}
	if !counted {
		return level, 1, nil
	}
	count, err = parseCount(countText, 1)
	return level, count, err
}

// parseUserBinding reads "0+2,5,8-11x2": one item for each rank, where "x2" repeats an item.
func parseUserBinding(list string) ([]intset.Set, error) {
	var sets []intset.Set
	total := 0
	for item := range strings.SplitSeq(list, ",") {
		item, timesText, repeated := strings.Cut(item, "x")
		cpus, err := parseCPUs(strings.ReplaceAll(item, "+", ","))
		times := 1
		if err == nil && repeated {
			times, err = parseCount(timesText, 1)
		}
		if err != nil {
			return nil, err
		}
		if total += len(cpus) * times; total > job.MaxCPUs {
			return nil, fmt.Errorf("the list has more than the limit of %d CPUs", job.MaxCPUs)
		}
		sets = append(sets, slices.Repeat([]intset.Set{cpus}, times)...)
	}
	return sets, nil
}

func (p *parser) parseMemory(text string) (err error) {
	memory := &p.request.Layout.Memory
	mode, nodes, _ := strings.Cut(strings.ToLower(text), ":")
	switch mode {
	case "", "none":
		memory.Mode = job.MemoryDefault
	case "firsttouch":
		memory.Mode = job.MemoryLocal
	case "bind":
		memory.Mode = job.MemoryBind
	case "interleave":
		memory.Mode = job.MemoryInterleave
	default:
		return unsupportedf("choose firsttouch, bind:NODES or interleave:NODES")
	}
	memory.Nodes, err = intset.ParseUpTo(nodes, job.MaxCPUs)
	return err
}

// setRankMap reads "2,0,1", or blocks of "(first host, hosts, ranks on each)" as in PMI_process_mapping.
func (p *parser) setRankMap(values []string) error {
	text := strings.Replace(values[0], "vector", "", 1)
	var numbers []int
	for word := range strings.FieldsFuncSeq(text, func(char rune) bool { return strings.ContainsRune("(), ", char) }) {
		number, err := parseCount(word, 0)
		if err != nil {
			return err
		}
		numbers = append(numbers, number)
	}
	hosts := numbers
	if strings.Contains(text, "(") {
		hosts = nil
		for block := range slices.Chunk(numbers, 3) {
			if len(block) < 3 || len(hosts)+block[1]*block[2] > job.MaxRanks {
				return fmt.Errorf("write blocks like (0,2,4), for at most %d ranks", job.MaxRanks)
			}
			for i := range block[1] * block[2] {
				hosts = append(hosts, block[0]+i/block[2])
			}
		}
	}
	if p.request.Layout.RankMap = hosts; len(hosts) == 0 {
		return errors.New("the map is empty")
	}
	return nil
}
