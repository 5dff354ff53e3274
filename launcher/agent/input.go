package agent

import (
	"os"
	"slices"
	"sync"

	"mpishim/launcher/link"
)

// input writes the launcher's stdin to the ranks that read it. The launcher sends one piece at a time.
type input struct {
	send  func(any)
	mu    sync.Mutex
	pipes []*os.File
}

func newInput(send func(any)) *input { return &input{send: send} }

func (in *input) add(pipe *os.File) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.pipes = append(in.pipes, pipe)
}

func (in *input) feed(piece link.Input) {
	in.mu.Lock()
	pipes := slices.Clone(in.pipes)
	in.mu.Unlock()
	go func() {
		read := false
		for _, pipe := range pipes {
			if _, err := pipe.Write(piece.Data); err != nil || piece.Last {
				_ = pipe.Close()
			} else {
				read = true
			}
		}
		in.send(link.InputTaken{Closed: !read})
	}()
}

func (in *input) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, pipe := range in.pipes {
		_ = pipe.Close()
	}
}
