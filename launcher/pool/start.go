package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mpishim/job"
	"mpishim/launcher/agent"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/tree"
)

const (
	// filesPerHelper counts our ends of the streams of an ssh or a scheduler's command.
	filesPerHelper = 3
	spareFiles     = 16
	retryPause     = time.Second
)

// startState is the progress of starting agents.
type startState struct {
	// awaited counts the hosts in that state, and failed says that some agent did not start.
	awaited int
	failed  bool
	// flat says that hosts cannot ssh to each other, so that the launcher starts them all.
	flat     bool
	fellBack []string
	// began is when agents were last asked for.
	began      time.Time
	toldOfWait bool
	// prelude is the sh that runs before each agent. It is nil until the first is started.
	prelude *string
	// listeners take the calls of the awaited agents, and secretFiles hold the secret for them.
	listeners   []*link.Listener
	secretFiles []string
}

func (p *Pool) startAgents(hosts []int) {
	p.starts.began = time.Now()
	var remote []link.Target
	inProcess := p.Bootstrap.Shell == nil && p.Bootstrap.Commands == nil
	for _, host := range hosts {
		p.hosts[host].started, p.hosts[host].awaited = true, true
		p.starts.awaited++
		if named := p.Hosts[host]; inProcess || named.Local && !p.Bootstrap.IncludesLocal {
			local := agent.InProcess(p.Tools, host, p.Setup, p.fromHost)
			p.hosts[host].inProcess, p.local = true, append(p.local, local)
			if p.node.Attach(host, local.Deliver); p.Bootstrap.SignalRelay != nil {
				p.after(relayDelay, func() { p.startRelay(local) })
			}
		} else {
			remote = append(remote, link.Target{Host: host, Name: named.Name, User: named.User, Port: named.Port})
		}
	}
	if len(remote) > 0 {
		p.startRemote(p.Bootstrap, remote)
	}
}

func (p *Pool) startRemote(bootstrap job.Bootstrap, targets []link.Target) {
	if p.starts.prelude == nil {
		p.starts.prelude = new(p.passOpenFileLimit())
	}
	start := p.startByShell
	if bootstrap.Commands != nil {
		start = p.startByCommands
	}
	if err := start(bootstrap, targets); err != nil {
		p.failAll(targets, err)
	}
}

func (p *Pool) startByShell(bootstrap job.Bootstrap, targets []link.Target) error {
	if err := reserveFiles(min(len(targets), p.Setup.Fanout)*filesPerHelper, targets); err != nil {
		return err
	}
	branch := link.Branch{Shell: bootstrap.Shell, Targets: targets, Self: p.Self}
	var err error
	if branch.Line, err = tree.ShellLine(slices.Concat(bootstrap.Wrap, p.agentProgram(), agent.Invocation{}.Args())); err != nil {
		return err
	}
	listening := agent.Invocation{Answer: true, Interface: p.Network.Interface, Ports: p.Network.Ports}
	if branch.ListenLine, err = tree.ShellLine(slices.Concat(bootstrap.Wrap, p.agentProgram(), listening.Args())); err != nil {
		return err
	}
	if !p.MustBeInstalled {
		if branch.CopyLine, err = tree.ShellLine(slices.Concat(bootstrap.Wrap, p.copyCommand())); err != nil {
			return err
		}
	}
	p.branch(branch)
	return nil
}

func reserveFiles(count int, targets []link.Target) error {
	if err := process.ReserveFiles(count + spareFiles); err != nil {
		return fmt.Errorf("to reach %d hosts, %w", len(targets), err)
	}
	return nil
}

func (p *Pool) branch(branch link.Branch) {
	width := len(branch.Targets)
	if !p.starts.flat {
		width = min(width, p.Setup.Fanout)
	}
	for _, host := range p.node.Branch(branch, width) {
		p.hosts[host].direct = true
	}
}

func (p *Pool) heardOf(host int) {
	if !p.hosts[host].awaited {
		return
	}
	p.hosts[host].awaited = false
	if p.starts.awaited--; p.starts.awaited == 0 {
		p.stopAwaitingCalls()
	}
}

func (p *Pool) unreached(host int, failure link.Unreached) {
	starting := slices.ContainsFunc(p.Bootstrap.NotYet, func(sign string) bool { return strings.Contains(failure.Text, sign) })
	switch {
	case starting && time.Since(p.starts.began) < p.Setup.Connect:
		if !p.starts.toldOfWait {
			p.starts.toldOfWait = true
			p.deliver(link.Message{Host: host, Body: NotUp{p.Setup.Connect}})
		}
		p.after(retryPause, func() { p.branch(failure.Branch) })
		return
	case !p.hosts[host].direct:
		p.starts.flat = p.starts.flat || !failure.Foreign
		for _, r := range p.waitingFor(host) {
			p.restartTimer(r)
		}
		p.branch(failure.Branch)
		return
	case failure.Foreign:
		p.fail(host, failure.Text)
	default:
		login := strings.TrimPrefix(p.Hosts[host].User+"@"+p.Hosts[host].Name, "@")
		p.fail(host, failure.Text+"\n"+cmp.Or(adviceFor(failure.Text, p.Self), fmt.Sprintf(
			"check the name, and that \"%s %s true\" works without a prompt", failure.Branch.Shell[0], login)))
	}
	// Nothing is wrong with the hosts that it was to start, and another job may want them.
	for _, below := range failure.Branch.Targets[1:] {
		p.hosts[below.Host].started = false
		p.heardOf(below.Host)
	}
}

func (p *Pool) describeLate(host int) string {
	text := fmt.Sprintf("it did not call back within %s", p.Setup.Connect)
	if complaint := p.hosts[host].complaint; complaint != nil {
		text = tree.WithQuote(text+"; "+p.Bootstrap.Name+" still runs", complaint())
	}
	return text + "\ncheck the host and its way back to this one (-iface), or raise --shim-connect-timeout"
}

// FellBack names the hosts that were reached by the bootstrap's Fallback.
func (p *Pool) FellBack() (from, to string, hosts []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.starts.fellBack) == 0 {
		return "", "", nil
	}
	return p.Bootstrap.Name, p.Bootstrap.Fallback.Name, slices.Clone(p.starts.fellBack)
}
