package process

import (
	"syscall"
	"time"
)

// probeWait bounds the answer of a probe, which may have been stopped.
const probeWait = 2 * time.Second

// A SignalProbe tells which signals our children get from others. No process can see that in its own
// signals: a scheduler that signals a whole job looks just like a user who signals us alone. So the
// probe is a child like the rest, a shell that dies of the first signal and is then replaced.
type SignalProbe struct {
	table     *Table
	saw       func(syscall.Signal)
	questions chan chan struct{}
	dismissed chan struct{}
	done      chan struct{}
}

// StartSignalProbe has saw called, on another goroutine, for each such signal.
func (t *Table) StartSignalProbe(saw func(syscall.Signal)) (*SignalProbe, error) {
	p := &SignalProbe{table: t, saw: saw, questions: make(chan chan struct{}), dismissed: make(chan struct{}), done: make(chan struct{})}
	shell, err := p.startShell()
	if err != nil {
		return nil, err
	}
	go func() {
		defer close(p.done)
		for err == nil && p.attend(shell) {
			shell, err = p.startShell()
		}
	}()
	return p, nil
}

func (p *SignalProbe) startShell() (*Helper, error) {
	return p.table.startHelper(Spec{Path: "/bin/sh", Argv: []string{"sh", "-c", "ulimit -c 0; while read _; do echo; done"}, Dir: "/"})
}

// attend reports whether a signal ended the shell.
func (p *SignalProbe) attend(shell *Helper) bool {
	defer shell.Finish(probeWait)
	defer shell.Release()
	for {
		select {
		case <-p.dismissed:
			return false
		case <-shell.Done():
			return p.tell(shell)
		case answered := <-p.questions:
			_ = shell.Stdout.SetReadDeadline(time.Now().Add(probeWait))
			_, _ = shell.Stdin.WriteString("\n")
			if _, err := shell.Stdout.Read(make([]byte, 1)); err != nil && shell.Wait(probeWait) {
				defer close(answered)
				return p.tell(shell)
			}
			close(answered)
		}
	}
}

func (p *SignalProbe) tell(shell *Helper) bool {
	signal := shell.Status().Signal
	if signal != 0 {
		p.saw(signal)
	}
	return signal != 0
}

// Settle returns when every signal sent so far has been told, however busy the host is.
func (p *SignalProbe) Settle() {
	answered := make(chan struct{})
	select {
	case p.questions <- answered:
		<-answered
	case <-p.done:
	}
}

// Dismiss ends the probe. Call it once.
func (p *SignalProbe) Dismiss() {
	close(p.dismissed)
	<-p.done
}
