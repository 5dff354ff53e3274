package alps

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

func system(nodeFile, reservations string, env ...string) machine.System {
	return machine.System{
		Env: job.Env{"PATH=/bin", "PBS_JOBID=90417.sdb", "PBS_NODEFILE=/nodes"}.With(env...), Dir: "/", Hostname: "nid00002",
		FS:  fstest.MapFS{"bin/aprun": {Mode: 0o755}, "nodes": {Data: []byte(nodeFile)}},
		Run: func(job.Command) ([]byte, error) { return []byte(reservations), nil },
	}
}

func TestReservation(t *testing.T) {
	const others = "ResId ApId From Arch PEs N d Memory State\n2070 1 batch:9041 XT 8 - - 2000 conf\n"
	for want, sys := range map[string]machine.System{
		"[{nid00414 2} {nid02015 1}] 0 false": system("414\r\n414\r\n2015\r\n", ""),
		"[{node0 4} {node1 4}] 8 true":        system("nid00002\n", others+"2071 2 batch:90417 XT 8 4 1 2000 conf\nA 2071 3 batch:90417 XT 1 1 1 2000 conf,claim\n"),
		"[{node0 2} {node1 2}] 2 true":        system("", others+"77 2 aprun XT 2 - - 2000 conf\n", "BASIL_RESERVATION_ID=77"),
		"cannot read PBS_NODEFILE, /gone":     system("", "", "PBS_NODEFILE=/gone"),
		`BASIL_RESERVATION_ID="x" is not`:     system("", "", "BASIL_RESERVATION_ID=x"),
	} {
		alloc, err := (Scheduler{}).Allocation(sys)
		if got := fmt.Sprint(alloc.Shares, alloc.Ranks, alloc.Unnamed, err); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// planOf puts one rank of ./app on each of the given nodes.
func planOf(layout job.Layout, nodes ...int) *job.Plan {
	program := job.Program{Argv: []string{"./app"}, Count: len(nodes), Env: job.Env{"A=b c"}}
	plan := &job.Plan{Request: job.Request{Dialect: job.DialectOpenMPI4, Layout: layout, Programs: []job.Program{program}}}
	plan.World.Programs = plan.Request.Programs
	var hosts []job.Host
	for node := range 20 {
		hosts = append(hosts, job.Host{Name: fmt.Sprintf("nid%05d", node)})
	}
	var ranks []job.Rank
	for _, node := range nodes {
		ranks = append(ranks, job.Rank{Host: node})
	}
	plan.World.RankMap = job.NewRankMap(ranks, hosts)
	return plan
}

func TestAprunCommand(t *testing.T) {
	named := job.Layout{Hosts: job.HostList{Entries: []job.HostEntry{{Name: "nid00012"}}}}
	policy := func(p job.Policy) job.Layout { return job.Layout{Policy: p} }
	whole := planOf(job.Layout{}, 0)
	whole.Allocation.Unnamed, whole.Request.Programs[0].Count = true, 0
	for want, plan := range map[string]*job.Plan{
		"[/bin/aprun -q -e A=b c -n 3 -N 2 ./app]": planOf(job.Layout{}, 1, 1, 2),
		"-n 1 -N 1 ./app : -n 2 -N 2 ./app]":       planOf(job.Layout{}, 1, 2, 2),
		"-n 3 -N 1 -L 12,14-15 ./app]":             planOf(named, 12, 14, 15),
		"-e A=b c -B ./app]":                       whole,
		"-d 4 -cc depth ./app]":                    planOf(policy(job.Policy{CPUsPerRank: 4}), 1),
		"-N 1 -cc cpu ./app]":                      planOf(policy(job.Policy{BindTo: job.LevelCore}), 1),
		"-N 1 -cc none ./app]":                     planOf(policy(job.Policy{BindTo: job.Unbound}), 1),
		"-j 2 -cc cpu ./app]":                      planOf(policy(job.Policy{BindTo: job.LevelThread}), 1),
		"-S 2 -cc numa_node ./app]":                planOf(policy(job.Policy{MapBy: job.LevelPackage, PerObject: 2}), 1),
		"-cc 0,2:5 ./app]":                         planOf(job.Layout{Hydra: job.HydraBinding{User: []intset.Set{{0, 2}, {5}}}}, 1),
		"cannot deal ranks round-robin":            planOf(job.Layout{}, 1, 2, 1),
		"cannot take nodes out of order":           planOf(named, 14, 12),
		"cannot express a rank file":               planOf(job.Layout{RankFile: []job.RankLine{{}}}, 1),
		"l2cache":                                  planOf(policy(job.Policy{BindTo: job.LevelL2}), 1),
	} {
		handover, err := (Scheduler{}).Direct(system("", ""), plan, scheduler.Entry{})
		if got := fmt.Sprint(handover.Argv, err); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
