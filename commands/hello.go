package commands

import (
	"fmt"
	"strconv"

	"mpishim/job"
	"mpishim/pmi/client"
)

// helloEntry, as the first argument under any name, is a silent "mpishim hello".
const helloEntry = "--shim-hello"

// hello is a rank that needs no MPI: it learns its neighbour's host through PMI.
func (a *app) hello(quiet bool) error {
	if !a.sys.Env.Has("PMI_FD") {
		return job.Usagef("hello is a rank, and needs a launcher: try \"%s run -n 4 %s hello\"", a.Name, a.self)
	}
	peers, err := client.Dial(a.sys.Env)
	if err != nil {
		return err
	}
	rank, next := peers.Rank(), (peers.Rank()+1)%peers.Size()
	if err := peers.Put("host-"+strconv.Itoa(rank), a.sys.Hostname); err != nil {
		return err
	}
	if err := peers.Barrier(); err != nil {
		return err
	}
	neighbour, err := peers.Get("host-" + strconv.Itoa(next))
	if err != nil {
		return err
	}
	if !quiet {
		if err := a.Print(fmt.Sprintf("Hello from rank %d of %d on %s; rank %d is on %s\n", rank, peers.Size(), a.sys.Hostname, next, neighbour)); err != nil {
			return err
		}
	}
	return peers.Finalize()
}
