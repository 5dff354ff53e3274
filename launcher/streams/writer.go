// Package streams joins the launcher's standard streams to those of the ranks.
package streams

import (
	"cmp"
	"io"
	"os"
	"sync/atomic"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/mailbox"
)

// Config is what a Writer needs.
type Config struct {
	Options        job.Output
	Stdout, Stderr io.Writer
	// Credit returns a piece's cost to its host, and Failed reports the first error in writing.
	// Both are called from the Writer's goroutine, and must not wait.
	Credit func(host, amount int)
	Failed func(error)
}

// A Writer shows the ranks' output. It has a goroutine of its own, so that a slow reader holds up
// the ranks and nothing else.
type Writer struct {
	Config
	inbox *mailbox.Box[any]
	done  chan struct{}
	start time.Time
	// busySince is when the write under way began, in Unix nanoseconds, or 0.
	busySince atomic.Int64
	closing   atomic.Bool

	worlds   []*job.World
	terminal [2]*sink
	files    files
	// holding has the sinks in which output waits behind an open line.
	holding map[*sink]bool
	sample  Sample
	broken  map[io.Writer]bool
	written int
	// unfinished says of our streams whether they stand in mid-line.
	unfinished  [2]bool
	statusShown bool
}

type (
	hostOutput struct {
		host int
		link.Output
	}
	note struct {
		stream job.Stream
		text   string
	}
	closing struct{}
)

// NewWriter starts a Writer. The caller must Close it.
func NewWriter(config Config) *Writer {
	w := &Writer{
		Config: config, inbox: mailbox.New[any](), done: make(chan struct{}), start: time.Now(),
		holding: map[*sink]bool{}, broken: map[io.Writer]bool{},
	}
	w.terminal = [2]*sink{{write: w.write}, {write: w.write}}
	w.files.ours = [2]io.Writer{config.Stdout, config.Stderr}
	if os.SameFile(infoOf(config.Stdout), infoOf(config.Stderr)) {
		w.terminal[job.Stderr] = w.terminal[job.Stdout]
	}
	go w.loop()
	return w
}

// infoOf returns nil for what is no file.
func infoOf(writer io.Writer) os.FileInfo {
	if file, ok := writer.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			return info
		}
	}
	return nil
}

// AddWorld creates the world's output files, so that a bad path fails before any rank starts.
func (w *Writer) AddWorld(world *job.World) error {
	if err := w.files.create(w.Options.Files, job.Origin{World: world, Start: w.start, Now: w.start}); err != nil {
		return err
	}
	w.inbox.Put(world)
	return nil
}

// Put takes a piece of a rank's output.
func (w *Writer) Put(host int, output link.Output) { w.inbox.Put(hostOutput{host, output}) }

// Note shows whole lines of our own between those of the ranks.
func (w *Writer) Note(stream job.Stream, text string) { w.inbox.Put(note{stream, text}) }

// Close asks for all that waits to be written. The channel closes when it has been.
func (w *Writer) Close() <-chan struct{} {
	w.closing.Store(true)
	w.inbox.Put(closing{})
	return w.done
}

// StuckFor tells how long the write under way has taken.
func (w *Writer) StuckFor() time.Duration {
	if since := w.busySince.Load(); since != 0 {
		return time.Since(time.Unix(0, since))
	}
	return 0
}

// Sample returns the start and the end of each stream, if the Writer has closed.
func (w *Writer) Sample() []byte {
	select {
	case <-w.done:
		return w.sample.Bytes()
	default:
		return nil
	}
}

func (w *Writer) loop() {
	defer close(w.done)
	for {
		event, ok := w.inbox.Take()
		if !ok {
			w.await()
			continue
		}
		switch event := event.(type) {
		case *job.World:
			if w.worlds = append(w.worlds, event); event.ID == 0 {
				w.xmlTag("<")
			}
		case hostOutput:
			w.show(event.Output)
			event.Payload.Release()
			if event.Cost > 0 {
				w.Credit(event.host, event.Cost)
			}
		case note:
			ours := source{job.RankID{World: -1}, event.stream}
			w.offer(w.terminal[event.stream], piece{source: ours, to: w.stream(event.stream), data: []byte(event.text), last: true})
		case status:
			w.drawStatus(event.text)
			close(event.done)
		case closing:
			w.finish()
			return
		}
	}
}

// await waits for an event, and breaks the lines that hold others up for too long. It runs only
// when the inbox is empty, so a line whose end has arrived is never broken for our own slowness.
func (w *Writer) await() {
	var expired <-chan time.Time
	var first time.Time
	for s := range w.holding {
		if deadline, waits := s.deadline(); waits && !deadline.After(time.Now()) {
			s.breakLine(time.Now())
		}
		if deadline, waits := s.deadline(); !waits {
			delete(w.holding, s)
		} else if expired == nil || deadline.Before(first) {
			first, expired = deadline, time.After(time.Until(deadline))
		}
	}
	select {
	case <-w.inbox.Ready():
	case <-expired:
	}
}

func (w *Writer) finish() {
	w.eraseStatus()
	for s := range w.holding {
		for len(s.waiting) > 0 {
			s.breakLine(time.Now())
		}
	}
	w.xmlTag("</")
	if err := cmp.Or(w.files.closeAll(), settle(w.Stdout), settle(w.Stderr)); err != nil {
		w.Failed(cannotWrite(err))
	}
}

func (w *Writer) stream(stream job.Stream) io.Writer {
	return [...]io.Writer{w.Stdout, w.Stderr}[stream]
}

func (w *Writer) show(output link.Output) {
	w.sample.Add(output.Stream, output.Data)
	if len(w.Options.Only) > 0 && !w.Options.Only.Has(output.ID.Rank) {
		return
	}
	origin := job.Origin{
		World: w.worlds[output.ID.World], Rank: output.ID.Rank, PID: output.PID, Stream: output.Stream,
		Start: w.start, Now: time.Now(),
	}
	p := piece{source: source{output.ID, output.Stream}, data: output.Data, prefix: w.Options.Prefix.Expand(origin), last: output.Last}
	if pattern := w.Options.Files[output.Stream]; pattern != "" {
		w.showInFile(pattern, origin, p)
		if !w.Options.CopyToTerminal {
			return
		}
	}
	stream := output.Stream
	if w.Options.XMLRoot != "" {
		stream, p.prefix, p.data = job.Stdout, "", xmlLines(output)
	}
	p.to = w.stream(stream)
	w.offer(w.terminal[stream], p)
}

func (w *Writer) showInFile(pattern job.Pattern, origin job.Origin, p piece) {
	origin.Now = w.start
	path := pattern.Expand(origin)
	stream, err := w.files.createOnce(path, origin.Stream)
	if err != nil {
		w.Failed(err)
		return
	}
	if stream != noStream {
		p.to = w.stream(stream)
		w.offer(w.terminal[stream], p)
		return
	}
	file := w.files.join(path, p.source, w.write)
	p.to = file
	w.offer(&file.sink, p)
	if p.last {
		if err := w.files.leave(file, p.source); err != nil {
			w.Failed(cannotWrite(err))
		}
	}
}

func (w *Writer) offer(s *sink, p piece) {
	if s.accept(p, time.Now()); len(s.waiting) > 0 {
		w.holding[s] = true
	}
}

func (w *Writer) xmlTag(opening string) {
	if w.Options.XMLRoot != "" && len(w.worlds) > 0 {
		w.write(w.Stdout, []byte(opening+w.Options.XMLRoot+">\n"))
	}
}
