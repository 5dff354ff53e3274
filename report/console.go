// Package report holds every text and JSON document for people and tools.
package report

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"mpishim/job"
)

// A Console is where this process talks to its user.
type Console struct {
	// Name begins each message, and Version is mpishim's.
	Name, Version  string
	Env            job.Env
	Stdout, Stderr *os.File
}

// message gives text the form of all that we say: our name first, and later lines indented below it.
func (c *Console) message(text string) string {
	if rest, warns := strings.CutPrefix(text, "warning:"); warns {
		text = c.paint(yellow, "warning:") + rest
	}
	return c.Name + ": " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ") + "\n"
}

// Say writes a message to stderr.
func (c *Console) Say(text string) { _, _ = c.Stderr.WriteString(c.message(text)) }

// lastWordsWait bounds the last messages of an interrupted job, whose stderr may have no reader.
const lastWordsWait = 2 * time.Second

// sayLast writes whole lines to stderr, and gives up on a reader that has stalled.
func (c *Console) sayLast(lines string) {
	written := make(chan struct{})
	go func() {
		_, _ = c.Stderr.WriteString(lines)
		close(written)
	}()
	select {
	case <-written:
	case <-time.After(lastWordsWait):
	}
}

// Print writes text to stdout.
func (c *Console) Print(text string) error {
	if _, err := c.Stdout.WriteString(text); err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}

// VersionLine names this program and its version.
func (c *Console) VersionLine() string { return ownName + " " + c.Version + "\n" }

// ownName is the binary's own name.
const ownName = "mpishim"

// An ExitStatus is the error of a command that has already said all there is to say.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// Conclude says what is still to be said of a command's error, and returns the exit status.
func (c *Console) Conclude(err error) int {
	if status, said := errors.AsType[ExitStatus](err); said {
		return int(status)
	}
	if err != nil {
		c.Say(err.Error())
	}
	return job.StatusOf(err)
}
