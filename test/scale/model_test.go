package scale

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/pmi"
	"mpishim/test/rig"
)

// bytesPerSecond is assumed, not measured: a host's share of a 10 Gbit/s management network.
const bytesPerSecond = 10e9 / 8

// cardCost returns the bytes that a card takes on a link, and the seconds in which one link encodes and decodes it.
func cardCost(t *testing.T) (size, seconds float64) {
	const count = 100_000
	release := &pmi.Release{}
	for rank := range count {
		release.News.Keys = append(release.News.Keys, job.KeyValue{Key: fmt.Sprintf("card-%07d", rank), Value: strings.Repeat("v", CardSize)})
	}
	ours, theirs := net.Pipe()
	conn := &Counted{ReadWriteCloser: theirs}
	sender, receiver := link.New(ours), link.New(conn)
	defer sender.Close()
	defer receiver.Close()
	times := make([]float64, *rounds)
	for round := range *rounds {
		began := time.Now()
		sender.Send(link.Message{Body: &pmi.Down{Release: release}})
		_, err := receiver.Receive()
		check(t, err)
		times[round] = time.Since(began).Seconds()
	}
	return float64(conn.In.Load()) / float64(*rounds) / count, median(times) / count
}

// reportModel adds up stages that in a real launch partly overlap, from a simulation's counts and from
// unit costs that it measures.
func reportModel(t *testing.T, box *rig.Sandbox) {
	var s simulation
	text, err := os.ReadFile(lastSimulation)
	if err != nil {
		t.Fatalf("the row scale-simulated must run first: %v", err)
	}
	check(t, json.Unmarshal(text, &s))
	box.Need(fmt.Sprint("scratch-cluster:", s.Connections))
	box.BuildWith("", "pmi1_exchange", "-O2")
	level, _ := medianTime(t, box, "on", "login", "mpirun", "-hosts", hostList(s.Connections), "-n", fmt.Sprint(s.Connections), "true")
	host, _ := medianTime(t, box, "mpirun", "-n", fmt.Sprint(RanksPerHost), "./pmi1_exchange", gets)
	size, coding := cardCost(t)
	depth, width := float64(s.most(anyLink).Depth), float64(s.Connections)
	traffic := width * float64(s.most(anyLink).Up+s.most(anyLink).Down) / bytesPerSecond
	// At each level a node sends every card to each child, one child after another.
	perCard := depth * width * (size/bytesPerSecond + coding)

	printHead(fmt.Sprintf("Model for %d hosts and %d ranks", s.Hosts, s.Ranks), "Seconds")
	total := 0.0
	add := func(seconds float64, format string, args ...any) {
		total += seconds
		printRow(fmt.Sprintf(format, args...), fmt.Sprintf("%.1f", seconds))
	}
	add(depth*level, "%.0f levels, each reached and left as %.0f real hosts are over ssh: %.2f s", depth, width, level)
	add(s.LauncherSeconds, "The launcher's processor time in the simulation")
	add((depth-1)*s.AloneSeconds, "That of an agent next to it, for each level of agents with children")
	add(host, "A host runs %d real PMI clients", RanksPerHost)
	add(depth*traffic, "The simulation's traffic, at each level")
	printRow("**Sum**", fmt.Sprintf("**%.1f**", total))
	printRow(fmt.Sprintf("The sum if the fence spread every value: %.0f bytes and %.2f µs for each value and link", size, coding*1e6),
		fmt.Sprintf("%.0f", total+float64(s.Ranks)*perCard))
}
