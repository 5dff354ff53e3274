package process

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// AdoptOrphans makes us the parent of every descendant whose own parent dies from now on, so that
// Orphans finds even those that called setsid. The number tells the jobs of one process apart.
func (t *Table) AdoptOrphans(job int) {
	hasChildren := t.reap()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inherited != nil {
		t.mixed = t.mixed || job != t.firstJob
		return
	}
	t.inherited, t.firstJob = map[int]bool{}, job
	if hasChildren {
		for _, pid := range childrenOf(os.Getpid()) {
			if t.running[pid] == nil {
				t.inherited[pid], t.mixed = true, true
			}
		}
	}
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// Orphans lists the adopted orphans of one job that still run, and their descendants. It asks isOurs
// only if they may be another's: a second job's, or from a child that this process had before it
// became us, such as the tee of "exec mpirun > >(tee log)".
func (t *Table) Orphans(isOurs func(pid int) bool) (all []int) {
	orphans, mixed := t.adopted()
	for _, pid := range orphans {
		if !mixed || isOurs(pid) {
			all = append(all, Family(pid)...)
		}
	}
	return all
}

func (t *Table) adopted() (orphans []int, mixed bool) {
	if !t.reap() {
		return nil, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.starting > 0 {
		t.allListed.Wait() // a child that is not listed yet would pass for an orphan
	}
	if t.inherited == nil {
		return nil, false
	}
	return slices.DeleteFunc(childrenOf(os.Getpid()), func(pid int) bool { return t.running[pid] != nil || t.inherited[pid] }), t.mixed
}

// SignalAll signals each of the processes.
func SignalAll(pids []int, signal unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, signal)
	}
}
