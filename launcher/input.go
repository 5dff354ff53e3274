package launcher

import (
	"io"
	"os"
	"slices"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/streams"
)

// inputState passes stdin to the hosts of the ranks that read it, one piece at a time.
type inputState struct {
	// own says that the one reader runs here and can simply inherit stdin. It then takes no more of
	// it than it reads, which a "while read" loop round mpirun relies on.
	own  bool
	send func(host int, body any)
	// hosts belongs to the goroutine that feeds them.
	hosts   []int
	replies chan inputReply
}

type inputReply struct {
	host   int
	closed bool
}

func (j *Job) newInput(world *job.World) *inputState {
	var hosts []int
	for number, rank := range world.Ranks {
		if j.Request.Stdin.Has(number) {
			hosts = append(hosts, rank.Host)
		}
	}
	own := len(hosts) == 1 && j.hosts[hosts[0]].inProcess && !streams.IsTerminal(j.Stdin)
	return &inputState{own: own, send: j.send, hosts: job.NewIntSet(hosts...), replies: make(chan inputReply, 2*len(j.Hosts))}
}

// chooseStreams says what the ranks of a world get for their standard streams.
func (j *Job) chooseStreams(start *link.Start) {
	start.Terminal, start.MergeStderr = j.Request.Output.Terminal, j.Request.Output.MergeStderr
}

func (in *inputState) start(stdin *os.File) {
	if !in.own && len(in.hosts) > 0 {
		go streams.Feed(in, stdin)
	}
}

func (in *inputState) taken(host int, reply link.InputTaken) {
	in.replies <- inputReply{host, reply.Closed}
}

// Write returns when every host has taken the piece.
func (in *inputState) Write(data []byte) (int, error) {
	piece := link.Input{Data: slices.Clone(data)}
	for _, host := range in.hosts {
		in.send(host, piece)
	}
	var reading []int
	for range in.hosts {
		if reply := <-in.replies; !reply.closed {
			reading = append(reading, reply.host)
		}
	}
	if in.hosts = reading; len(reading) == 0 {
		return 0, io.ErrClosedPipe
	}
	return len(data), nil
}

// Close gives the ranks their end of file.
func (in *inputState) Close() error {
	for _, host := range in.hosts {
		in.send(host, link.Input{Last: true})
	}
	return nil
}
