package foreign

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/process"
	"mpishim/launcher/streams"
)

const (
	outputPiece = 64 << 10
	// lingerTime is how long a stream may stay silent, once the child has ended, before it is given up:
	// a daemon that the child left may hold it open.
	lingerTime = 200 * time.Millisecond
)

// A relay passes a foreign launcher's output on, less the reports. stdout goes through it too, since
// such a launcher may run on for ever when its reader has left.
type relay struct {
	pipes    [2]process.Pipe
	reports  chan report
	failures chan job.Failure
	copies   sync.WaitGroup
	ended    atomic.Bool
	// busySince is when the write under way to each stream began, in Unix nanoseconds, or 0.
	busySince [2]atomic.Int64

	mu     sync.Mutex
	sample streams.Sample
}

func newRelay() (r *relay, err error) {
	r = &relay{reports: make(chan report), failures: make(chan job.Failure)}
	for stream := 0; stream < len(r.pipes) && err == nil; stream++ {
		r.pipes[stream], err = process.PipeFromChild()
	}
	return r, err
}

func (r *relay) read(from *os.File, buffer []byte) (int, error) {
	if r.ended.Load() {
		_ = from.SetReadDeadline(time.Now().Add(lingerTime))
	}
	count, err := from.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// On a busy host the time can pass before we have looked at all.
		process.WithDescriptor(from, func(descriptor int) {
			if late, _ := syscall.Read(descriptor, buffer); late > 0 {
				count, err = late, nil
			}
		})
	}
	return count, err
}

func (r *relay) childEnds() []uintptr { return []uintptr{r.pipes[0].Theirs, r.pipes[1].Theirs} }

func (r *relay) start() {
	for stream, pipe := range r.pipes {
		pipe.CloseTheirs()
		r.copies.Go(func() { r.pass(pipe.Ours, job.Stream(stream)) })
	}
}

// finish is for a launcher that has ended. The channel closes when its last output has been written.
func (r *relay) finish() <-chan struct{} {
	r.ended.Store(true)
	for _, pipe := range r.pipes {
		_ = pipe.Ours.SetReadDeadline(time.Now().Add(lingerTime)) // it may be closed already
	}
	done := make(chan struct{})
	go func() {
		r.copies.Wait()
		close(done)
	}()
	return done
}

// pass reads on when our own stream is broken, so that the launcher can end and reports still come.
func (r *relay) pass(from *os.File, stream job.Stream) {
	defer func() { _ = from.Close() }()
	to := [...]io.Writer{os.Stdout, os.Stderr}[stream]
	show := func(data []byte) {
		r.keep(stream, data)
		r.busySince[stream].Store(time.Now().UnixNano())
		defer r.busySince[stream].Store(0)
		if _, err := to.Write(data); err != nil && len(data) > 0 {
			to = io.Discard
			r.failures <- job.OutputFailure(fmt.Errorf("cannot write the ranks' output: %w", err))
		}
	}
	// The launchers keep the streams apart, but a site's wrapper may not.
	s := &sieve{pass: show, found: func(found report) { r.reports <- found }}
	defer s.flush()
	buffer := make([]byte, outputPiece)
	for {
		count, err := r.read(from, buffer)
		if s.sift(buffer[:count]); err != nil {
			return
		}
	}
}

// stuckFor tells how long the oldest write under way has taken.
func (r *relay) stuckFor() (longest time.Duration) {
	for stream := range r.busySince {
		if since := r.busySince[stream].Load(); since != 0 {
			longest = max(longest, time.Since(time.Unix(0, since)))
		}
	}
	return longest
}

// discard lets the launcher go on though our own writes never return.
func (r *relay) discard() {
	for _, pipe := range r.pipes {
		go func() { _, _ = io.Copy(io.Discard, pipe.Ours) }()
	}
}

func (r *relay) keep(stream job.Stream, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sample.Add(stream, data)
}

// printed returns a sample of the output, for failure signatures.
func (r *relay) printed() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sample.Bytes()
}
