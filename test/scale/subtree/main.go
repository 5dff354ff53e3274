// Subtree takes the place of ssh in the simulation. It runs the agent of the host that it is started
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
	"mpishim/launcher/agent"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/test/scale"
)

type subtree struct {
	tools  agent.Tools
	agents sync.WaitGroup
	first  sync.Once
	script func(rank int) []step

	mu    sync.Mutex
	tally scale.Tally
}

func main() {
	runtime.GOMAXPROCS(1) // there are more subtrees than cores
	topology, err := hardware.Synthetic(scale.Topology)
	check(err)
	s := &subtree{}
	s.tools = agent.Tools{
		System: job.System{FS: job.RootFS(""), Env: os.Environ()}, Processes: process.NewTable(), StandIn: s.play,
		Survey: func(_ job.System, probe job.Probe) (job.Facts, error) {
			programs := make([]job.Linkage, len(probe.Programs))
			for i := range programs {
				programs[i].Flavor.Name = job.FlavorUnknown
			}
			return job.Facts{Arch: "x86_64", Topology: topology, Programs: programs}, nil
		},
	}
	_, err = os.Stdout.WriteString(link.Mark)
	check(err)
	s.attend(stdio{os.Stdin, os.Stdout}, 1)
	s.tally.LauncherBytes, s.tally.LauncherSeconds = launcherUsage()
	s.agents.Wait()
	text, err := json.Marshal(s.tally)
	check(errors.Join(err, os.WriteFile(filepath.Join(os.Getenv(scale.FolderVariable), fmt.Sprint(os.Getpid(), ".json")), text, 0o600)))
}

// attend runs one host's agent until its link ends.
func (s *subtree) attend(conn io.ReadWriteCloser, depth int) {
	parent, children := &scale.Counted{ReadWriteCloser: conn}, 0
	check(agent.Attend(s.tools, link.New(parent), func(link.Target) *link.Link {
		s.mu.Lock()
		defer s.mu.Unlock()
		children++
		ours, theirs := net.Pipe()
		s.agents.Go(func() { s.attend(theirs, depth+1) })
		return link.New(ours)
	}))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.Links = append(s.tally.Links, scale.Link{Depth: depth, Children: children, Down: parent.In.Load(), Up: parent.Out.Load()})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
