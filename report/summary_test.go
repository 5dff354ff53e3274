package report

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"mpishim/job"
	"mpishim/launcher"
)

func TestStagesDivideTheWholeTime(t *testing.T) {
	began := time.Now()
	at := func(second int) time.Time { return began.Add(time.Duration(second) * time.Second) }
	for want, h := range map[string]Record{
		"[{prepare 20}]":           {},
		"[{prepare 1} {reach 19}]": {Prepared: at(1), Timeline: launcher.Timeline{Reached: []time.Time{at(2), {}}}},
		// Another launcher runs the ranks, and no host was surveyed.
		"[{prepare 1} {plan 2} {run 17}]": {Prepared: at(1), Planned: at(3)},
		// A spawn reaches the third host.
		"[{prepare 1} {reach 2} {plan 1} {start 1} {init 4} {run 9} {clean-up 2}]": {Prepared: at(1), Planned: at(4), Timeline: launcher.Timeline{
			Reached: []time.Time{at(3), at(2), at(12)}, Started: at(5), Wired: at(9), Exited: at(18),
		}},
	} {
		if got := fmt.Sprint(h.stages(began, at(20))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOutliersAreJudgedWithinTheirProgram(t *testing.T) {
	world := &job.World{Programs: make([]job.Program, 2)}
	world.RankMap = job.NewRankMap([]job.Rank{{Program: 1}, {}, {}, {}, {}, {}, {}}, []job.Host{{Name: "n1"}})
	usage := []job.Usage{
		{User: time.Second, PeakMemory: 9 << 30}, // alone in its program
		{User: 10 * time.Second, PeakMemory: 1 << 20},
		{User: 11 * time.Second, PeakMemory: 8 << 20}, // many times the median, but little
		{User: 2 * time.Second, PeakMemory: 1 << 20},
		{User: 10 * time.Second, System: 20 * time.Second, PeakMemory: 1 << 20},
		{User: 10 * time.Second, PeakMemory: 1 << 30},
		{}, // lost with its host
	}
	want := []outlier{{4, "n1", "cpu_seconds", 30, 10}, {3, "n1", "cpu_seconds", 2, 10}, {5, "n1", "peak_bytes", 1 << 30, 1 << 20}}
	if difference := cmp.Diff(want, findOutliers(world, usage)); difference != "" {
		t.Error(difference)
	}
}

func TestALongTableOfHostsKeepsItsExtremes(t *testing.T) {
	hosts := make([]hostUse, 1000)
	for i := range hosts {
		hosts[i] = hostUse{Host: fmt.Sprint("n", i), ReachedSeconds: 1, use: use{UserSeconds: 5}}
	}
	hosts[400].ReachedSeconds, hosts[600].UserSeconds = 30, 0
	table := fullReport{Hosts: hosts}.hostTable()
	lines := strings.Split(table, "\n")
	for _, start := range []string{"n400 ", "n600 ", "these are the extremes of 1000 hosts"} {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, start) }) || len(lines) > maxHostRows+4 {
			t.Errorf("want a short table with %q:\n%s", start, table)
		}
	}
}

func TestTheJobLogGoesToSyslog(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's whole path may be too long
	daemon, err := net.ListenPacket("unixgram", "socket")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = daemon.Close() }()
	if err := appendJobLog("Syslog:socket", []byte("{\"status\":0}\n")); err != nil {
		t.Fatal(err)
	}
	packet := make([]byte, 1024)
	count, _, err := daemon.ReadFrom(packet)
	if want := fmt.Sprintf(`^<14>.* mpishim\[%d\]: \{"status":0\}\n$`, os.Getpid()); err != nil || !regexp.MustCompile(want).Match(packet[:count]) {
		t.Errorf("syslog got %q, %v", packet[:count], err)
	}
}
