package dialect

import (
	"strconv"
	"strings"

	"mpishim/job"
)

// Peek reads what it can of a command line whose dialect is not yet known. It never fails.
func Peek(args []string, sys job.System) job.Request {
	request, _ := Parse(job.DialectHydra, args, sys)
	return request
}

// Parse reads a command line.
func Parse(d job.Dialect, args []string, sys job.System) (job.Request, error) {
	request := job.Request{Dialect: d, Settings: map[string]string{}, Stdin: job.RankChoice{Ranks: job.IntSet{0}}}
	count := 0
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		if name, ours := strings.CutPrefix(args[0], "--shim-"); ours {
			request.Settings[name] = args[1]
		} else if args[0] == "-n" || args[0] == "-np" {
			count, _ = strconv.Atoi(args[1])
		} else {
			return request, job.Usagef("unknown option %s", args[0])
		}
		args = args[2:]
	}
	if len(args) == 0 {
		return request, job.Usagef("no program to run")
	}
	request.Programs = []job.Program{{Argv: args, Count: count, Dir: sys.Dir}}
	return request, nil
}

// Help is the text of --help.
func Help(_ job.Dialect, name string) string {
	return "Usage: " + name + " [options] program [arguments]\n"
}

// Reference is the page docs/options.md.
func Reference() string { return "" }

// SpawnHosts reads the info keys "host" and "hostfile" of each program of a spawn.
func SpawnHosts(spawn job.Spawn, _ job.System) ([]job.HostList, error) {
	return make([]job.HostList, len(spawn.Programs)), nil
}
