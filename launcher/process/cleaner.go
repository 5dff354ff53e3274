package process

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
)

const (
	// SweepFlag is the first argument of this binary when it is to call Sweep.
	SweepFlag = "--shim-sweep"
	// MarkVariable is how a Cleaner knows a job's processes.
	MarkVariable = "MPISHIM_JOB_MARK"

	notesDescriptor = 3
	// cleanerScript names neither us nor our file, so that "pkill -9 -f mpirun" spares it.
	cleanerScript = "trap '' HUP INT QUIT TERM USR1 USR2 ALRM; read _; sleep $1; exec /proc/self/fd/4 " + SweepFlag
	// A dying process hands its children on only when its memory is freed, so Sweep looks again and again.
	firstSweepPause, lastSweepPause = 5 * time.Millisecond, 640 * time.Millisecond
	longestSweep                    = time.Minute
)

// A Cleaner ends, after our own death, the descendants that no lifeline reaches: those in process
// groups of their own, as timeout and setsid make. It is a shell that waits for a pipe of ours to
// close, and then becomes this binary and calls Sweep.
type Cleaner struct {
	// Patience is the time that they get to end by themselves, in whole seconds.
	Patience time.Duration

	table *Table
	mark  string

	mu    sync.Mutex
	signs map[string]bool
	// notes holds the signs, one a line, until there is a file for them.
	notes    []byte
	file     *os.File
	shell    *Process
	lifeline *os.File
}

// NewCleaner returns a Cleaner that is not yet on duty.
func (t *Table) NewCleaner() *Cleaner {
	mark := MarkVariable + "=" + strconv.FormatUint(rand.Uint64(), 36) //nolint:gosec // it only tells jobs apart
	return &Cleaner{table: t, mark: mark, signs: map[string]bool{mark: true}, notes: []byte(mark + "\n")}
}

// Mark is the entry that children must have in their environment.
func (c *Cleaner) Mark() string { return c.mark }

// Note adds pipes and sockets that only our children hold. They give away one that clears its environment.
func (c *Cleaner) Note(descriptors ...uintptr) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, descriptor := range descriptors {
		var status unix.Stat_t
		if unix.Fstat(int(descriptor), &status) != nil {
			continue
		}
		if kind, known := map[uint32]string{unix.S_IFIFO: "pipe", unix.S_IFSOCK: "socket"}[status.Mode&unix.S_IFMT]; known {
			sign := fmt.Sprintf("%s:[%d]", kind, status.Ino)
			c.signs[sign], c.notes = true, append(append(c.notes, sign...), '\n')
		}
	}
	_ = c.flush() // the mark still holds
}

// Recognises reports whether a process has the Mark or a noted descriptor.
func (c *Cleaner) Recognises(pid int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return bearsSign(pid, c.signs)
}

func (c *Cleaner) flush() (err error) {
	if c.file != nil {
		_, err = c.file.Write(c.notes)
		c.notes = c.notes[:0]
	}
	return err
}

// Start puts the Cleaner on duty, unless it has been. env is what Sweep's process gets.
func (c *Cleaner) Start(env job.Env) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		return nil
	}
	notes, err := unix.MemfdCreate("notes", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	c.file = os.NewFile(uintptr(notes), "notes")
	// Our file may be replaced or removed while the job runs.
	self, err := unix.Open("/proc/self/exe", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(self) }()
	pipe, err := PipeToChild()
	if err != nil {
		return err
	}
	defer pipe.CloseTheirs()
	const closed = ^uintptr(0)
	c.lifeline = pipe.Ours
	c.shell, err = c.table.Start(Spec{
		Path: "/bin/sh", Argv: []string{"sh", "-c", cleanerScript, "sh", strconv.Itoa(int(c.Patience.Seconds()))}, Env: env, Dir: "/",
		Files: []uintptr{pipe.Theirs, closed, closed, uintptr(notes), uintptr(self)}, outlives: true,
	})
	return errors.Join(err, c.flush())
}

// Dismiss ends the Cleaner, for a job that has cleaned up by itself.
func (c *Cleaner) Dismiss() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shell != nil {
		c.shell.Release()
		c.shell.Wait(time.Second)
	}
	_, _ = c.lifeline.Close(), c.file.Close() // either may be nil
}

// Sweep kills what a Cleaner's dead owner left. Those orphans went to the same parent as we did. A
// process elsewhere is none of them even if it has the mark, as a batch job that a rank submitted does.
func Sweep() {
	text, _ := io.ReadAll(io.NewSectionReader(os.NewFile(notesDescriptor, "notes"), 0, 1<<30))
	signs := map[string]bool{}
	for sign := range strings.FieldsSeq(string(text)) {
		signs[sign] = true
	}
	killed := map[int]bool{}
	for start, pause := time.Now(), firstSweepPause; pause <= lastSweepPause && time.Since(start) < longestSweep; pause *= 2 {
		time.Sleep(pause)
		for _, orphan := range scanForChildren(os.Getppid()) {
			if !killed[orphan] && bearsSign(orphan, signs) {
				killed[orphan], pause = true, firstSweepPause
				killFamily(orphan)
			}
		}
	}
}

func bearsSign(pid int, signs map[string]bool) bool {
	// A service that was handed a rank's streams, such as a shared ssh connection, holds them above the
	// standard three. Nobody hands on the PMI socket, which ranks have among the ten that a shell can name.
	const standard, inherited = 3, 10
	for descriptor := range inherited {
		file := OpenFile(pid, descriptor)
		if signs[file] && (descriptor < standard || strings.HasPrefix(file, "socket:")) {
			return true
		}
	}
	environ, _ := os.ReadFile(procFile(pid, "environ"))
	return slices.ContainsFunc(strings.Split(string(environ), "\x00"), func(entry string) bool { return signs[entry] })
}

// killFamily stops each process before it asks for its children, so that none slips out by a fork.
func killFamily(pid int) {
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	for _, child := range childrenOf(pid) {
		killFamily(child)
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
}
