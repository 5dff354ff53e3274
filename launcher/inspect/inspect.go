// Package inspect lets a user ask a running launch or pool how it stands. Question and answer are JSON,
// since the one who asks may have another version.
package inspect

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"mpishim/launcher/owner"
	"mpishim/launcher/stacks"
)

// A Question says how much is to be told.
type Question string

// The questions.
const (
	Summary Question = "summary"
	Ranks   Question = "ranks"
	Stacks  Question = "stacks"
)

// A Launch is an answer.
type Launch struct {
	PID     int      `json:"pid"`
	Host    string   `json:"host"`
	JobID   string   `json:"job,omitempty"`
	Pool    bool     `json:"pool"`
	State   string   `json:"state"`
	Seconds float64  `json:"seconds"`
	Size    int      `json:"size"`
	Hosts   string   `json:"hosts"`
	Command []string `json:"command"`
	// Note tells what a pool is doing, or what the answer lacks.
	Note   string  `json:"note,omitempty"`
	Ranks  []Rank  `json:"ranks,omitempty"`
	Stacks []Stack `json:"stacks,omitempty"`
}

// A Rank is one process. One that has ended, or whose host does not answer, has only the fields up to State.
type Rank struct {
	World   int    `json:"world"`
	Rank    int    `json:"rank"`
	Host    string `json:"host"`
	State   string `json:"state"`
	PID     int    `json:"pid,omitempty"`
	Program string `json:"program,omitempty"`
	// CPU is in percent of a core, and Memory the resident size in bytes.
	CPU         int    `json:"cpu_percent"`
	Memory      int64  `json:"memory_bytes"`
	Binding     string `json:"binding,omitempty"`
	Initialized bool   `json:"mpi_init"`
}

// A Stack is where some ranks stand.
type Stack struct {
	World int      `json:"world"`
	Ranks []int    `json:"ranks"`
	Hosts []string `json:"hosts"`
	// Frames begins with the innermost.
	Frames  []Frame `json:"frames"`
	Problem string  `json:"problem,omitempty"`
}

// A Frame is one call.
type Frame struct {
	Function string `json:"function"`
	Source   string `json:"source,omitempty"`
}

const maxAnswer = 1 << 30

// HostWait is how long hosts get to answer a question.
func (q Question) HostWait() time.Duration {
	if q == Stacks {
		return 2*stacks.Limit + 5*time.Second // two rounds of debuggers
	}
	return 5 * time.Second
}

func namePrefix() string { return "launch/" + strconv.Itoa(os.Geteuid()) + "/" }

// A Listed is a launch or pool of this user on this host.
type Listed struct {
	PID  int
	name string
}

// List finds them all, in the order of their ids.
func List() (all []Listed, err error) {
	names, err := owner.Names(namePrefix())
	for _, name := range names {
		digits, _, _ := strings.Cut(strings.TrimPrefix(name, namePrefix()), "/")
		if pid, err := strconv.Atoi(digits); err == nil {
			all = append(all, Listed{pid, name})
		}
	}
	slices.SortFunc(all, func(a, b Listed) int { return a.PID - b.PID })
	return all, err
}

// Ask returns os.ErrDeadlineExceeded for one that is stopped.
func (l Listed) Ask(question Question) (launch Launch, err error) {
	conn, err := owner.Dial(l.name)
	if err != nil {
		return launch, err
	}
	defer func() { _ = conn.Close() }()
	patience := 3 * time.Second
	if question != Summary {
		patience += question.HostWait()
	}
	_ = conn.SetDeadline(time.Now().Add(patience))
	if err = json.NewEncoder(conn).Encode(question); err == nil {
		err = json.NewDecoder(io.LimitReader(conn, maxAnswer)).Decode(&launch)
	}
	if err != nil {
		return launch, fmt.Errorf("process %d does not answer: %w", l.PID, err)
	}
	return launch, nil
}
