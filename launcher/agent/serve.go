package agent

import (
	"errors"
	"fmt"
	"os"
	"path"
	"syscall"
	"time"

	"mpishim/launcher/link"
	"mpishim/launcher/signals"
	"mpishim/launcher/trace"
	"mpishim/launcher/tree"
)

// Serve is the whole life of an agent that has a process of its own. args are those of Invocation.Args.
func Serve(tools Tools, args []string, newLog func(level string) *trace.Log) error {
	invocation, err := parseInvocation(args)
	if err != nil {
		return err
	}
	if invocation.CopyOf != "" {
		_ = syscall.Close(tree.CopyDescriptor)
		_ = os.WriteFile("/proc/self/comm", []byte(path.Base(invocation.CopyOf)), 0) // or ps would show the descriptor's number
	}
	received := signals.Watch(false)
	secret, err := invocation.takeSecret(&tools.System)
	if err != nil {
		return err
	}
	if invocation.SecretFile != "" {
		defer func() { _ = os.Remove(invocation.SecretFile) }() // a killed launcher could not
	}
	var listener *link.Listener
	if invocation.Listen {
		// An agent that cannot listen just gets no children.
		if listener, _ = link.Listen(secret, invocation.Interface, "", invocation.Ports); listener != nil {
			defer listener.Close()
		}
	}
	parent, first, err := invocation.connect(tools.System.Env, secret, listener)
	if err != nil {
		return err
	}
	defer parent.Close()
	setup, err := setupIn(first)
	if err != nil {
		return err
	}
	setup.Limits.Apply()
	tools.Log = newLog(setup.LogLevel).Through(func(line []byte) {
		parent.Send(link.Message{Host: first.Host, Body: link.Logged{Line: line}})
	})
	local, below := join(tools, parent, first.Host, setup, nil)
	go local.watchSignals(received)
	started := func() {}
	if listener != nil {
		go listener.Serve(func(child *link.Link, call link.Message) { below.Adopt(call.Host, child) })
		started = listener.Close
	}
	return local.obey(parent, below, started)
}

// Attend is Serve for one of many agents in a process, as in a simulation. It leaves the process's
// signals and limits alone, and reaches its children by dial.
func Attend(tools Tools, parent *link.Link, dial func(link.Target) *link.Link) error {
	defer parent.Close()
	first, err := parent.Receive()
	if err != nil {
		return err
	}
	setup, err := setupIn(first)
	if err != nil {
		return err
	}
	local, below := join(tools, parent, first.Host, setup, dial)
	return local.obey(parent, below, func() {})
}

func setupIn(first link.Message) (link.Setup, error) {
	setup, ok := first.Body.(link.Setup)
	if !ok {
		return setup, fmt.Errorf("the launcher began with %T in place of a setup", first.Body)
	}
	return setup, nil
}

// join takes a host's place in the tree.
func join(tools Tools, parent *link.Link, host int, setup link.Setup, dial func(link.Target) *link.Link) (*Agent, *tree.Node) {
	parent.Watch(setup.Timing.Silence, func(link.Silent) {})
	below := tree.New(tree.Config{Setup: setup, Up: parent.Send, Processes: tools.Processes, Env: tools.System.Env, Log: tools.Log, Dial: dial})
	return Start(tools, host, setup, nil, parent.Send), below
}

// obey passes on the parent's messages until the link ends, and then cleans up.
func (a *Agent) obey(parent *link.Link, below *tree.Node, started func()) error {
	m, err := parent.Receive()
	for ; err == nil; m, err = parent.Receive() {
		if _, isStart := m.Body.(link.Start); isStart {
			started()
		}
		route(m, a, below)
	}
	below.Close()
	a.Abandon()
	a.AwaitCleanUp()
	below.Wait()
	if errors.Is(err, link.ErrTooLarge) {
		return err // the parent cannot know, and quotes what we print
	}
	return nil
}

func route(m link.Message, local *Agent, below *tree.Node) {
	if m.Host != local.host {
		below.Send(m)
	}
	if m.Host != local.host && m.Host != link.AllHosts {
		return
	}
	if branch, ok := m.Body.(link.Branch); ok {
		below.Branch(branch, local.setup.Fanout)
	} else {
		local.Deliver(m)
	}
}

func (a *Agent) watchSignals(received <-chan os.Signal) {
	for {
		select {
		case <-a.done:
			return
		case signal := <-received:
			switch number, meaning := signals.MeaningOf(signal); meaning {
			case signals.End:
				// The launcher hears first, so that it does not take the ranks' deaths for the cause.
				a.send(link.Interrupted(number))
				a.Signal(number)
			case signals.Pass:
				a.Signal(number)
			default:
			}
		}
	}
}

// AwaitCleanUp returns when the agent has cleaned up. It gives up on one that is stuck, as a survey can be on a dead file server.
func (a *Agent) AwaitCleanUp() {
	limit := max(a.setup.Timing.Grace, a.setup.Timing.TermGrace) + 3*killWait
	select {
	case <-a.done:
	case <-time.After(limit):
		a.Log.Note(fmt.Sprintf("the agent did not finish within %s", limit))
	}
}
