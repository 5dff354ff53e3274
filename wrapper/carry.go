package wrapper

import (
	"path"
	"slices"
	"strings"

	"mpishim/job"
	"mpishim/mpi"
)

// ownVariables are what we tell a rank, beside what its library needs.
var ownVariables = job.Names{"MPISHIM_RANK", "MPISHIM_SIZE", "MPISHIM_LOCAL_*", "MPISHIM_JOB_MARK", job.BindingVariable, "CUDA_DEVICE_ORDER"}

// A clearing is a wrapper on the command line that empties the environment.
type clearing struct {
	// at is where in the command line its settings go, and spell words one of them.
	at    int
	spell func(entry string) []string
	// unset lists what the user has removed by name.
	unset job.Names
}

// clearingAt reads the wrapper that begins at a word, if that is one.
func clearingAt(argv []string, at int) (found clearing, clears bool) {
	switch path.Base(argv[at]) {
	case "env":
		return readEnv(argv, at+1)
	case "bwrap":
		option := slices.Index(argv[at:], "--clearenv")
		return clearing{at: at + option + 1, spell: func(entry string) []string {
			return append([]string{"--setenv"}, strings.SplitN(entry, "=", 2)...)
		}}, option >= 0
	}
	return clearing{}, false
}

// readEnv reads the options of env(1). Our settings follow them and precede the user's, which then win.
func readEnv(argv []string, at int) (found clearing, clears bool) {
	found.spell = func(entry string) []string { return []string{entry} }
	for ; at < len(argv) && strings.HasPrefix(argv[at], "-"); at++ {
		letters, value := shortForm(argv[at])
		clears = clears || strings.Contains(letters, "i")
		if argv[at] == "-" || argv[at] == "--" && (at+1 == len(argv) || argv[at+1] != "-") {
			at++
			break
		}
		if strings.ContainsAny(letters, "uCaS") && value == "" && at+1 < len(argv) {
			at++
			value = argv[at]
		}
		switch {
		case strings.HasSuffix(letters, "u"):
			found.unset = append(found.unset, value)
		case strings.HasSuffix(letters, "S"):
			return found, false // the rest is one word, in a syntax of env's own
		}
	}
	found.at = at
	return found, clears
}

// shortForm gives the letters of one of env's options, and the value that is attached to the last.
func shortForm(option string) (letters, value string) {
	if option == "-" {
		return "i", ""
	}
	if long, isLong := strings.CutPrefix(option, "--"); isLong {
		long, value, _ = strings.Cut(long, "=")
		for name, letter := range map[string]string{"ignore-environment": "i", "unset": "u", "chdir": "C", "argv0": "a", "split-string": "S"} {
			if long != "" && strings.HasPrefix(name, long) {
				return letter, value
			}
		}
		return "", ""
	}
	if last := strings.IndexAny(option, "uCaS"); last >= 0 {
		return option[1 : last+1], option[last+1:]
	}
	return option[1:], ""
}

// Carry returns a rank's command line and environment, changed so that what it needs of env reaches the
// program. planned holds what the command line and the rules have set: of that, an MPI's tuning is needed,
// since ranks must agree on it. So is what matches also. The rest is cleared as the user asked.
func (c Command) Carry(env, planned job.Env, also job.Names) ([]string, job.Env) {
	if len(c.clearings) == 0 && c.container == open {
		return c.argv, env
	}
	needed := env.Only(slices.Concat(ownVariables, mpi.Carried(), job.DeviceVariables(), also, planned.Only(mpi.Tuning()).Names())).Without(mpi.Installed())
	if c.container != open {
		prefixed := c.intoContainer(env, needed)
		env, needed = slices.Concat(env, prefixed), slices.Concat(needed, prefixed)
	}
	if env.Has("OMPI_COMM_WORLD_RANK") {
		needed = slices.Concat(needed, env.Only(job.Names{"HOME"})) // Open MPI 5 does not start without it
	}
	argv := slices.Clone(c.argv)
	for _, wrapper := range slices.Backward(c.clearings) {
		var words []string
		for _, entry := range needed.Without(wrapper.unset) {
			words = append(words, wrapper.spell(entry)...)
		}
		argv = slices.Insert(argv, wrapper.at, words...)
	}
	return argv, env
}
