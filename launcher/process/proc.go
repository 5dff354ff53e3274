package process

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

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

// Executable returns the path of a process's program.
func Executable(pid int) string {
	path, _ := os.Readlink(procFile(pid, "exe"))
	return path
}

// Footprint returns a process's resident memory in bytes, and the CPUs that it may use.
func Footprint(pid int) (memory int64, cpus string) {
	status, _ := os.ReadFile(procFile(pid, "status"))
	for line := range strings.Lines(string(status)) {
		switch words := append(strings.Fields(line), "", ""); words[0] {
		case "VmRSS:":
			memory, _ = strconv.ParseInt(words[1], 10, 64)
		case "Cpus_allowed_list:":
			cpus = words[1]
		}
	}
	return memory << 10, cpus
}

// Catches reports whether a process has a handler for a signal.
func Catches(pid int, signal syscall.Signal) bool {
	status, _ := os.ReadFile(procFile(pid, "status"))
	_, rest, _ := strings.Cut(string(status), "\nSigCgt:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	caught, _ := strconv.ParseUint(digits, 16, 64)
	return caught&(1<<(signal-1)) != 0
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
		if StatOf(pid).Parent == parent {
			children = append(children, pid)
		}
	}
	return children
}

// A Stat is what /proc/PID/stat says of a process.
type Stat struct {
	// State is as ps shows it. A process that is gone has the Parent -1.
	State  byte
	Parent int
	// CPU is the time that it has used, with the children that it has waited for.
	CPU time.Duration
}

// StatOf reads a process's Stat.
func StatOf(pid int) Stat {
	text, _ := os.ReadFile(procFile(pid, "stat"))
	return parseStat(text)
}

func parseStat(text []byte) Stat {
	const firstTime, times, tick = 11, 4, 10 * time.Millisecond
	// The name before them may hold spaces and brackets.
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) < firstTime+times {
		return Stat{Parent: -1}
	}
	stat := Stat{State: fields[0][0]}
	stat.Parent, _ = strconv.Atoi(fields[1])
	for _, field := range fields[firstTime:][:times] {
		ticks, _ := strconv.Atoi(field)
		stat.CPU += time.Duration(ticks) * tick
	}
	return stat
}

// Written counts the bytes that a process has written, with the children that it has waited for.
func Written(pid int) int {
	text, _ := os.ReadFile(procFile(pid, "io"))
	return numberAfter(string(text), "\nwchar: ")
}

func numberAfter(text, label string) int {
	_, rest, _ := strings.Cut(text, label)
	digits, _, _ := strings.Cut(rest, "\n")
	number, _ := strconv.Atoi(digits)
	return number
}

// OpenFile names what a process has on a descriptor, as in "pipe:[123]".
func OpenFile(pid, descriptor int) string {
	name, _ := os.Readlink(procFile(pid, "fd/"+strconv.Itoa(descriptor)))
	return name
}

// OpenFiles is OpenFile for all of its descriptors.
func OpenFiles(pid int) (names []string) {
	entries, _ := os.ReadDir(procFile(pid, "fd"))
	for _, entry := range entries {
		descriptor, _ := strconv.Atoi(entry.Name())
		names = append(names, OpenFile(pid, descriptor))
	}
	return names
}
