package tree

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// maxDialing matters only where the launcher must start every host itself.
const maxDialing = 128

// Branch reaches the targets through ssh. It starts at most width of them itself, and deals the
// rest out among those, which it returns.
func (n *Node) Branch(branch link.Branch, width int) (children []int) {
	all := branch.Targets
	width = min(width, len(all))
	for i := range width {
		part := branch
		part.Targets = all[i*len(all)/width : (i+1)*len(all)/width]
		n.helpers.Go(func() { n.runShell(part) })
		children = append(children, part.Targets[0].Host)
	}
	return children
}

func (n *Node) runShell(branch link.Branch) {
	target := branch.Targets[0]
	ssh, l, err := n.dial(branch)
	if err != nil {
		n.Up(link.Message{Host: target.Host, Body: link.Unreached{Branch: branch, Text: err.Error()}})
		return
	}
	branch.Targets = branch.Targets[1:]
	lost := n.serve(target.Host, l, branch)
	if lost == nil {
		ssh.Finish(n.Setup.Timing.Grace + exitWait)
		return
	}
	if ssh.Wait(200*time.Millisecond) && ssh.Status().Shell() != 0 {
		lost.Text = Describe(branch.Shell[0], ssh, "")
	}
	n.Up(link.Message{Host: target.Host, Body: *lost})
	ssh.Finish(0)
}

// dial starts ssh for the branch's first target, and waits for the agent's mark.
func (n *Node) dial(branch link.Branch) (*process.Helper, *link.Link, error) {
	select {
	case n.dialing <- struct{}{}:
		defer func() { <-n.dialing }()
	case <-n.closing:
		return nil, nil, link.ErrClosed
	}
	target, argv := branch.Targets[0], slices.Clone(branch.Shell)
	if target.User != "" {
		argv = append(argv, "-l", target.User)
	}
	argv = append(argv, target.Name, branch.Line)
	n.Log.Note("starting an agent", "command", argv)
	ssh, err := n.Processes.StartHelper(job.Command{Argv: argv, Env: n.Env})
	if err != nil {
		return nil, nil, err
	}

	marked := make(chan struct{})
	interrupter := make(chan bool)
	go func() {
		timer := time.NewTimer(n.Setup.Timing.Connect)
		defer timer.Stop()
		select {
		case <-marked:
			interrupter <- false
			return
		case <-n.closing:
		case <-timer.C:
		case <-ssh.Done():
			time.Sleep(100 * time.Millisecond) // for its last words; a grandchild may keep the pipe open
		}
		_ = ssh.Stdout.SetReadDeadline(time.Now())
		interrupter <- true
	}()
	l, chatter, err := link.OverChild(ssh.Stdout, ssh.Stdin)
	close(marked)
	if interrupted := <-interrupter; err == nil && !interrupted {
		return ssh, l, nil
	}
	if l != nil {
		l.Close()
	}
	defer ssh.Finish(0)
	switch {
	case n.isClosing():
		return nil, nil, link.ErrClosed
	case ssh.Wait(200 * time.Millisecond):
		return nil, nil, errors.New(Describe(argv[0], ssh, chatter))
	case err == nil || errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("%s got no answer within %s", argv[0], n.Setup.Timing.Connect)
	}
	return nil, nil, errors.New(WithQuote(err.Error(), cmp.Or(ssh.Complaint(), chatter)))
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
