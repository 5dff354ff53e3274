package report

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"mpishim/internal/hostlist"
	"mpishim/launcher/inspect"
	"mpishim/launcher/pool"
)

// PoolUsage is the help of "mpishim pool".
const PoolUsage = `Usage: mpishim pool [-host LIST | -hostfile FILE] [--shim-NAME VALUE] [COMMAND [ARGUMENTS]]

Reaches the hosts of the allocation, or those that are named, and runs COMMAND or else your shell.
Every mpirun below it starts through the pool, and waits until enough slots are free.
The exit status is that of COMMAND.
`

// redrawPause is the least time between two drawings of a pool's line.
const redrawPause = 200 * time.Millisecond

// A PoolView tells the user how a pool stands. On a terminal it keeps the last line for itself, by
// scrolling only the others, since the launches write there without its knowledge.
type PoolView struct {
	*Console
	// changed holds the latest counts that are yet to be drawn. It is nil where none are.
	changed chan pool.Counts
	drawing sync.WaitGroup
	latest  atomic.Pointer[pool.Counts]
}

// WatchPool begins with the warnings about its allocation.
func (c *Console) WatchPool(warnings []string) *PoolView {
	v := &PoolView{Console: c}
	for _, warning := range warnings {
		c.Say("warning: " + warning)
	}
	if c.onTerminal() {
		v.changed = make(chan pool.Counts, 1)
		v.drawing.Go(v.draw)
	}
	return v
}

// Show never waits. Only one goroutine may call it.
func (v *PoolView) Show(counts pool.Counts) {
	if v.latest.Store(&counts); v.changed == nil {
		return
	}
	select {
	case <-v.changed:
	default:
	}
	v.changed <- counts
}

func (v *PoolView) draw() {
	const save, restore, makeRoom, wholeScreen = "\x1b7", "\x1b8", "\x1bD\x1b[A", "\x1b[r"
	reserved := 0
	for counts := range v.changed {
		columns, rows, _ := term.GetSize(int(v.Stderr.Fd()))
		columns, rows = cmp.Or(columns, 80), max(cmp.Or(rows, 24), 2) // a serial line has no size
		line := "pool: " + describeCounts(counts)
		text := fmt.Sprintf("%s\x1b[1;%dr\x1b[%dH\x1b[2K%s%s", save, rows-1, rows, v.paint(cyan, line[:min(len(line), columns)]), restore)
		if rows != reserved {
			text, reserved = makeRoom+text, rows
		}
		_, _ = v.Stderr.WriteString(text)
		time.Sleep(redrawPause)
	}
	if reserved > 0 {
		_, _ = fmt.Fprintf(v.Stderr, "%s%s\x1b[%dH\x1b[2K%s", save, wholeScreen, reserved, restore)
	}
}

func describeCounts(counts pool.Counts) string {
	return fmt.Sprintf("%d running, %d waiting, %d done, %d failed; %d of %d slots in use",
		counts.Running, counts.Waiting, counts.Succeeded, counts.Failed, counts.Used, counts.Slots)
}

// Inspect answers "mpishim ps".
func (v *PoolView) Inspect(_ inspect.Question, launch *inspect.Launch) {
	if counts := v.latest.Load(); counts != nil {
		launch.Size, launch.Note = counts.Used, describeCounts(*counts)
	}
}

// Lost never waits.
func (v *PoolView) Lost(hosts []string, why string) {
	go v.Say(fmt.Sprintf("warning: the pool has lost %s, and goes on with the rest: %s", hostlist.Fold(hosts), why))
}

// Close gives the terminal's line back, and says how the launches went.
func (v *PoolView) Close(counts pool.Counts, took time.Duration) {
	if v.changed != nil {
		close(v.changed)
		v.drawing.Wait()
	}
	full := 100 * counts.SlotSeconds / max(counts.OfferedSeconds, 1e-9)
	launches := "launches"
	if counts.Succeeded == 1 {
		launches = "launch"
	}
	v.sayLast(v.message(fmt.Sprintf("the pool ran for %.1f s: %d %s done, %d failed; its %d slots were %.0f%% full",
		took.Seconds(), counts.Succeeded, launches, counts.Failed, counts.Slots, full)))
}
