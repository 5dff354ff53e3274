package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"

	"mpishim/internal/hostlist"
	"mpishim/internal/intset"
	"mpishim/job"
)

// flux answers for an instance whose brokers run on STANDIN_BROKERS, a host list, with two cores each.
// FLUX_URI ends in "local-" and the rank of the caller's broker.
func flux(_ site, args []string) int {
	hosts, err := hostlist.Expand(os.Getenv("STANDIN_BROKERS"))
	check(err)
	folder, socket := path.Split(os.Getenv("FLUX_URI"))
	rank, connected := strings.CutPrefix(socket, "local-")
	switch words := strings.Join(args, " "); {
	case !connected:
		return fail(1, "flux: ERROR: Unable to connect to Flux")
	case words == "getattr rank":
		fmt.Println(rank)
	case words == "getattr security.owner":
		fmt.Println(cmp.Or(os.Getenv("STANDIN_OWNER"), strconv.Itoa(os.Getuid())))
	case words == "resource R":
		fmt.Printf(`{"version":1,"execution":{"R_lite":[{"rank":"0-%d","children":{"core":"0-1"}}],"nodelist":[%q]}}`+"\n", len(hosts)-1, hostlist.Fold(hosts))
	case len(args) > 0 && args[0] == "exec":
		return fluxExec(hosts, folder, args[1:])
	default:
		return fail(1, "flux: the stand-in lacks %q", words)
	}
	return 0
}

func fluxExec(hosts []string, folder string, args []string) int {
	flags := flag.NewFlagSet("flux exec", flag.ExitOnError)
	flags.Bool("n", false, "accepted; nothing gets input")
	list := flags.String("r", "", "the brokers' ranks")
	check(flags.Parse(args))
	ranks, err := intset.Parse(*list)
	check(err)
	var tasks []*exec.Cmd
	for _, rank := range ranks {
		if rank >= len(hosts) {
			return fail(1, "flux-exec: Invalid rank(s) specified: %d", rank)
		}
		task := onHost(hosts[rank], flags.Args()...)
		task.Env = job.Env(os.Environ()).With("FLUX_URI=" + folder + "local-" + strconv.Itoa(rank))
		tasks = append(tasks, task)
	}
	return runAll(tasks, false)
}
