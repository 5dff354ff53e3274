package schedulers

import (
	"path"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

// sshOptions keep ssh from asking anything, from waiting long for a dead host, and from obeying what
// a user's configuration asks for interactive logins. They leave the host-key policy alone.
var sshOptions = []string{
	"-x", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "ClearAllForwardings=yes",
	"-o", "PermitLocalCommand=no",
	// An sshd that does not answer may only be suspended with its job. The probes let the kernel tell.
	"-o", "ServerAliveInterval=30", "-o", "ServerAliveCountMax=1000000",
}

// BootstrapWords lists our words and the vendors' for the schedulers' ways to start agents.
func BootstrapWords() []string {
	var words []string
	for _, traits := range traitsOf() {
		words = append(words, traits.Bootstraps...)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// IsPreset reports whether a scheduler puts word into the vendors' variables of every job.
func IsPreset(word string) bool {
	return first(func(traits scheduler.Traits) bool { return slices.Contains(traits.Presets, word) }) != none{}
}

// IsShell reports whether command begins with one of a scheduler's own that sites pass off as an rsh.
func IsShell(command []string) bool {
	return isProgram(command) && slices.Contains(ownerOfProgram(command).Traits().Shells, path.Base(command[0]))
}

func isProgram(command []string) bool { return ownerOfProgram(command) != none{} }

func ownerOfProgram(command []string) scheduler.Interface {
	return first(func(traits scheduler.Traits) bool {
		return len(command) > 0 && slices.Contains(traits.Programs, path.Base(command[0]))
	})
}

func ownerOfWord(word string) scheduler.Interface {
	return first(func(traits scheduler.Traits) bool { return slices.Contains(traits.Bootstraps, word) })
}

// StartsAgents reports whether we are in a job of a scheduler that has its own way to start agents.
func StartsAgents(sys machine.System) bool {
	return anyPresent(sys, func(traits scheduler.Traits) bool { return len(traits.Bootstraps) > 0 })
}

// Bootstrap chooses how agents are started. choice is the setting "bootstrap" or a vendor's word for
// it; "" takes the program in reach, else the scheduler's own way, else ssh.
func Bootstrap(sys machine.System, alloc job.Allocation, choice string, reach job.Reach) (job.Bootstrap, error) {
	word, own := strings.ToLower(choice), Named(alloc.Scheduler)
	switch automatic := word == "" || word == "auto"; {
	case word == "local" || word == "fork":
		return job.Bootstrap{Name: "local"}, nil
	case alloc.Unnamed, automatic && (len(reach.Exec) == 0 || own.Traits().OnlyTasks):
		return own.Bootstrap(sys, scheduler.Choice{Allocation: alloc, Reach: reach, SSH: remoteShell(sys, own, "ssh", reach)}), nil
	case automatic && isProgram(reach.Exec):
		word = path.Base(reach.Exec[0])
	case automatic:
		word = "ssh"
	}
	if word == "ssh" || word == "rsh" {
		return remoteShell(sys, own, word, reach), nil
	}
	owner := ownerOfWord(word)
	if owner == (none{}) {
		return job.Bootstrap{}, unknownChoice("bootstrap", choice, append([]string{"local", "ssh", "rsh"}, BootstrapWords()...))
	}
	if len(reach.Exec) > 0 && (slices.Contains([]string{"ssh", "rsh"}, path.Base(reach.Exec[0])) ||
		isProgram(reach.Exec) && ownerOfProgram(reach.Exec) != owner) {
		reach = job.Reach{} // the program and its options were meant for another bootstrap
	}
	return owner.Bootstrap(sys, scheduler.Choice{Allocation: alloc, Word: word, Reach: reach, SSH: remoteShell(sys, own, "ssh", job.Reach{})}), nil
}

func remoteShell(sys machine.System, own scheduler.Interface, name string, reach job.Reach) job.Bootstrap {
	if isProgram(reach.Exec) {
		reach = job.Reach{}
	}
	shell := []string{name}
	if len(reach.Exec) > 0 {
		shell = reach.Exec
	}
	login := own.Login(sys, job.Bootstrap{Name: name, Shell: slices.Concat(shell, reach.Args)})
	if path.Base(login.Shell[0]) == "ssh" {
		// Of two values for an option ssh takes the first, so the user's come before ours.
		login.Shell = slices.Concat(login.Shell, sshOptions)
	}
	return login
}
