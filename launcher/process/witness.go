package process

import (
	"syscall"
	"time"
)

// witnessWait bounds the answer of a witness, which may have been stopped.
const witnessWait = 2 * time.Second

// A Witness tells which signals our children get from others. No process can see that in its own
// signals: a scheduler that signals a whole job looks just like a user who signals us alone. So the
// witness is a child like the rest, a shell that dies of the first signal and is then replaced.
type Witness struct {
	table     *Table
	saw       func(syscall.Signal)
	questions chan chan struct{}
	dismissed chan struct{}
	done      chan struct{}
}

// StartWitness has saw called, on another goroutine, for each such signal.
func (t *Table) StartWitness(saw func(syscall.Signal)) (*Witness, error) {
	w := &Witness{table: t, saw: saw, questions: make(chan chan struct{}), dismissed: make(chan struct{}), done: make(chan struct{})}
	shell, err := w.startShell()
	if err != nil {
		return nil, err
	}
	go func() {
		defer close(w.done)
		for err == nil && w.attend(shell) {
			shell, err = w.startShell()
		}
	}()
	return w, nil
}

func (w *Witness) startShell() (*Helper, error) {
	return w.table.startHelper(Spec{Path: "/bin/sh", Argv: []string{"sh", "-c", "ulimit -c 0; while read _; do echo; done"}, Dir: "/"})
}

// attend reports whether a signal ended the shell.
func (w *Witness) attend(shell *Helper) bool {
	defer shell.Finish(witnessWait)
	defer shell.Release()
	for {
		select {
		case <-w.dismissed:
			return false
		case <-shell.Done():
			return w.testify(shell)
		case answered := <-w.questions:
			_ = shell.Stdout.SetReadDeadline(time.Now().Add(witnessWait))
			_, _ = shell.Stdin.WriteString("\n")
			if _, err := shell.Stdout.Read(make([]byte, 1)); err != nil && shell.Wait(witnessWait) {
				defer close(answered)
				return w.testify(shell)
			}
			close(answered)
		}
	}
}

func (w *Witness) testify(shell *Helper) bool {
	signal := shell.Status().Signal
	if signal != 0 {
		w.saw(signal)
	}
	return signal != 0
}

// Settle returns when every signal sent so far has been told, however busy the host is.
func (w *Witness) Settle() {
	answered := make(chan struct{})
	select {
	case w.questions <- answered:
		<-answered
	case <-w.done:
	}
}

// Dismiss ends the witness. Call it once.
func (w *Witness) Dismiss() {
	close(w.dismissed)
	<-w.done
}
