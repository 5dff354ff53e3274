// Package singleton serves a program of the MPICH family that was started without a launcher, and then needs
// one, as for MPI_Comm_spawn. It listens on a port and runs
//
//	mpiexec -pmi_args PORT INTERFACE KEY PID
//
// We run that as a job of one rank. The rank is a relay between its own PMI socket and the program's port.
package singleton

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/mpi"
)

// Entry is the first argument that makes this process the relay.
const Entry = "--shim-singleton"

// exitWait is how long a program that has aborted gets to exit with its own status.
const exitWait = time.Second

// A Caller is the program that has started us.
type Caller struct {
	port string
	pid  int
}

// Recognise returns the caller, or nil if args are those of an ordinary launch.
func Recognise(args []string) *Caller {
	if len(args) > 0 && args[0] == "-v" {
		args = args[1:]
	}
	if len(args) != 5 || args[0] != "-pmi_args" {
		return nil
	}
	// MPICH takes the PID after its fork, and so gives ours.
	return &Caller{port: args[1], pid: os.Getppid()}
}

// Args returns the job's command line. No rule about MPI may fire: the program has chosen its transport
// without them, and its children must choose alike.
func (c *Caller) Args(self, host string) []string {
	settings := []string{"--shim-dialect=hydra", "--shim-flavor=unknown", "--shim-mode=native", "--shim-pmi=socket"}
	return slices.Concat(settings, []string{"-n", "1", self, Entry, host, c.port})
}

// End ends the program of a job that has failed, which would wait for its children for ever.
func (c *Caller) End() {
	for began := time.Now(); os.Getppid() == c.pid; time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > exitWait {
			_ = syscall.Kill(c.pid, syscall.SIGTERM) // It may have gone just now.
			return
		}
	}
}

// Relay is the rank. It returns when either side hangs up.
func Relay(sys machine.System, args []string) error {
	if len(args) != 2 {
		return job.Usagef("%s needs a host and a port", Entry)
	}
	host := args[0]
	if host == sys.Hostname {
		host = "127.0.0.1"
	}
	program, err := net.Dial("tcp", net.JoinHostPort(host, args[1]))
	if err != nil {
		return fmt.Errorf("cannot call back the program that started mpiexec: %w", err)
	}
	defer func() { _ = program.Close() }()
	requests := bufio.NewReader(program)
	_, _ = io.WriteString(program, "cmd=singinit authtype=none\n") // The read fails too.
	if _, err := requests.ReadSlice('\n'); err != nil {
		return fmt.Errorf("the program that started mpiexec does not answer: %w", err)
	}
	_, _ = fmt.Fprintf(program, "cmd=singinit_info versionok=yes stdio=no kvsname=%s\n", sys.Env.Get("PMI_JOBID"))

	server, ended := os.NewFile(mpi.Descriptor, "pmi"), make(chan struct{}, 2)
	pass := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from) // The launcher judges by how far the rank came.
		ended <- struct{}{}
	}
	go pass(server, requests)
	go pass(program, server)
	<-ended
	return nil
}
