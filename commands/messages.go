package commands

import (
	"fmt"
	"strings"
	"time"
)

// message gives text the form of all that we say: our name first, and later lines indented below it.
func (a *app) message(text string) string {
	if rest, warns := strings.CutPrefix(text, "warning:"); warns {
		text = a.paint(yellow, "warning:") + rest
	}
	return a.name + ": " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ") + "\n"
}

func (a *app) say(text string) { _, _ = a.stderr.WriteString(a.message(text)) }

// lastWordsWait bounds the last messages of an interrupted job, whose stderr may have no reader.
const lastWordsWait = 2 * time.Second

// sayLast writes whole lines to stderr, and gives up on a reader that has stalled.
func (a *app) sayLast(lines string) {
	written := make(chan struct{})
	go func() {
		_, _ = a.stderr.WriteString(lines)
		close(written)
	}()
	select {
	case <-written:
	case <-time.After(lastWordsWait):
	}
}

func (a *app) print(text string) error {
	if _, err := a.stdout.WriteString(text); err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}
