package foreign

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/streams"
)

// A launcher is the process of the foreign launcher.
type launcher struct {
	*process.Process
	table      *process.Table
	cleaner    *process.Cleaner
	signalStep func(step string, signal syscall.Signal) job.Command
	// step is the scheduler's name for it, once a rank has told.
	step string
	// signalled, unless nil, is closed once the step has been sent all signals so far.
	signalled chan struct{}
	// suspendedAlone says that the launcher itself got the SIGTSTP.
	suspendedAlone bool
	// Once it has been told to end, each firing of next sends it one of the harsher signals.
	stopping bool
	next     <-chan time.Time
	harsher  []syscall.Signal
}

func startLauncher(table *process.Table, j Job, output []uintptr) (_ *launcher, err error) {
	l := &launcher{table: table, cleaner: table.NewCleaner(), signalStep: j.Handover.SignalStep}
	table.AdoptOrphans(link.NoJob)
	command := j.Handover.Command
	// If we are killed, SIGTERM makes each of these launchers end its ranks.
	spec := process.Spec{
		Path: command.Argv[0], Argv: command.Argv, Env: command.Env.With(l.cleaner.Mark()), Dir: command.Dir,
		Files: append([]uintptr{0}, output...), Orphaned: syscall.SIGTERM,
	}
	if streams.IsTerminal(os.Stdin) {
		input, err := process.PipeToChild()
		if err != nil {
			return nil, err
		}
		defer input.CloseTheirs()
		spec.Files[0] = input.Theirs
		go streams.Feed(input.Ours, os.Stdin)
	}
	if j.Handover.File != "" {
		descriptor, err := unix.MemfdCreate("hosts", unix.MFD_CLOEXEC)
		if err != nil {
			return nil, err
		}
		file := os.NewFile(uintptr(descriptor), "hosts")
		defer func() { _ = file.Close() }()
		if _, err := file.WriteAt([]byte(j.Handover.File), 0); err != nil {
			return nil, err
		}
		spec.Files = append(spec.Files, uintptr(descriptor))
	}
	if j.Handover.SignalStep == nil {
		// Hydra passes that SIGTERM on, and then waits for good for ranks that ignore it.
		l.cleaner.Patience = ownCleanup
		_ = l.cleaner.Start(nil) // the job can do without
	}
	if l.Process, err = table.Start(spec); err != nil {
		l.cleaner.Dismiss()
	}
	return l, err
}

func (l *launcher) close() {
	l.Release()
	l.cleaner.Dismiss()
}

func (l *launcher) signalRanks(signal syscall.Signal) {
	if !l.knowsStep() {
		l.signalAlone(signal)
		return
	}
	command, earlier, sent := l.signalStep(l.step, signal), l.signalled, make(chan struct{})
	l.signalled = sent
	go func() {
		defer close(sent)
		if earlier != nil {
			<-earlier
		}
		// The scheduler refuses when it is ending the job, and has then signalled the ranks itself.
		_, _ = l.table.Run(command)
	}()
}

func (l *launcher) knowsStep() bool { return l.signalStep != nil && l.step != "" }

// suspend resumes what it has stopped, even if the step has become known in between.
func (l *launcher) suspend(on bool) {
	if on {
		l.suspendedAlone = l.suspendedAlone || !l.knowsStep()
		l.signalRanks(syscall.SIGTSTP)
		return
	}
	if l.suspendedAlone && l.knowsStep() {
		l.signalAlone(syscall.SIGCONT)
	}
	l.suspendedAlone = false
	l.signalRanks(syscall.SIGCONT)
}

// signalAlone spares the launcher's group, which holds its ssh commands: they would die of it.
func (l *launcher) signalAlone(signal syscall.Signal) {
	select {
	case <-l.Done():
	default:
		_ = syscall.Kill(l.PID, signal)
	}
}

func (l *launcher) stop(how link.Stop) {
	if l.stopping {
		if how.Signal == syscall.SIGKILL {
			l.escalate()
		}
		return
	}
	if l.step == "" && l.signalStep != nil || l.signalStep == nil && how.Signal != syscall.SIGINT {
		how.Signal = syscall.SIGTERM // launchers die of SIGHUP and SIGQUIT, and one takes a single SIGINT for a question
	}
	if l.harsher = []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}; l.signalStep == nil {
		// A launcher that is killed amid its clean-up leaves its files and daemons.
		l.harsher, how.Grace = []syscall.Signal{syscall.SIGKILL}, max(how.Grace, ownCleanup)
	}
	l.stopping, l.next = true, time.After(how.Grace)
	l.signalRanks(how.Signal)
}

func (l *launcher) escalate() {
	if len(l.harsher) > 0 {
		l.signalAlone(l.harsher[0])
		l.harsher, l.next = l.harsher[1:], time.After(ownCleanup)
	}
}

// awaitOrphans gives the launcher's helpers a moment to end by themselves, and so to end what they
// started on other hosts. With end, the rest then get SIGTERM, on which a scheduler's command ends its
// step on every host; after SIGKILL alone the step would run on.
func (l *launcher) awaitOrphans(end bool) {
	const poll, patience = 5 * time.Millisecond, ownCleanup / 4
	warned := false
	for start := time.Now(); time.Since(start) < patience+2*ownCleanup; time.Sleep(poll) {
		orphans := l.table.Orphans(l.cleaner.Recognises)
		switch waited := time.Since(start); {
		case len(orphans) == 0, waited >= patience && !end:
			return
		case waited >= patience+ownCleanup:
			process.SignalAll(orphans, syscall.SIGKILL)
		case waited >= patience && !warned:
			warned = true
			process.SignalAll(orphans, syscall.SIGTERM)
		}
	}
}
