package launcher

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
	// gatherTime is how long other hosts get to fail too, so that one message can name them all.
	gatherTime = 300 * time.Millisecond
	// filesPerHelper counts our ends of the streams of an ssh or a scheduler's command.
	filesPerHelper = 3
	spareFiles     = 16
)

// reachState is the progress of reaching some hosts.
type reachState struct {
	// awaited counts the hosts that were asked and have neither greeted nor failed.
	awaited   int
	lastHeard time.Time
	faults    Faults
	// givenUp says that we no longer wait for the awaited hosts.
	givenUp bool
	// flat says that hosts cannot ssh to each other, so that the launcher starts them all.
	flat bool
	// direct holds the hosts whose ssh the launcher ran itself.
	direct map[int]bool
	// complaints gives what the scheduler's command for a host has said so far.
	complaints map[int]func() string
	fellBack   []string
	// prelude is the sh that runs before each agent. It is nil until the first is started.
	prelude *string
	// listeners take the calls of the awaited agents.
	listeners []*link.Listener
}

func (r *reachState) settled() bool { return r.awaited == 0 || r.givenUp }

// Reach starts an agent on each of the hosts. It returns every host's greeting, or nil for those not reached.
// After Ctrl-Z it returns only once the job is resumed, so that no rank starts in between.
func (j *Job) Reach(hosts []int) ([]*link.Greeting, error) {
	j.startAgents(hosts)
	j.until(func() bool { return j.reach.settled() && !j.suspended || j.ending.stopping })
	if j.ending.stopping {
		return nil, &Ended{j.outcome}
	}
	if err := j.reach.faults.Err(); err != nil {
		return nil, err
	}
	return j.greetings(), nil
}

// Ended is the error of a job that a signal or its time limit ended before any rank had started.
type Ended struct{ Outcome job.Outcome }

func (*Ended) Error() string { return "the job was ended before it started" }

func (j *Job) greetings() []*link.Greeting {
	greetings := make([]*link.Greeting, len(j.hosts))
	for host, state := range j.hosts {
		greetings[host] = state.greeting
	}
	return greetings
}

func (j *Job) startAgents(hosts []int) {
	var remote []link.Target
	inProcess := j.Bootstrap.Shell == nil && j.Bootstrap.Commands == nil
	for _, host := range hosts {
		j.hosts[host].asked = true
		j.reach.awaited++
		if named := j.Hosts[host]; inProcess || named.Local && !j.Bootstrap.IncludesLocal {
			local := agent.Start(j.Tools, host, j.Setup, j.Local, j.fromHost)
			j.node.Attach(host, local.Deliver)
			j.hosts[host].inProcess = true
			j.local = append(j.local, local)
		} else {
			remote = append(remote, link.Target{Host: host, Name: named.Name, User: named.User})
		}
	}
	j.reach.lastHeard = time.Now()
	j.watchReach()
	if len(remote) > 0 {
		j.startRemote(j.Bootstrap, remote)
	}
}

func (j *Job) startRemote(bootstrap job.Bootstrap, targets []link.Target) {
	if j.reach.prelude == nil {
		j.reach.prelude = new(j.passOpenFileLimit())
	}
	start := j.startByShell
	if bootstrap.Commands != nil {
		start = j.startByCommands
	}
	if err := start(bootstrap, targets); err != nil {
		j.reach.faults.Add("", job.StatusOf(err), err.Error())
		j.giveUpReach()
	}
}

func (j *Job) startByShell(bootstrap job.Bootstrap, targets []link.Target) error {
	if err := reserveFiles(min(len(targets), j.Setup.Fanout)*filesPerHelper, targets); err != nil {
		return err
	}
	branch := link.Branch{Shell: bootstrap.Shell, Targets: targets, Self: j.Self}
	var err error
	if branch.Line, err = tree.ShellLine(slices.Concat(bootstrap.Wrap, j.agentProgram(), agent.Invocation{}.Args())); err != nil {
		return err
	}
	if !j.MustBeInstalled {
		if branch.CopyLine, err = tree.ShellLine(slices.Concat(bootstrap.Wrap, j.copyCommand())); err != nil {
			return err
		}
	}
	j.branch(branch)
	return nil
}

func reserveFiles(count int, targets []link.Target) error {
	if err := process.ReserveFiles(count + spareFiles); err != nil {
		return fmt.Errorf("to reach %d hosts, %w", len(targets), err)
	}
	return nil
}

func (j *Job) branch(branch link.Branch) {
	width := len(branch.Targets)
	if !j.reach.flat {
		width = min(width, j.Setup.Fanout)
	}
	if j.reach.direct == nil {
		j.reach.direct = map[int]bool{}
	}
	for _, host := range j.node.Branch(branch, width) {
		j.reach.direct[host] = true
	}
}

func (j *Job) greeted(host int, greeting link.Greeting) {
	j.hosts[host].greeting = &greeting
	j.heardOf(host)
	if fault := greeting.Fault; fault.Status != 0 {
		j.reach.faults.Add(j.Hosts[host].Name, fault.Status, fault.Text)
	}
	for _, world := range j.worlds {
		j.send(host, world.start)
	}
	if j.ending.sent {
		j.send(host, link.End(true))
	}
	j.advanceSpawns()
}

func (j *Job) heardOf(host int) {
	if j.hosts[host].asked {
		j.hosts[host].asked = false
		j.reach.awaited--
		j.reach.lastHeard = time.Now()
	}
	if j.reach.awaited == 0 {
		j.stopListening()
	}
}

func (j *Job) unreached(host int, failure link.Unreached) {
	if !j.reach.direct[host] {
		j.reach.flat = j.reach.flat || !failure.Foreign
		j.reach.lastHeard = time.Now()
		j.branch(failure.Branch)
		return
	}
	if failure.Foreign {
		j.failReach(host, failure.Text)
		return
	}
	login := strings.TrimPrefix(j.Hosts[host].User+"@"+j.Hosts[host].Name, "@")
	j.failReach(host, failure.Text+"\n"+cmp.Or(adviceFor(failure.Text, j.Self), fmt.Sprintf(
		"check the name, and that \"%s %s true\" works without a prompt", failure.Branch.Shell[0], login)))
}

// failReach gives up on one host, and soon after on the rest.
func (j *Job) failReach(host int, text string) {
	if len(j.reach.faults) == 0 {
		j.after(gatherTime, j.giveUpReach)
	}
	j.reach.faults.Add(j.Hosts[host].Name, job.StatusLaunch, "cannot start an agent: "+text)
	j.heardOf(host)
	j.advanceSpawns()
}

func (j *Job) giveUpReach() {
	j.reach.givenUp = true
	j.advanceSpawns()
}

// watchReach fails the hosts that are still awaited when none has been heard of for too long.
func (j *Job) watchReach() {
	limit := j.Setup.Timing.Connect
	if j.Bootstrap.Commands == nil || j.reach.fellBack != nil {
		limit += limit / 2 // each ssh has a limit of its own, which gives the better message
	}
	if j.reach.settled() {
		return
	}
	if left := limit - time.Since(j.reach.lastHeard); left > 0 {
		j.after(left, j.watchReach)
		return
	}
	for host, state := range j.hosts {
		if !state.asked {
			continue
		}
		text := fmt.Sprintf("it did not call back within %s", j.Setup.Timing.Connect)
		if complaint := j.reach.complaints[host]; complaint != nil {
			text = tree.WithQuote(text+"; "+j.Bootstrap.Name+" still runs", complaint())
		}
		j.reach.faults.Add(j.Hosts[host].Name, job.StatusLaunch, "cannot start an agent: "+text+
			"\ncheck the host and its way back to this one (-iface), or raise --shim-connect-timeout")
	}
	j.giveUpReach()
}
