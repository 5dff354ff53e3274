package agent

import (
	"errors"
	"fmt"
	"os"
	"path"
	"syscall"
	"time"

	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/signals"
	"mpishim/launcher/trace"
	"mpishim/launcher/tree"
)

// Serve is the whole life of an agent that has a process of its own. args are those of Invocation.Args.
func Serve(tools Tools, args []string, received <-chan os.Signal, newLog func(level string) *trace.Log) error {
	invocation, err := parseInvocation(args)
	if err != nil {
		return err
	}
	if invocation.CopyOf != "" {
		_ = syscall.Close(tree.CopyDescriptor)
		_ = os.WriteFile("/proc/self/comm", []byte(path.Base(invocation.CopyOf)), 0) // or ps would show the descriptor's number
	}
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
	setup, ok := first.Body.(link.Setup)
	if !ok {
		return fmt.Errorf("the launcher began with %T in place of a setup", first.Body)
	}
	process.LimitOpenFiles(setup.OpenFiles)
	tools.Log = newLog(setup.LogLevel).Through(func(line []byte) {
		parent.Send(link.Message{Host: first.Host, Body: link.Logged{Line: line}})
	})
	parent.Watch(setup.Silence, func(time.Duration) {})
	below := tree.New(tree.Config{Setup: setup, Up: parent.Send, Processes: tools.Processes, Env: tools.System.Env, Log: tools.Log})
	local := InProcess(tools, first.Host, setup, parent.Send)
	local.remote = true
	go local.watchSignals(received)
	started := func() {}
	if listener != nil {
		go listener.Serve(func(child *link.Link, call link.Message) { below.Adopt(call.Host, child, link.Branch{}) })
		started = listener.Close
	}
	return local.obey(parent, below, started)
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
	for signal := range received {
		a.Signalled(signal)
	}
}

// Signalled takes a signal that the agent's own process got.
func (a *Agent) Signalled(signal os.Signal) {
	switch number, meaning := signals.MeaningOf(signal); meaning {
	case signals.End:
		// The launcher hears first, so that it does not take the ranks' deaths for the cause.
		a.up(link.Message{Host: a.host, Body: link.Interrupted(number)})
		a.received(number)
	case signals.Pass:
		a.received(number)
	default:
	}
}
