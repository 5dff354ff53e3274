package pool

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/agent"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/tree"
)

const (
	// complaintPoll is how often we read what a command has said while its agents are awaited.
	complaintPoll = 100 * time.Millisecond
	// strandedWait is long enough for the agents that did call to see their links close.
	strandedWait = 300 * time.Millisecond
)

// startByCommands has the scheduler start agents that call back.
func (p *Pool) startByCommands(bootstrap job.Bootstrap, targets []link.Target) error {
	secret := link.NewSecret()
	reach := p.Network
	listener, err := link.Listen(secret, reach.Interface, reach.Address, reach.Ports)
	if err != nil {
		return err
	}
	p.starts.listeners = append(p.starts.listeners, listener)

	invocation := agent.Invocation{Call: listener.Addresses, Listen: len(targets) > p.Setup.Fanout, Interface: reach.Interface, Ports: reach.Ports}
	if bootstrap.SecretFolder != "" {
		if invocation.SecretFile, err = p.writeSecret(bootstrap.SecretFolder, secret); err != nil && bootstrap.Fallback != nil {
			p.Log.Note("falling back", "error", err)
			p.fallBack(bootstrap, targets)
			return nil
		} else if err != nil {
			return err
		}
	}
	byName, names := map[string]link.Target{}, make([]string, len(targets))
	for i, target := range targets {
		byName[target.Name], names[i] = target, target.Name
	}
	callers := slices.Clone(targets)
	if bootstrap.CallsAs != nil {
		for i, name := range bootstrap.CallsAs(names) {
			callers[i].Name = name
		}
	}
	go listener.Serve(p.node.NewSwitchboard(callers).Accept)
	program := slices.Concat(p.Network.Wrap, p.agentProgram())
	commands, err := bootstrap.Commands(names, func(host string) []string {
		own := invocation
		if own.Host = host; host == "" {
			own.HostVariable = bootstrap.HostVariable
		}
		return slices.Concat(program, own.Args())
	})
	if err != nil {
		return err
	}
	if err := reserveFiles(len(commands)*filesPerHelper+min(len(targets), p.Setup.Fanout), targets); err != nil {
		return err
	}
	for _, command := range commands {
		if bootstrap.SecretFolder == "" {
			command.Env = command.Env.With(agent.SecretVariable + "=" + string(secret))
		}
		covered := make([]link.Target, len(command.Hosts))
		for i, name := range command.Hosts {
			covered[i] = byName[name]
		}
		if err := p.runCommand(bootstrap, command.Command, covered); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pool) runCommand(bootstrap job.Bootstrap, command job.Command, targets []link.Target) error {
	helper, err := p.node.RunCommand(command, func(helper *process.Helper) {
		status, text := helper.Status().Shell(), tree.Describe(command.Argv[0], helper, "")
		p.locked(func() { p.commandReturned(bootstrap, targets, status, text) })
	}, func() time.Duration { return p.patienceFor(bootstrap, targets) })
	if err != nil {
		return err
	}
	for _, target := range targets {
		p.hosts[target.Host].complaint = helper.Complaint
	}
	if bootstrap.EndedOn != nil {
		p.after(complaintPoll, func() { p.watchCommand(bootstrap, helper, targets) })
	}
	return nil
}

// patienceFor is how long a command may take to end, once the pool has closed.
func (p *Pool) patienceFor(bootstrap job.Bootstrap, targets []link.Target) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case bootstrap.Lingers && !slices.ContainsFunc(targets, func(t link.Target) bool { return p.hosts[t.Host].jobs > 0 || p.hosts[t.Host].awaited }):
		p.Log.Note("not waiting for the command of an agent that is done")
		return 0
	case p.stranded:
		return strandedWait
	}
	return tree.ExitWait
}

// watchCommand looks out for agents that have ended, though their command runs on.
func (p *Pool) watchCommand(bootstrap job.Bootstrap, helper *process.Helper, targets []link.Target) {
	if p.starts.awaited == 0 {
		return
	}
	watch := func() { p.watchCommand(bootstrap, helper, targets) }
	first := bootstrap.EndedOn(helper.Complaint())
	if len(first) == 0 {
		p.after(complaintPoll, watch)
		return
	}
	// Others may follow, and the command may return. Then one report covers them all.
	p.after(gatherTime, func() {
		said := helper.Complaint() // only its end is kept, which may no longer name the first
		ended := slices.Concat(first, bootstrap.EndedOn(said))
		text := tree.WithQuote("it ended at once; "+bootstrap.Name+" still runs", said) + "\n" + adviceFor(said, p.Self)
		for _, target := range targets {
			if p.hosts[target.Host].awaited && slices.Contains(ended, target.Name) {
				p.fail(target.Host, strings.TrimSpace(text))
			}
		}
		watch()
	})
}

// commandReturned fails the hosts that have not greeted, whatever the command's status. For the
// others their link tells whether they live.
func (p *Pool) commandReturned(bootstrap job.Bootstrap, targets []link.Target, status int, text string) {
	if status == job.StatusSignal+int(syscall.SIGKILL) {
		p.deliver(link.Message{Host: targets[0].Host, Body: CommandKilled{text}})
	}
	// Some commands return 0, and only print their task's status.
	endedWith := func(wanted int) bool {
		return status == wanted || strings.Contains(text+"\n", fmt.Sprintf("exit status %d\n", wanted))
	}
	advice := adviceFor(text, p.Self)
	// Of a task without streams, the status is all that we hear.
	if advice == "" && bootstrap.SecretFolder != "" && endedWith(agent.StatusOtherBuild) {
		advice = otherVersion(p.Self)
	}
	// The bootstrap's own advice is for a command that has started no task.
	if advice == "" && (bootstrap.EndedOn == nil || bootstrap.EndedOn(text) == nil) {
		advice = bootstrap.Advice
	}
	for _, target := range targets {
		switch {
		case !p.hosts[target.Host].awaited:
		case bootstrap.Fallback != nil && (endedWith(agent.StatusNoSecret) || bootstrap.Refusal != "" && strings.Contains(text, bootstrap.Refusal)):
			p.fallBack(bootstrap, []link.Target{target})
		default:
			p.fail(target.Host, strings.TrimSpace(text+"\n"+advice))
		}
	}
}

func (p *Pool) fallBack(from job.Bootstrap, targets []link.Target) {
	for _, target := range targets {
		p.starts.fellBack = append(p.starts.fellBack, target.Name)
		p.hosts[target.Host].complaint = nil
	}
	p.startRemote(*from.Fallback, targets)
}

// writeSecret puts the secret into a file that only the user can read.
func (p *Pool) writeSecret(folder string, secret link.Secret) (string, error) {
	file, err := os.CreateTemp(folder, ".mpishim-secret-")
	if err == nil {
		p.starts.secretFiles = append(p.starts.secretFiles, file.Name())
		_, err = file.WriteString(string(secret))
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return "", fmt.Errorf("cannot pass the job's secret through %s: %w", folder, err)
	}
	return file.Name(), nil
}

// stopAwaitingCalls closes the ports and removes the secrets as soon as no agent needs them, so that
// a killed launcher leaves none.
func (p *Pool) stopAwaitingCalls() {
	for _, listener := range p.starts.listeners {
		listener.Close()
	}
	for _, name := range p.starts.secretFiles {
		_ = os.Remove(name)
	}
	p.starts.listeners, p.starts.secretFiles = nil, nil
}
