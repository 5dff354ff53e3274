package placement

import (
	"fmt"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

// BindingReport is the line that --report-bindings prints for a rank in the dialect's words, with its newline.
func BindingReport(d job.Dialect, host string, rank, pid int, topology job.Topology, cpus intset.Set) string {
	t := newTree(topology.CPUs)
	unbound := len(cpus) == 0
	switch {
	case !d.IsOpenMPI():
		return fmt.Sprintf("process %d binding: %s\n", rank, bitString(t, cpus))
	case d == job.DialectOpenMPI5 && unbound:
		return fmt.Sprintf("[%s:%05d] Rank %d is not bound (or bound to all available processors)\n", host, pid, rank)
	case d == job.DialectOpenMPI5:
		return fmt.Sprintf("[%s:%05d] Rank %d bound to %s\n", host, pid, rank, packageList(t, cpus))
	case unbound:
		return fmt.Sprintf("[%s:%05d] MCW rank %d is not bound (or bound to all available processors)\n", host, pid, rank)
	}
	return fmt.Sprintf("[%s:%05d] MCW rank %d bound to %s\n", host, pid, rank, coreList(t, cpus))
}

// bitString has a digit for each CPU, by the kernel's number.
func bitString(t *tree, cpus intset.Set) string {
	usable := t.set(t.whole())
	if len(cpus) == 0 {
		cpus = usable
	}
	var digits []byte
	for _, id := range usable {
		for len(digits) <= id {
			digits = append(digits, '0')
		}
		if cpus.Has(id) {
			digits[id] = '1'
		}
	}
	return string(digits)
}

// packageList is "package[0][core:L0-3]", or with "hwt" when the rank has only part of a core.
func packageList(t *tree, cpus intset.Set) string {
	var words []string
	for _, socket := range t.objects(job.LevelPackage) {
		var cores, threads []int
		whole := true
		for _, core := range t.within(job.LevelCore, socket) {
			before := len(threads)
			for at := core.from; at < core.to; at++ {
				if cpus.Has(t.cpus[at].ID) {
					cores, threads = append(cores, t.cpus[at].Core), append(threads, at)
				}
			}
			whole = whole && (len(threads) == before || len(threads) == before+core.size())
		}
		switch number := t.cpus[socket.from].Package; {
		case len(cores) == 0:
		case whole:
			words = append(words, fmt.Sprintf("package[%d][core:L%s]", number, intset.New(cores...)))
		default:
			words = append(words, fmt.Sprintf("package[%d][hwt:L%s]", number, intset.New(threads...)))
		}
	}
	return strings.Join(words, " ")
}

// coreList is "socket 0[core 0[hwt 0-1]]: [BB/..][../..]".
func coreList(t *tree, cpus intset.Set) string {
	var words []string
	var picture strings.Builder
	for _, socket := range t.objects(job.LevelPackage) {
		var marks []string
		for _, core := range t.within(job.LevelCore, socket) {
			mark := []byte(strings.Repeat(".", core.size()))
			var threads intset.Set
			for i, cpu := range t.cpus[core.from:core.to] {
				if cpus.Has(cpu.ID) {
					mark[i], threads = 'B', append(threads, i)
				}
			}
			if marks = append(marks, string(mark)); threads != nil {
				first := t.cpus[core.from]
				words = append(words, fmt.Sprintf("socket %d[core %d[hwt %s]]", first.Package, first.Core, threads))
			}
		}
		picture.WriteString("[" + strings.Join(marks, "/") + "]")
	}
	return strings.Join(words, ", ") + ": " + picture.String()
}
