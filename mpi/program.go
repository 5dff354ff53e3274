package mpi

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
)

// maxWords bounds the search for a program among a wrapper's arguments.
const maxWords = 32

// wrappers run the program that they are given, once. Of any other command we cannot be sure.
var wrappers = []string{
	"env", "nice", "nohup", "time", "timeout", "stdbuf", "setarch", "numactl", "taskset", "hwloc-bind",
	"valgrind", "strace", "ltrace", "perf", "nsys", "ncu", "rocprof", "hpcrun", "tau_exec",
}

// Of tells what each program's ranks will load: what it links, or else what a program among its
// arguments links, or else the loaded module's MPI. A flavor in setting overrules the name and
// version that are found. self is our executable. An application file may name one program thousands
// of times, and it is read once.
func Of(sys machine.System, programs []job.ProbeProgram, setting job.Flavor, self string) []job.Linkage {
	type start struct {
		path, dir, argv string
		// Programs with the same variables share one list of them.
		env *string
	}
	known := map[start]job.Linkage{}
	var all []job.Linkage
	for _, program := range programs {
		anyArguments := start{path: program.Path, dir: program.Dir}
		if len(program.Env) > 0 {
			anyArguments.env = &program.Env[0]
		}
		exact := anyArguments
		exact.argv = strings.Join(program.Argv, "\x00") + "\x00"
		linkage, found := known[anyArguments]
		if !found {
			linkage, found = known[exact]
		}
		if !found {
			var byArguments bool
			if linkage, byArguments = of(sys, program, setting, self); byArguments {
				known[exact] = linkage
			} else {
				known[anyArguments] = linkage
			}
		}
		all = append(all, linkage)
	}
	return all
}

// of also reports whether the answer may depend on the program's arguments.
func of(sys machine.System, program job.ProbeProgram, setting job.Flavor, self string) (job.Linkage, bool) {
	sys.Env, sys.Dir = program.Env, cmp.Or(program.Dir, sys.Dir)
	own, indirect := job.Linkage{Flavor: job.Flavor{Name: job.FlavorUnknown}}, false
	if program.Path != "" {
		own, indirect = inspect(sys, program.Path)
	}
	linkage := own
	if indirect && !own.SchedulerPMI && !own.LoadsPMI2 {
		var found bool
		if linkage, found = amongArguments(sys, program); !found {
			linkage = Module(sys, self)
			linkage.Machine, linkage.Missing = own.Machine, own.Missing
		}
		linkage.PMIPort = !linkage.Flavor.Linked && prefersPort(sys, program, linkage)
	}
	if setting.Name == "" {
		return linkage, indirect
	}
	linkage = overrule(sys, linkage, setting, self)
	linkage.Named = true
	return linkage, indirect
}

func amongArguments(sys machine.System, program job.ProbeProgram) (job.Linkage, bool) {
	var words []string
	var assigned job.Env
	for _, argument := range program.Argv[min(1, len(program.Argv)):] {
		// A shell's -c has a whole command in one argument.
		if words = append(words, argument); strings.ContainsAny(argument, " \t\n") {
			words = append(words, splitAt(argument, " \t\n;&|()'\"")...)
		}
		if len(words) >= maxWords {
			break
		}
	}
	for _, word := range words[:min(maxWords, len(words))] {
		if strings.HasPrefix(word, "-") {
			continue
		}
		if name, _, assigns := strings.Cut(word, "="); assigns && !strings.Contains(name, "/") {
			if !strings.ContainsAny(word, "$ ") {
				sys.Env, assigned = sys.Env.With(word), append(assigned, word)
			}
			continue
		}
		file, err := sys.LookPath(word)
		if err != nil {
			continue
		}
		if linkage := Inspect(sys, file); linkage.Flavor.Linked {
			linkage.WrapperEnv = assigned
			if !slices.Contains(wrappers, path.Base(program.Path)) {
				// A script may set up another environment first, or never run the program.
				linkage.Flavor.Linked, linkage.Missing, linkage.MissingSymbols = false, nil, nil
			}
			return linkage, linkage.Flavor.Linked || linkage.Flavor.Name != job.FlavorUnknown
		}
	}
	return job.Linkage{}, false
}

// overrule puts the user's word in place of what was found. What was found stays only if it is
// the program's own, or a module that fits the word.
func overrule(sys machine.System, found job.Linkage, setting job.Flavor, self string) job.Linkage {
	fits := found.Flavor.Name == setting.Name && (setting.Version == "" || strings.HasPrefix(found.Flavor.Version+".", setting.Version+"."))
	if found.Flavor.Linked && found.Flavor.Name == job.FlavorUnknown {
		found.Flavor.Name = setting.Name
	}
	if fits {
		return found
	}
	if found.Flavor.Linked && found.Flavor.Name == setting.Name {
		found.Flavor.Version = setting.Version
		return found
	}
	linkage := job.Linkage{Flavor: setting, Machine: found.Machine, Missing: found.Missing, PMIPort: found.PMIPort}
	if setting.Name != job.FlavorUnknown {
		linkage.Flavor.Linked = found.Flavor.Linked
		linkage.UCX, linkage.Libfabric = systemLibraries(sys, self)
	}
	return linkage
}

// systemLibraries returns the UCX and libfabric that a program with no search path of its own finds.
func systemLibraries(sys machine.System, self string) (ucx, libfabric job.Library) {
	l := newLoader(sys, self)
	if l == nil {
		return ucx, libfabric
	}
	defer l.close()
	find := func(name string) job.Library {
		if o := l.load(name, l.root); o != nil {
			return job.Library{Path: tidy(sys, o.path), Version: o.release()}
		}
		return job.Library{}
	}
	return find("libucp.so.0"), find("libfabric.so.1")
}
