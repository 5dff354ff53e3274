package wrapper

import (
	"path"
	"slices"
	"strings"

	"mpishim/job"
	"mpishim/mpi"
)

// A containment is how far Apptainer or Singularity shuts a rank in.
type containment int

const (
	open     containment = iota
	cleaned              // it loses the host's variables
	isolated             // and has a /dev/shm, process ids and System V IPC of its own
)

func isContainer(word string) bool {
	name := path.Base(word)
	return name == "apptainer" || name == "singularity" || strings.HasSuffix(name, ".sif") || strings.HasSuffix(name, ".simg")
}

// containmentOf reads the options that follow a container's command, and the variables that stand for them.
func containmentOf(env job.Env, words []string) containment {
	command := slices.IndexFunc(words, isContainer)
	if command < 0 {
		return open
	}
	asks := func(letter string, options ...string) bool {
		return slices.ContainsFunc(words[command:], func(word string) bool {
			letters, isOption := strings.CutPrefix(word, "-")
			long, isLong := strings.CutPrefix(letters, "-")
			return isLong && slices.Contains(options, long) || isOption && !isLong && strings.Contains(letters, letter)
		}) || slices.ContainsFunc(options, func(option string) bool {
			set, name := env.With(words[:command]...), strings.ToUpper(option)
			return !slices.Contains([]string{"", "0", "false"}, set.Get("APPTAINER_"+name)+set.Get("SINGULARITY_"+name))
		})
	}
	switch {
	case asks("C", "containall", "compat"):
		return isolated
	case asks("e", "cleanenv"):
		return cleaned
	}
	return open
}

// intoContainer spells variables so that they reach the container, also from inside a script. Those
// that the user sets on the way are left out, since ours would beat them.
func (c Command) intoContainer(env, needed job.Env) (prefixed job.Env) {
	if c.container == isolated {
		needed = needed.With(mpi.WithoutSharedMemory()...)
	}
	typed := strings.Join(slices.Concat(c.argv, c.script), " ")
	for _, entry := range needed {
		name, _, _ := strings.Cut(entry, "=")
		if !strings.Contains(typed, name+"=") && !env.Has("APPTAINERENV_"+name) && !env.Has("SINGULARITYENV_"+name) {
			prefixed = append(prefixed, "APPTAINERENV_"+entry, "SINGULARITYENV_"+entry)
		}
	}
	return prefixed
}
