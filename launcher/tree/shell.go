package tree

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/awake"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// maxDialing matters only where the launcher must start every host itself.
const maxDialing = 128

// Branch reaches the targets through ssh. It starts at most width of them itself, and deals the
// rest out among those, which it returns.
func (n *Node) Branch(branch link.Branch, width int) (children []int) {
	for _, part := range Deal(branch, width) {
		n.helpers.Go(func() { n.runShell(part) })
		children = append(children, part.Targets[0].Host)
	}
	return children
}

// Deal cuts a branch into at most width of equal size.
func Deal(branch link.Branch, width int) []link.Branch {
	all := branch.Targets
	parts := make([]link.Branch, min(width, len(all)))
	for i := range parts {
		parts[i], parts[i].Targets = branch, all[i*len(all)/len(parts):(i+1)*len(all)/len(parts)]
	}
	return parts
}

func (n *Node) runShell(branch link.Branch) {
	target, below := branch.Targets[0], branch
	below.Targets = branch.Targets[1:]
	ssh, l, err := n.dial(branch)
	mayListen, listening := !branch.Deaf && branch.ListenLine != "", branch
	listening.Deaf = true
	if ended, ok := errors.AsType[*endedEarly](err); ok && mayListen && lackedStdin(ended.text) {
		n.runShell(listening)
		return
	}
	if err != nil {
		n.Up(link.Message{Host: target.Host, Body: link.Unreached{Branch: branch, Text: err.Error(), Foreign: errors.Is(err, errForeign)}})
		return
	}
	lost, heard := n.serve(target.Host, l, below)
	if lost == nil {
		ssh.Finish(ExitWait)
		return
	}
	if mayListen && !heard && ssh.Wait(ExitWait) && lackedStdin(ssh.Complaint()) {
		ssh.Finish(0)
		n.runShell(listening)
		return
	}
	if ssh.Wait(200*time.Millisecond) && ssh.Status().Shell() != 0 {
		lost.Text = Describe(branch.Shell[0], ssh, "")
	}
	n.Up(link.Message{Host: target.Host, Body: *lost})
	ssh.Finish(0)
}

// lackedStdin reports whether an agent ended because nothing reached it, as behind "ssh -n". Not every
// remote shell passes on a status, so it goes by the agent's words.
func lackedStdin(said string) bool { return strings.Contains(said, link.ErrNoStdin.Error()) }

// dial starts the agent of the branch's first target: the one installed there, or else a copy of ours.
func (n *Node) dial(branch link.Branch) (*process.Helper, *link.Link, error) {
	select {
	case n.dialing <- struct{}{}:
		defer func() { <-n.dialing }()
	case <-n.closing:
		return nil, nil, link.ErrClosed
	}
	if branch.Deaf {
		return n.logIn(branch, branch.ListenLine, func(ssh *process.Helper) (*link.Link, string, error) {
			return link.CallChild(ssh.Stdout, n.Setup.Connect/2)
		})
	}
	ssh, l, err := n.logIn(branch, branch.Line, func(ssh *process.Helper) (*link.Link, string, error) {
		return link.OverChild(ssh.Stdout, ssh.Stdin)
	})
	if ended, ok := errors.AsType[*endedEarly](err); ok && branch.CopyLine != "" && ended.mayLack(branch.Self) {
		return n.dialWithCopy(branch, err)
	}
	return ssh, l, err
}

// endedEarly is the error of an ssh that ended before there was a link.
type endedEarly struct {
	status process.Status
	text   string
}

func (e *endedEarly) Error() string { return e.text }

// mayLack reports whether the login worked, and so the fault may be the binary's. Shells differ in
// status and words, rsh passes on no status, and a scheduler's wrapper may share ssh's own.
func (e *endedEarly) mayLack(self string) bool {
	const statusOfSSH = 255
	return e.status.Signal == 0 && !lackedStdin(e.text) && (e.status.Code != statusOfSSH || strings.Contains(e.text, self))
}

// logIn runs a line on the branch's first target. open makes the link, or returns what was printed instead.
func (n *Node) logIn(branch link.Branch, line string, open func(*process.Helper) (*link.Link, string, error)) (*process.Helper, *link.Link, error) {
	target, argv := branch.Targets[0], slices.Clone(branch.Shell)
	if strings.HasPrefix(target.Name, "-") {
		return nil, nil, fmt.Errorf("%s would take the name %q for an option", argv[0], target.Name)
	}
	if target.User != "" {
		argv = append(argv, "-l", target.User)
	}
	if target.Port != 0 {
		argv = append(argv, "-p", strconv.Itoa(target.Port))
	}
	argv = append(argv, target.Name, line)
	n.Log.Note("starting an agent", "command", argv)
	ssh, err := n.Processes.StartHelper(job.Command{Argv: argv, Env: n.Env})
	if err != nil {
		return nil, nil, err
	}
	stopWatching := n.watchLogin(ssh)
	l, chatter, err := open(ssh)
	if interrupted := stopWatching(); err == nil && !interrupted {
		return ssh, l, nil
	}
	if l != nil {
		l.Close()
	}
	defer ssh.Finish(0)
	switch {
	case n.isClosing():
		return nil, nil, link.ErrClosed
	case errors.Is(err, errForeign):
		return nil, nil, err
	case ssh.Wait(patienceAfter(err)):
		return nil, nil, &endedEarly{ssh.Status(), Describe(argv[0], ssh, chatter)}
	case err == nil || errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("%s got no answer within %s", argv[0], n.Setup.Connect)
	}
	return nil, nil, errors.New(WithQuote(err.Error(), cmp.Or(ssh.Complaint(), chatter)))
}

// patienceAfter is how long to wait for ssh's status. One that has closed its streams is about to give it.
func patienceAfter(err error) time.Duration {
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) {
		return ExitWait
	}
	return 200 * time.Millisecond
}

// watchLogin interrupts the use of ssh's streams when it has ended, or takes too long, or the node closes.
func (n *Node) watchLogin(ssh *process.Helper) (stop func() (interrupted bool)) {
	stopped, result := make(chan struct{}), make(chan bool)
	go func() {
		late := make(chan struct{})
		defer awake.AfterFunc(n.Setup.Connect, func() { close(late) })()
		select {
		case <-stopped:
			result <- false
			return
		case <-n.closing:
		case <-late:
		case <-ssh.Done():
			select {
			case <-stopped:
			case <-time.After(100 * time.Millisecond): // for its last words; a grandchild may keep the pipe open
			}
		}
		_ = ssh.Stdout.SetDeadline(time.Now())
		_ = ssh.Stdin.SetDeadline(time.Now())
		result <- true
	}()
	return func() bool {
		close(stopped)
		return <-result
	}
}

// Describe says how a helper ended, with its complaint, or else with what it printed.
func Describe(name string, helper *process.Helper, printed string) string {
	return WithQuote(fmt.Sprintf("%s ended with status %d", name, helper.Status().Shell()), cmp.Or(helper.Complaint(), printed))
}

// WithQuote adds the last lines of what a helper said; a banner may stand before them.
func WithQuote(text, said string) string {
	const keptLines = 6
	if said == "" {
		return text
	}
	lines := strings.Split(said, "\n")
	return text + " and said:\n  " + strings.Join(lines[max(0, len(lines)-keptLines):], "\n  ")
}

// ShellLine spells argv for a remote login shell, whether it is of sh's, csh's or fish's family.
// All three take quoted text as it is, but for the characters that stand outside the quotes here.
func ShellLine(argv []string) (string, error) {
	quote := strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`, `\`, `'\\'`)
	line := "exec"
	for _, word := range argv {
		if strings.Contains(word, "\n") {
			return "", fmt.Errorf("%q holds a line break, which not every login shell can take; install mpishim under another path", word)
		}
		line += " '" + quote.Replace(word) + "'"
	}
	return line, nil
}
