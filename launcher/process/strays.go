package process

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// AdoptOrphans makes us the parent of every descendant whose own parent dies from now on, so that
// Strays finds even those that called setsid. Children that we already have, such as the tee of
// "mpirun > >(tee log)", never count as strays.
func (t *Table) AdoptOrphans() {
	hasChildren := t.reap()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.foreign != nil {
		return
	}
	t.foreign = map[int]bool{}
	if hasChildren {
		for _, pid := range childrenOf(os.Getpid()) {
			t.foreign[pid] = t.running[pid] == nil
		}
	}
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// Strays lists the adopted orphans that still run, and their descendants.
func (t *Table) Strays() []int {
	if !t.reap() {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.starting > 0 {
		t.allListed.Wait() // a child that is not listed yet would pass for a stray
	}
	if t.foreign == nil {
		return nil
	}
	var strays []int
	for _, pid := range childrenOf(os.Getpid()) {
		if t.running[pid] == nil && !t.foreign[pid] {
			strays = append(strays, Family(pid)...)
		}
	}
	return strays
}

// SignalAll signals each of the processes.
func SignalAll(pids []int, signal unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, signal)
	}
}

// Family lists a process and its descendants, parents first.
func Family(pid int) []int {
	family := []int{pid}
	for i := 0; i < len(family); i++ {
		family = append(family, childrenOf(family[i])...)
	}
	return family
}

// Name returns a process's short name, or "" when it is gone.
func Name(pid int) string {
	name, _ := os.ReadFile(procFile(pid, "comm"))
	return strings.TrimSpace(string(name))
}

// HeldByTracer reports whether a debugger has stopped the process.
func HeldByTracer(pid int) bool {
	status, _ := os.ReadFile(procFile(pid, "status"))
	return bytes.Contains(status, []byte("\nState:\tt"))
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func childrenOf(parent int) []int {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return scanForChildren(parent) // the kernel was built without CONFIG_PROC_CHILDREN
	}
	var children []int
	threads, _ := os.ReadDir(procFile(parent, "task"))
	for _, thread := range threads {
		list, _ := os.ReadFile(procFile(parent, "task/"+thread.Name()+"/children"))
		for field := range bytes.FieldsSeq(list) {
			if pid, err := strconv.Atoi(string(field)); err == nil {
				children = append(children, pid)
			}
		}
	}
	return children
}

func scanForChildren(parent int) []int {
	var children []int
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		if _, its := StateOf(pid); its == parent {
			children = append(children, pid)
		}
	}
	return children
}

// StateOf returns a process's state, as ps shows it, and its parent. One that is gone has the parent -1.
func StateOf(pid int) (state byte, parent int) {
	stat, _ := os.ReadFile(procFile(pid, "stat"))
	return parseStat(stat)
}

func parseStat(stat []byte) (state byte, parent int) {
	// The name before them may hold spaces and brackets.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0, -1
	}
	parent, _ = strconv.Atoi(string(fields[1]))
	return fields[0][0], parent
}
