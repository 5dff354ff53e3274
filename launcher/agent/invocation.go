package agent

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/link"
)

const (
	// Flag makes the binary an agent under any name, when it is the first argument.
	Flag = "--shim-agent"
	// SecretVariable carries the job's secret where the scheduler passes on the environment.
	SecretVariable = "MPISHIM_AGENT_SECRET" //nolint:gosec // a variable's name
	// StatusNoSecret is an agent's exit status when its host does not share the secret's folder.
	StatusNoSecret = 97
	// StatusOtherBuild is an agent's exit status when the launcher is another version.
	StatusOtherBuild = 96
	// buildOption comes first, in this and every later version.
	buildOption = "-build="

	dialWait = 20 * time.Second
)

// An Invocation is an agent's command line. The zero value is for ssh, whose streams are the link.
type Invocation struct {
	// Call lists the launcher's addresses.
	Call []string
	// Host is the agent's host, or HostVariable holds it.
	Host, HostVariable string
	SecretFile         string
	// Listen asks the agent to take calls of other agents, on Interface and Ports if those are set.
	Listen    bool
	Interface string
	Ports     intset.Set
	// Answer has the agent wait for its parent's call, where ssh's streams lead only one way.
	Answer bool
	// CopyOf is the launcher's binary, when the agent runs from a copy that was sent to its host.
	CopyOf string
}

// Args spells the invocation, Flag first.
func (i Invocation) Args() []string {
	args := []string{Flag, buildOption + string(link.ThisBuild())}
	for _, option := range [][2]string{
		{"call", strings.Join(i.Call, ",")}, {"host", i.Host}, {"host-variable", i.HostVariable},
		{"secret-file", i.SecretFile}, {"interface", i.Interface}, {"ports", i.Ports.String()}, {"copy-of", i.CopyOf},
	} {
		if option[1] != "" {
			args = append(args, "-"+option[0]+"="+option[1])
		}
	}
	if i.Listen {
		args = append(args, "-listen")
	}
	if i.Answer {
		args = append(args, "-answer")
	}
	return args
}

func parseInvocation(args []string) (Invocation, error) {
	var i Invocation
	if own := link.ThisBuild(); len(args) < 2 || !own.Fits(link.Build(strings.TrimPrefix(args[1], buildOption))) {
		return i, job.Faultf(StatusOtherBuild, "this agent is another version of mpishim than its launcher (its own build is %s); "+
			"install the same mpishim on every host", own)
	}
	options := flag.NewFlagSet(Flag, flag.ContinueOnError)
	options.SetOutput(io.Discard)
	options.Func("call", "", func(list string) error { i.Call = strings.Split(list, ","); return nil })
	options.StringVar(&i.Host, "host", "", "")
	options.StringVar(&i.HostVariable, "host-variable", "", "")
	options.StringVar(&i.SecretFile, "secret-file", "", "")
	options.StringVar(&i.Interface, "interface", "", "")
	options.Func("ports", "", func(list string) (err error) { i.Ports, err = intset.Parse(list); return err })
	options.BoolVar(&i.Listen, "listen", false, "")
	options.BoolVar(&i.Answer, "answer", false, "")
	options.StringVar(&i.CopyOf, "copy-of", "", "")
	if err := options.Parse(args[2:]); err != nil {
		return i, job.Usagef("%s is for the launcher's own use: %w", Flag, err)
	}
	return i, nil
}

// connect returns the link to the agent's parent, and the parent's first message.
func (i Invocation) connect(env job.Env, secret link.Secret, listener *link.Listener) (*link.Link, link.Message, error) {
	if i.Answer {
		return link.AwaitParent(os.Stdout, i.Interface, i.Ports, dialWait)
	}
	if len(i.Call) == 0 {
		parent, err := link.OverStdio()
		if err != nil {
			return nil, link.Message{}, err
		}
		first, err := parent.Receive()
		if err != nil && !errors.Is(err, link.ErrTooLarge) {
			err = fmt.Errorf("%w: %w", link.ErrNoStdin, err)
		}
		return parent, first, err
	}
	call := link.Call{Name: i.Host}
	if i.HostVariable != "" {
		call.Name = env.Get(i.HostVariable)
	}
	if listener != nil {
		call.Addresses = listener.Addresses
	}
	parent, first, err := dial(secret, i.Call, link.Message{Body: call})
	redirect, redirected := first.Body.(link.Redirect)
	if !redirected {
		return parent, first, err
	}
	parent.Close()
	if parent, first, err = dial(secret, redirect.Addresses, link.Message{Host: first.Host, Body: call}); err == nil {
		return parent, first, nil
	}
	call.Direct = true
	return dial(secret, i.Call, link.Message{Body: call})
}

func dial(secret link.Secret, addresses []string, call link.Message) (*link.Link, link.Message, error) {
	parent, err := link.Dial(secret, addresses, dialWait)
	if err != nil {
		return nil, link.Message{}, fmt.Errorf("%w\nif a firewall is in the way, choose another network with -iface, or use --shim-bootstrap ssh", err)
	}
	parent.Send(call)
	first, err := parent.Receive()
	return parent, first, err
}
