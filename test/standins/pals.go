package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
)

func palstat(site, []string) int { return 0 }

// palsMpiexec gives each launch a VNI of its own, and one on a single host none unless asked. It binds
// nothing and serves no PMI, but tells the ranks which was chosen.
func palsMpiexec(_ site, args []string) int {
	fromEnv := func(name string) int { number, _ := strconv.Atoi(os.Getenv(name)); return number }
	flags := flag.NewFlagSet("mpiexec", flag.ExitOnError)
	count := flags.Int("n", max(1, fromEnv("PALS_NRANKS")), "ranks")
	perHost := flags.Int("ppn", fromEnv("PALS_PPN"), "ranks on each host")
	list := flags.String("hosts", "", "hosts, apart by commas")
	file := flags.String("hostfile", cmp.Or(os.Getenv("PALS_HOSTFILE"), os.Getenv("PBS_NODEFILE")), "a host on each line")
	pmi := flags.String("pmi", cmp.Or(os.Getenv("PALS_PMI"), "cray"), "cray, pmix or none")
	runOn := flags.Bool("no-abort-on-failure", false, "keep the other ranks")
	singleVNI := flags.Bool("single-node-vni", false, "a VNI for one host too")
	flags.String("cpu-bind", "", "accepted")
	flags.Bool("no-transfer", false, "accepted")
	check(flags.Parse(args))
	lines := readLines(*file)
	if *list != "" {
		lines = strings.Split(*list, ",")
	}
	hosts := job.Allocation{Shares: job.SharesOf(lines)}.Hosts()
	if *perHost > 0 {
		lines = nil
		for _, host := range hosts {
			lines = append(lines, slices.Repeat([]string{host}, *perHost)...)
		}
	}
	if *count > len(lines) {
		return fail(127, "Cannot place all ranks on node list")
	}
	env := job.Env(os.Environ()).Without(job.Names{"SLINGSHOT_*"}).With("PALS_APID="+strconv.Itoa(os.Getpid()), "STANDIN_PMI="+*pmi)
	if len(hosts) > 1 || *singleVNI {
		env = env.With("SLINGSHOT_VNIS=" + strconv.Itoa(os.Getpid()))
	}
	sizes, placed := job.SlotsByHost(job.SharesOf(lines[:*count])), map[string]int{}
	var ranks []*exec.Cmd
	for number, host := range lines[:*count] {
		if !slices.Contains(readLines(os.Getenv("PBS_NODEFILE")), host) {
			return fail(127, "launch failed on %s: not a node of the job", host)
		}
		rank := onHost(host, flags.Args()...)
		rank.Env = env.With(strings.Fields(fmt.Sprintf("PALS_RANKID=%d PALS_NODEID=%d PALS_LOCAL_RANKID=%d PALS_LOCAL_SIZE=%d",
			number, slices.Index(hosts, host), placed[host], sizes[host]))...)
		ranks = append(ranks, rank)
		placed[host]++
	}
	ranks[0].Stdin = os.Stdin
	return runAll(ranks, !*runOn)
}
