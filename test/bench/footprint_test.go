package bench

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mpishim/launcher/agent"
)

// launcherFiles matches the programs that launchers consist of.
var launcherFiles = regexp.MustCompile(`/(mpishim|mpiexec.hydra|hydra_pmi_proxy|orterun)$`)

// whileWaiting starts a job whose ranks greet and then sleep, and hands look the launcher's own
// processes, with their command lines, once all have greeted.
func (b *bench) whileWaiting(host string, launcher func(work) entrant, w work, look func(map[int]string)) {
	b.WriteFile("waiter", "#!/bin/sh\necho here\nexec sleep 600\n")
	w.program = "./waiter"
	e := launcher(w)
	cmd := b.Command(append([]string{"on", host}, e.Argv...)...)
	cmd.Env = e.Env
	output, err := cmd.StdoutPipe()
	check(b.t, err)
	check(b.t, cmd.Start())
	watchdog := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	defer watchdog.Stop()
	lines := bufio.NewScanner(output)
	for range w.ranks {
		if !lines.Scan() {
			b.t.Fatalf("%q ended early", e.Argv)
		}
	}
	own := map[int]string{}
	for pid, line := range b.Processes() {
		if file, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); launcherFiles.MatchString(file) {
			own[pid] = line
		}
	}
	look(own)
	check(b.t, cmd.Process.Signal(syscall.SIGTERM))
	b.Wait(cmd)
	check(b.t, b.NothingLeft())
}

// numberAfter reads the number that follows a label in a file of /proc.
func (b *bench) numberAfter(label, file string) float64 {
	text, err := os.ReadFile(file)
	check(b.t, err)
	_, rest, _ := strings.Cut(string(text), label)
	number, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	check(b.t, err)
	return number
}

// peakKB adds up the high-water marks of a launcher's own processes, and takes the median of some jobs.
func (b *bench) peakKB(launcher func(work) entrant, ranks int) float64 {
	var s sample
	for range 3 * *repeat {
		b.whileWaiting("here", launcher, work{ranks: ranks}, func(own map[int]string) {
			sum := 0.0
			for pid := range own {
				sum += b.numberAfter("VmHWM:", fmt.Sprintf("/proc/%d/status", pid))
			}
			s.values = append(s.values, sum)
		})
	}
	return s.median()
}

func (b *bench) oursAsHydra(w work) entrant { return b.ours(mpich4, w) }

func withinLimit(title, unit string, ours, limit float64) figure {
	f := compare(sample{values: []float64{ours}}, sample{"the limit", []float64{limit}})
	f.section, f.work, f.unit, f.target = footprint, title, unit, 1
	return f
}

func peakMemory(b *bench) []figure {
	const few = 16
	small, large := b.peakKB(b.oursAsHydra, few), b.peakKB(b.oursAsHydra, manyRanks)
	peak := withinLimit("Peak resident memory at 16 ranks", "MB", small*1024/1e6, 12)
	for _, l := range []library{mpich4, ompi4} {
		theirs := b.peakKB(func(w work) entrant { return b.vendor(l, w) }, few)
		peak.notes = append(peak.notes, l.launcher+": "+amount(theirs*1024/1e6, "MB"))
	}
	further := withinLimit("Each further rank, up to 256", "KB", (large-small)/(manyRanks-few), 32)
	if *base != "" {
		earlier := func(w work) entrant { return b.earlier(b.oursAsHydra(w)) }
		wasSmall, wasLarge := b.peakKB(earlier, few), b.peakKB(earlier, manyRanks)
		peak.earlier.ratio, further.earlier.ratio = small/wasSmall, (large-small)/(wasLarge-wasSmall)
	}
	return []figure{peak, further}
}

// busy is the time that a process's threads have spent on a CPU.
func (b *bench) busy(pid int) (sum time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, file := range threads {
		sum += time.Duration(b.numberAfter("", file))
	}
	return sum
}

func idleCPU(b *bench) (figures []figure) {
	const settle, window = 10 * time.Second, 20 * time.Second
	b.Need("scratch-cluster:2")
	b.whileWaiting("n1", b.oursAsHydra, work{ranks: manyRanks, hosts: 2}, func(own map[int]string) {
		if len(own) != 2 {
			b.t.Fatalf("not one launcher and one agent: %v", own)
		}
		time.Sleep(settle)
		before := map[int]time.Duration{}
		for pid := range own {
			before[pid] = b.busy(pid)
		}
		time.Sleep(window)
		figures = make([]figure, 2)
		for pid, line := range own {
			i, title := 0, "CPU of a waiting launcher"
			if strings.Contains(line, agent.Flag) {
				i, title = 1, "CPU of a waiting agent"
			}
			figures[i] = withinLimit(title, "%", 100*(b.busy(pid)-before[pid]).Seconds()/window.Seconds(), 0.1)
		}
	})
	return figures
}
