package report

import (
	"fmt"
	"strings"

	"golang.org/x/term"

	"mpishim/launcher"
)

// Select Graphic Rendition codes.
const (
	yellow = "33"
	cyan   = "36"
)

// onTerminal reports whether stderr is a terminal that can erase a line.
func (c *Console) onTerminal() bool {
	return c.Env.Get("TERM") != "dumb" && term.IsTerminal(int(c.Stderr.Fd()))
}

// paint colours text that is meant for stderr, unless that is no terminal or NO_COLOR forbids it.
func (c *Console) paint(colour, text string) string {
	if c.Env.Get("NO_COLOR") != "" || c.Env.Get("TERM") == "" || !c.onTerminal() {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// ProgressLine returns what words a slow launch's progress, or nil where none is to be shown.
func (c *Console) ProgressLine() func(launcher.Progress) string {
	if !c.onTerminal() {
		return nil
	}
	return func(p launcher.Progress) string {
		parts := []string{fmt.Sprintf("%d/%d hosts reached", p.Reached, p.Hosts)}
		if p.Ranks > 0 {
			parts = append(parts, fmt.Sprintf("%d/%d ranks started", p.Started, p.Ranks))
		}
		if p.MPI {
			parts = append(parts, fmt.Sprint(p.Wired, " through MPI_Init"))
		}
		return fmt.Sprintf("%s: %s (%.0fs)", c.Name, c.paint(cyan, strings.Join(parts, ", ")), p.Waited.Seconds())
	}
}
