package hardware

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

const (
	cpuFolder  = "sys/devices/system/cpu"
	nodeFolder = "sys/devices/system/node"
)

// Topology reads a host's CPUs from the sys folder below root. It keeps those in allowed, or all that
// are online when allowed is nil. A level that sysfs does not describe takes the shape of its neighbour.
func Topology(root fs.FS, allowed intset.Set) (job.Topology, error) {
	online := OnlineCPUs(root)
	if len(online) == 0 {
		online = allowed
	}
	if len(online) == 0 {
		return job.Topology{}, fmt.Errorf("cannot read the list of CPUs in %s/online", cpuFolder)
	}
	cpus := readTree(root, online)
	numberInTreeOrder(cpus)
	usable := slices.DeleteFunc(slices.Clone(cpus), func(cpu job.CPU) bool { return !allowed.Has(cpu.ID) })
	if len(usable) == 0 {
		usable = cpus
	}
	return job.Topology{CPUs: usable}, nil
}

// OnlineCPUs lists all the CPUs of a host, or none if the sys folder below root does not say.
func OnlineCPUs(root fs.FS) intset.Set { return readCPUList(root, cpuFolder+"/online") }

func readCPUList(root fs.FS, name string) intset.Set {
	data, err := fs.ReadFile(root, name)
	if err != nil {
		return nil
	}
	cpus, _ := intset.Parse(string(data))
	return cpus
}

// owners maps a CPU to the lowest CPU of the object that holds it.
type owners map[int]int

func (o owners) of(cpu, otherwise int) int {
	if owner, known := o[cpu]; known {
		return owner
	}
	return otherwise
}

// readOwners reads one file for each object, not for each CPU. It is nil when the first CPU has none of the files.
func readOwners(root fs.FS, online intset.Set, files ...string) owners {
	var found owners
	for _, cpu := range online {
		if _, known := found[cpu]; known {
			continue
		}
		var siblings intset.Set
		for i := 0; i < len(files) && len(siblings) == 0; i++ {
			siblings = readCPUList(root, cpuFolder+"/cpu"+strconv.Itoa(cpu)+"/"+files[i])
		}
		if found == nil {
			if len(siblings) == 0 {
				return nil
			}
			found = make(owners, len(online))
		}
		for _, sibling := range siblings {
			found[sibling] = siblings[0]
		}
	}
	return found
}

// readTree describes each CPU, with every object named by its lowest CPU.
func readTree(root fs.FS, online intset.Set) []job.CPU {
	cores := readOwners(root, online, "topology/thread_siblings_list", "topology/core_cpus_list")
	packages := readOwners(root, online, "topology/core_siblings_list", "topology/package_cpus_list")
	l2, l3 := readCaches(root, online, cores)
	numa, nodes := readNodes(root)
	cpus := make([]job.CPU, len(online))
	for i, id := range online {
		core, pack := cores.of(id, id), packages.of(id, 0)
		cpus[i] = job.CPU{
			ID: id, Core: core, L1: core, L2: l2.of(id, core), L3: l3.of(id, pack),
			NUMA: numa.of(id, 0), Package: pack, Node: nodes.of(id, 0),
		}
	}
	return cpus
}

// readCaches finds who shares each L2 and L3. Where the first and the last core have an L2 to
// themselves, the rest are taken to be alike, which saves a read for each core.
func readCaches(root fs.FS, online intset.Set, cores owners) (l2, l3 owners) {
	private := func(cpu int, file string) bool {
		shared := readCPUList(root, cpuFolder+"/cpu"+strconv.Itoa(cpu)+"/"+file)
		return !slices.ContainsFunc(shared, func(other int) bool { return cores.of(other, other) != cores.of(cpu, cpu) })
	}
	for index := 1; l3 == nil; index++ {
		folder := "cache/index" + strconv.Itoa(index)
		level, err := fs.ReadFile(root, cpuFolder+"/cpu"+strconv.Itoa(online[0])+"/"+folder+"/level")
		if err != nil {
			break
		}
		switch file := folder + "/shared_cpu_list"; strings.TrimSpace(string(level)) {
		case "2":
			if !private(online[0], file) || !private(online[len(online)-1], file) {
				l2 = readOwners(root, online, file)
			}
		case "3":
			l3 = readOwners(root, online, file)
		}
	}
	return l2, l3
}

// readNodes gives each CPU's NUMA node, by its lowest CPU and by the kernel's number.
func readNodes(root fs.FS) (numa, numbers owners) {
	nodes := readCPUList(root, nodeFolder+"/online")
	if len(nodes) == 0 {
		entries, _ := fs.ReadDir(root, nodeFolder)
		for _, entry := range entries {
			if node, err := strconv.Atoi(strings.TrimPrefix(entry.Name(), "node")); err == nil {
				nodes = append(nodes, node)
			}
		}
	}
	numa, numbers = owners{}, owners{}
	for _, node := range nodes {
		cpus := readCPUList(root, nodeFolder+"/node"+strconv.Itoa(node)+"/cpulist")
		for _, cpu := range cpus {
			if _, known := numa[cpu]; !known {
				numa[cpu], numbers[cpu] = cpus[0], node
			}
		}
	}
	return numa, numbers
}

// numberInTreeOrder sorts the CPUs as hwloc does, and turns the objects' names into logical indexes.
func numberInTreeOrder(cpus []job.CPU) {
	slices.SortFunc(cpus, func(a, b job.CPU) int {
		return cmp.Or(a.Package-b.Package, a.NUMA-b.NUMA, a.L3-b.L3, a.L2-b.L2, a.Core-b.Core, a.ID-b.ID)
	})
	var indexes [6]map[int]int
	for i := range cpus {
		cpu := &cpus[i]
		for level, field := range []*int{&cpu.Core, &cpu.L1, &cpu.L2, &cpu.L3, &cpu.NUMA, &cpu.Package} {
			if indexes[level] == nil {
				indexes[level] = map[int]int{}
			}
			if _, seen := indexes[level][*field]; !seen {
				indexes[level][*field] = len(indexes[level])
			}
			*field = indexes[level][*field]
		}
	}
}
