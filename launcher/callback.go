package launcher

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"mpishim/job"
	"mpishim/launcher/agent"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/tree"
)

// complaintPoll is how often we read what a command has said while its agents are awaited.
const complaintPoll = 100 * time.Millisecond

// startByCommands has the scheduler start agents that call back.
func (j *Job) startByCommands(bootstrap job.Bootstrap, targets []link.Target) error {
	secret := link.NewSecret()
	reach := j.Request.Reach
	listener, err := link.Listen(secret, reach.Interface, reach.Address, reach.Ports)
	if err != nil {
		return err
	}
	j.cleanUps = append(j.cleanUps, listener.Close)
	j.reach.listeners = append(j.reach.listeners, listener)
	go listener.Serve(j.node.NewSwitchboard(targets).Accept)

	invocation := agent.Invocation{Call: listener.Addresses, Listen: len(targets) > j.Setup.Fanout, Interface: reach.Interface, Ports: reach.Ports}
	if bootstrap.SecretFolder != "" {
		if invocation.SecretFile, err = j.writeSecret(bootstrap.SecretFolder, secret); err != nil && bootstrap.Fallback != nil {
			j.Log.Note("falling back", "error", err)
			j.fallBack(bootstrap, targets)
			return nil
		} else if err != nil {
			return err
		}
	}
	byName, names := map[string]link.Target{}, make([]string, len(targets))
	for i, target := range targets {
		byName[target.Name], names[i] = target, target.Name
	}
	program := j.agentProgram()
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
	if err := reserveFiles(len(commands)*filesPerHelper+min(len(targets), j.Setup.Fanout), targets); err != nil {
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
		if err := j.runCommand(bootstrap, command.Command, covered); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) runCommand(bootstrap job.Bootstrap, command job.Command, targets []link.Target) error {
	helper, err := j.node.RunCommand(command, func(helper *process.Helper) {
		status, text := helper.Status().Shell(), tree.Describe(command.Argv[0], helper, "")
		j.inbox.Put(func() { j.commandReturned(bootstrap, targets, status, text) })
	}, j.stranded.Load)
	if err != nil {
		return err
	}
	if j.reach.complaints == nil {
		j.reach.complaints = map[int]func() string{}
	}
	for _, target := range targets {
		j.reach.complaints[target.Host] = helper.Complaint
	}
	if bootstrap.EndedOn != nil {
		j.after(complaintPoll, func() { j.watchCommand(bootstrap, helper, targets) })
	}
	return nil
}

// watchCommand looks out for agents that have ended, though their command runs on.
func (j *Job) watchCommand(bootstrap job.Bootstrap, helper *process.Helper, targets []link.Target) {
	if j.reach.settled() {
		return
	}
	watch := func() { j.watchCommand(bootstrap, helper, targets) }
	first := bootstrap.EndedOn(helper.Complaint())
	if len(first) == 0 {
		j.after(complaintPoll, watch)
		return
	}
	// Others may follow, and the command may return. Then one report covers them all.
	j.after(gatherTime, func() {
		said := helper.Complaint() // only its end is kept, which may no longer name the first
		ended := slices.Concat(first, bootstrap.EndedOn(said))
		text := tree.WithQuote("it ended at once; "+bootstrap.Name+" still runs", said) + "\n" + adviceFor(said, j.Self)
		failed := false
		for _, target := range targets {
			if j.hosts[target.Host].asked && slices.Contains(ended, target.Name) {
				j.failReach(target.Host, strings.TrimSpace(text))
				failed = true
			}
		}
		if failed {
			j.giveUpReach()
		} else {
			watch()
		}
	})
}

// commandReturned fails the hosts that have not greeted, whatever the command's status. For the
// others their link tells whether they live.
func (j *Job) commandReturned(bootstrap job.Bootstrap, targets []link.Target, status int, text string) {
	j.commandEnded(status, text, targets)
	// pbsdsh returns 0, and only prints its task's status.
	endedWith := func(wanted int) bool {
		return status == wanted || strings.Contains(text+"\n", fmt.Sprintf("exit status %d\n", wanted))
	}
	advice := adviceFor(text, j.Self)
	// Under PBS the status is all that we hear.
	if advice == "" && bootstrap.SecretFolder != "" && endedWith(agent.StatusOtherBuild) {
		advice = otherVersion(j.Self)
	}
	// The bootstrap's own advice is for a command that has started no task.
	if advice == "" && (bootstrap.EndedOn == nil || bootstrap.EndedOn(text) == nil) {
		advice = bootstrap.Advice
	}
	for _, target := range targets {
		switch {
		case !j.hosts[target.Host].asked:
		case endedWith(agent.StatusNoSecret) && bootstrap.Fallback != nil:
			j.fallBack(bootstrap, []link.Target{target})
		default:
			j.failReach(target.Host, strings.TrimSpace(text+"\n"+advice))
		}
	}
}

func (j *Job) fallBack(from job.Bootstrap, targets []link.Target) {
	for _, target := range targets {
		j.reach.fellBack = append(j.reach.fellBack, target.Name)
		delete(j.reach.complaints, target.Host)
	}
	j.startRemote(*from.Fallback, targets)
}

// writeSecret puts the secret into a file that only the user can read.
func (j *Job) writeSecret(folder string, secret link.Secret) (string, error) {
	file, err := os.CreateTemp(folder, ".mpishim-secret-")
	if err == nil {
		j.secretFiles = append(j.secretFiles, file.Name())
		_, err = file.WriteString(string(secret))
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return "", fmt.Errorf("cannot pass the job's secret through %s: %w", folder, err)
	}
	return file.Name(), nil
}

// stopListening closes the ports once no call is awaited.
func (j *Job) stopListening() {
	for _, listener := range j.reach.listeners {
		listener.Close()
	}
	j.reach.listeners = nil
}

// removeSecrets runs as soon as no agent needs them, so that a killed launcher leaves none.
func (j *Job) removeSecrets() {
	for _, name := range j.secretFiles {
		_ = os.Remove(name)
	}
	j.secretFiles = nil
}
