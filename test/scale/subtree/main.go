// Subtree takes the place of ssh in the simulation. It plays the agent of the host that it is started
// for, and those of all the hosts below it, joined by links in memory. The first to start leaves
// those to other processes.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"mpishim/hardware"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/test/scale"
)

const belowFlag = "--below"

type subtree struct {
	// alone says that this process plays only one agent, so that its memory is that agent's.
	alone    bool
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
	if os.Args[1] == belowFlag {
		s.attend(stdio{os.Stdin, os.Stdout}, 2)
	} else {
		s.alone = os.Mkdir(filepath.Join(os.Getenv(scale.FolderVariable), "alone"), 0o700) == nil
		_, err = os.Stdout.WriteString(link.Mark)
		check(err)
		s.attend(stdio{os.Stdin, os.Stdout}, 1)
		s.tally.LauncherBytes, s.tally.LauncherSeconds = usageOf(os.Getppid())
	}
	s.agents.Wait()
	peak, _ := usageOf(os.Getpid())
	var used syscall.Rusage // finer than the ticks in /proc, which would add up over many processes
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	seconds := time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds()
	if s.tally.AgentSeconds = seconds; s.alone {
		s.tally.AloneBytes, s.tally.AloneSeconds = peak, seconds
	}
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
		if s.alone {
			return link.New(s.startBelow())
		}
		ours, theirs := net.Pipe()
		s.agents.Go(func() { s.attend(theirs, depth+1) })
		return link.New(ours)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.Links = append(s.tally.Links, scale.Link{Depth: depth, Children: children, Down: parent.In.Load(), Up: parent.Out.Load()})
}

// startBelow has another process play a child and the hosts below it.
func (s *subtree) startBelow() io.ReadWriteCloser {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	check(err)
	check(syscall.SetNonblock(ends[0], true))
	theirs := os.NewFile(uintptr(ends[1]), "link")
	child := exec.Command("/proc/self/exe", belowFlag)
	child.Stdin, child.Stdout, child.Stderr = theirs, theirs, os.Stderr
	check(errors.Join(child.Start(), theirs.Close()))
	s.agents.Go(func() { check(child.Wait()) })
	return os.NewFile(uintptr(ends[0]), "link")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
