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
		return errors.New("the launcher speaks another version; install the same mpishim on every host")
	}
	setup.Limits.Apply()
	parent.Watch(setup.Timing.Silence)
	tools.Log = newLog(setup.LogLevel).Through(func(line []byte) {
		parent.Send(link.Message{Host: first.Host, Body: link.Logged{Line: line}})
	})

	node := tree.New(tree.Config{Setup: setup, Up: parent.Send, Processes: tools.Processes, Env: tools.System.Env, Log: tools.Log})
	if listener != nil {
		go listener.Serve(func(child *link.Link, call link.Message) { node.Adopt(call.Host, child) })
	}
	local := Start(tools, first.Host, setup, nil, parent.Send)
	go local.watchSignals(received)

	for {
		m, err := parent.Receive()
		if err != nil {
			break
		}
		if _, started := m.Body.(link.Start); started && listener != nil {
			listener.Close()
		}
		route(m, local, node)
	}
	node.Close()
	local.Abandon()
	local.AwaitCleanUp()
	node.Wait()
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
