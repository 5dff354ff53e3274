// Subtree takes the place of ssh in the simulation. It plays the agent of the host that it is started
// for, and those of all the hosts below it, joined by links in memory.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"mpishim/hardware"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/test/scale"
)

type subtree struct {
	topology job.Topology
	agents   sync.WaitGroup
	first    sync.Once

	mu    sync.Mutex
	tally scale.Tally
}

func main() {
	runtime.GOMAXPROCS(1) // there are more subtrees than cores
	topology, err := hardware.Synthetic(scale.Topology)
	check(err)
	s := &subtree{topology: topology}
	_, err = os.Stdout.WriteString(link.Mark)
	check(err)
	s.attend(stdio{os.Stdin, os.Stdout}, 1)
	s.tally.LauncherBytes, s.tally.LauncherSeconds = usageOf(os.Getppid())
	s.agents.Wait()
	s.tally.SubtreeBytes, s.tally.SubtreeSeconds = usageOf(os.Getpid())
	text, err := json.Marshal(s.tally)
	check(errors.Join(err, os.WriteFile(filepath.Join(os.Getenv(scale.FolderVariable), fmt.Sprint(os.Getpid(), ".json")), text, 0o600)))
}

// attend runs one host's agent until its link ends.
func (s *subtree) attend(conn io.ReadWriteCloser, depth int) {
	parent, children := &scale.Counted{ReadWriteCloser: conn}, 0
	s.playAgent(link.New(parent), func() *link.Link {
		s.mu.Lock()
		defer s.mu.Unlock()
		children++
		ours, theirs := net.Pipe()
		s.agents.Go(func() { s.attend(theirs, depth+1) })
		return link.New(ours)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.Links = append(s.tally.Links, scale.Link{Depth: depth, Children: children, Down: parent.In.Load(), Up: parent.Out.Load()})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
