package launcher

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/lifecycle"
	"mpishim/launcher/link"
	"mpishim/launcher/streams"
)

// piecesAhead of stdin may be on their way to a single host, so that the link does not idle.
const piecesAhead = 4

// inputState passes stdin to the hosts of the ranks that read it. So that a "while read" loop round
// mpirun keeps its list, nothing is taken from stdin until a single reader has begun to read.
type inputState struct {
	job *Job
	// single says that one rank reads. own says that it runs here and can simply inherit stdin, and
	// console that it gets our terminal's every key, until releaseKeys.
	single, own, console bool
	releaseKeys          func()
	replies              chan inputReply

	// These belong to the goroutine that feeds the hosts.
	hosts      []int
	unanswered int
}

type inputReply struct {
	host   int
	closed bool
}

func (j *Job) newInput(world *job.World) *inputState {
	var readers, hosts []int
	for number := range world.Size() {
		if j.Request.Stdin.Has(number) {
			readers, hosts = append(readers, number), append(hosts, world.HostIndex(number))
		}
	}
	in := &inputState{job: j, single: len(readers) == 1, releaseKeys: func() {}, hosts: intset.New(hosts...)}
	in.replies = make(chan inputReply, 2*len(in.hosts)+piecesAhead+1)
	if in.single {
		isTerminal := streams.IsTerminal(j.Stdin)
		in.own = !isTerminal && j.pool.InProcess(hosts[0])
		in.console = isTerminal && j.wantsConsole(world, readers[0])
	}
	return in
}

func (in *inputState) start(stdin *os.File) {
	if in.console {
		host := in.hosts[0]
		in.releaseKeys = streams.PassKeys(stdin, func(size link.Size) {
			if size != (link.Size{}) {
				in.job.send(host, link.Input{Resize: size})
			}
		})
	}
	if !in.own && len(in.hosts) > 0 {
		go in.feed(stdin)
	}
}

// taken runs on the job's loop, so stdin is in order before we exit.
func (in *inputState) taken(host int, reply link.InputTaken) {
	if reply.Read > 0 {
		streams.Skip(in.job.Stdin, reply.Read)
	}
	if reply.Closed {
		in.releaseKeys()
	}
	in.replies <- inputReply{host, reply.Closed}
}

func (in *inputState) feed(stdin *os.File) {
	var offered []byte
	if in.single {
		offered = streams.Peek(stdin)
	}
	if len(offered) > 0 && !in.pass(link.Input{Data: offered, Offer: true}, 0) {
		return
	}
	copied, err := streams.Copy(in, stdin)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	}
	switch j := in.job; {
	case err != nil && len(offered)+copied > 0:
		// The ranks get no end of file, at which they would take a part of their input for the whole.
		text := fmt.Sprintf("cannot read stdin after %d bytes: %v", len(offered)+copied, err)
		j.inbox.Put(lifecycle.Failed{Failure: job.Failure{Kind: job.FailedOutput, Code: job.StatusLaunch, Text: text}})
		return
	case err != nil: // most programs never read it
		text := fmt.Sprintf("its stdin is empty, since ours cannot be read: %v", err)
		j.inbox.Put(func() { j.warnReader(text) })
	}
	for _, host := range in.hosts {
		in.job.send(host, link.Input{Last: true})
	}
}

// warnReader speaks of the first rank that reads stdin.
func (j *Job) warnReader(text string) {
	first := 0
	if !j.Request.Stdin.All {
		first = j.Request.Stdin.Ranks[0]
	}
	j.writer.Note(job.Stderr, j.Notices.RankWarning(j.worlds[0], first, text))
}

// Write passes on a piece of stdin, at the pace of the slowest host.
func (in *inputState) Write(data []byte) (int, error) {
	ahead := 0
	if len(in.hosts) == 1 {
		ahead = piecesAhead
	}
	if !in.pass(link.Input{Data: slices.Clone(data)}, ahead) {
		return 0, io.ErrClosedPipe
	}
	return len(data), nil
}

// pass sends a piece, waits until few enough are unanswered, and reports whether any rank still reads.
func (in *inputState) pass(piece link.Input, ahead int) bool {
	for _, host := range in.hosts {
		in.job.send(host, piece)
		in.unanswered++
	}
	for ; in.unanswered > ahead || len(in.replies) > 0; in.unanswered-- {
		if reply := <-in.replies; reply.closed {
			in.hosts = slices.DeleteFunc(in.hosts, func(host int) bool { return host == reply.host })
		}
	}
	return len(in.hosts) > 0
}
