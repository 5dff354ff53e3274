package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"mpishim/internal/intset"
	"mpishim/job"
)

const applicationID = "604112"

// A reservation is read from STANDIN_NODES, such as "2-4", and STANDIN_WIDTH, the CPUs of each node.
// Node K is the test cluster's host nK.
type reservation struct {
	nodes intset.Set
	width int
}

func readReservation() reservation {
	nodes, err := intset.Parse(os.Getenv("STANDIN_NODES"))
	check(err)
	width, err := strconv.Atoi(os.Getenv("STANDIN_WIDTH"))
	check(err)
	return reservation{nodes, width}
}

func apstat(_ site, _ []string) int {
	held := readReservation()
	batch, _, _ := strings.Cut(os.Getenv("PBS_JOBID"), ".")
	fmt.Println("  ResId   ApId From        Arch  PEs N d Memory State")
	fmt.Printf("   2070 604100 batch:1       XT  512 - -   2000 conf\n")
	fmt.Printf("   2071 604111 batch:%s      XT  %d - -   2000 conf\n", batch, len(held.nodes)*held.width)
	return 0
}

// A part is one program of an aprun command.
type part struct {
	count, perNode, depth int
	nodes                 string
	argv                  []string
}

type application struct {
	parts        []part
	env          job.Env
	quiet, whole bool
}

func parseAprun(args []string) (application, error) {
	var app application
	for len(args) > 0 {
		var p part
		flags := flag.NewFlagSet("aprun", flag.ExitOnError)
		if len(app.parts) == 0 {
			flags.BoolVar(&app.quiet, "q", false, "quiet")
			flags.BoolVar(&app.whole, "B", false, "take the job's shape")
			flags.Bool("b", false, "do not copy the program")
			flags.Func("e", "NAME=VALUE", func(entry string) error {
				if app.env = append(app.env, entry); !strings.Contains(entry, "=") {
					return errors.New("needs NAME=VALUE")
				}
				return nil
			})
		}
		flags.IntVar(&p.count, "n", 0, "PEs")
		flags.IntVar(&p.perNode, "N", 0, "PEs on each node")
		flags.IntVar(&p.depth, "d", 0, "CPUs of each PE")
		flags.StringVar(&p.nodes, "L", "", "node numbers")
		for _, name := range []string{"cc", "j", "S"} {
			flags.String(name, "", "accepted; the stand-in binds nothing")
		}
		end := slices.Index(append(slices.Clone(args), ":"), ":")
		check(flags.Parse(args[:end]))
		if p.argv, args = flags.Args(), args[min(end+1, len(args)):]; len(p.argv) == 0 {
			return app, errors.New("aprun: no program given")
		}
		if app.whole && p.count+p.perNode+p.depth > 0 {
			return app, errors.New("aprun: -B cannot be given with -n, -N or -d")
		}
		app.parts = append(app.parts, p)
	}
	return app, nil
}

// claim takes a node until we exit, since a node runs one application at a time.
func (s site) claim(node int) bool {
	lock, err := syscall.Open(s.path(fmt.Sprintf("nid%05d.lock", node)), syscall.O_CREAT|syscall.O_RDWR|syscall.O_CLOEXEC, 0o644)
	check(err)
	return syscall.Flock(lock, syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// place fills free nodes in rising order, and returns the node of each of the part's PEs.
func (s site) place(p part, held reservation) ([]int, error) {
	allowed, err := intset.Parse(cmp.Or(p.nodes, held.nodes.String()))
	if err != nil {
		return nil, fmt.Errorf("aprun: -L: %w", err)
	}
	perNode := cmp.Or(p.perNode, held.width/p.depth)
	if perNode > p.count && p.perNode != 0 {
		return nil, errors.New("aprun: -N cannot exceed -n")
	}
	if perNode == 0 || perNode*p.depth > held.width {
		return nil, errors.New("apsched: claim exceeds reservation's CPUs")
	}
	var places []int
	for _, node := range allowed {
		if len(places) < p.count && held.nodes.Has(node) && s.claim(node) {
			places = append(places, slices.Repeat([]int{node}, min(perNode, p.count-len(places)))...)
		}
	}
	if len(places) < p.count {
		return nil, errors.New("apsched: claim exceeds reservation's node-count")
	}
	return places, nil
}

func aprun(s site, args []string) int {
	held := readReservation()
	app, err := parseAprun(args)
	if err != nil {
		return fail(1, "%v", err)
	}
	var pes []*exec.Cmd
	for _, p := range app.parts {
		if p.count, p.depth = max(p.count, 1), max(p.depth, 1); app.whole {
			p.count = len(held.nodes) * held.width
		}
		places, err := s.place(p, held)
		if err != nil {
			return fail(1, "%v", err)
		}
		for _, node := range places {
			pe := onHost("n"+strconv.Itoa(node), p.argv...)
			pe.Env = job.Env(os.Environ()).With(app.env...).With("ALPS_APP_ID="+applicationID,
				"ALPS_APP_PE="+strconv.Itoa(len(pes)), "ALPS_APP_DEPTH="+strconv.Itoa(p.depth))
			pes = append(pes, pe)
		}
	}
	return runPEs(pes, app.quiet)
}

func runPEs(pes []*exec.Cmd, quiet bool) int {
	pes[0].Stdin = os.Stdin
	highest := runAll(pes, false)
	if highest < 0 {
		return fail(1, "aprun: file %s not found", pes[0].Args[0])
	}
	if highest != 0 {
		fmt.Printf("Application %s exit codes: %d\n", applicationID, highest)
	}
	if !quiet {
		fmt.Printf("Application %s resources: utime ~0s, stime ~0s, Rss ~5120, inblocks ~0, outblocks ~0\n", applicationID)
	}
	return highest
}
