package foreign

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"mpishim/job"
	"mpishim/launcher/process"
	"mpishim/launcher/streams"
)

// leastSleep gathers pauses that are too short to sleep for.
const leastSleep = 2 * time.Millisecond

// ShapesOutput reports whether the options ask for more than passing the streams on.
func ShapesOutput(options job.Output) bool {
	return options.Prefix != "" || options.Files != [2]job.Pattern{} || options.MergeStderr || len(options.Only) > 0
}

// ownStreams are the names by which a pattern asks for the keeper's own streams.
var ownStreams = []job.Pattern{job.Stdout: "/dev/stdout", job.Stderr: "/dev/stderr"}

// OutputForKeepers adds to the options what only the launcher's host can tell: whether a terminal
// shows the output, and whether a file is really one of our own streams, such as the job's log.
func OutputForKeepers(options job.Output) job.Output {
	for stream, pattern := range options.Files {
		if own, found := streams.Named(string(pattern), job.Stream(stream), os.Stdout, os.Stderr); found {
			options.Files[stream] = ownStreams[own]
		}
	}
	options.Terminal = streams.IsTerminal(os.Stdout) && options.Shows(job.Stdout)
	return options
}

// emptyFiles lets keepers append, since several ranks may share a file.
func emptyFiles(options job.Output, world *job.World) error {
	writer := streams.NewWriter(streams.Config{Options: job.Output{Files: options.Files}, Stdout: os.Stdout, Stderr: os.Stderr})
	defer func() { <-writer.Close() }()
	return writer.AddWorld(world)
}

// rankOutput applies the output options to one rank. Without any, and unpaced, the rank gets the keeper's streams.
type rankOutput struct {
	childStreams
	options job.Output
	origin  job.Origin
	copies  errgroup.Group
	// replace says that no launcher has emptied the files.
	replace   bool
	linePause time.Duration
}

func (k *Keeper) openOutput() (*rankOutput, error) {
	out := &rankOutput{options: k.Brief.Output, replace: k.Brief.Alone, linePause: k.Brief.LinePause}
	// The launcher that needs pacing gives its ranks a terminal too, on which they flush each line.
	shaped, terminal := ShapesOutput(out.options), out.options.Terminal || out.linePause != 0
	if !shaped && !terminal {
		return out, nil
	}
	out.origin = job.Origin{World: k.world(), Rank: k.rank, Start: time.Now()}
	open := process.PipeFromChild
	if terminal {
		open = process.TerminalFromChild
	}
	stdout, err := open()
	if err != nil {
		return nil, err
	}
	if out.pipes = []process.Pipe{stdout}; shaped && !out.options.MergeStderr {
		err = out.open(1)
	}
	return out, err
}

func (o *rankOutput) childEnds() []uintptr {
	ends := []uintptr{1, 2}
	for stream, pipe := range o.pipes {
		ends[stream] = pipe.Theirs
	}
	if o.options.MergeStderr {
		ends[job.Stderr] = ends[job.Stdout]
	}
	return ends
}

// world holds as much as a pattern can ask about this rank.
func (k *Keeper) world() *job.World {
	world := &job.World{Name: "mpishim", Hosts: make([]job.Host, max(1, len(k.Brief.Hosts)))}
	world.Ranks = make([]job.Rank, max(len(k.Brief.HostOf), k.rank+1))
	world.Hosts[0].Name = k.Sys.Hostname
	if len(k.Brief.HostOf) > 0 {
		host := int(k.Brief.HostOf[k.rank])
		world.Ranks[k.rank].Host, world.Hosts[host].Name = host, k.Brief.Hosts[host]
	}
	return world
}

func (o *rankOutput) start(pid int) {
	for stream, pipe := range o.pipes {
		pipe.CloseTheirs()
		origin := o.origin
		origin.PID, origin.Stream, origin.Now = pid, job.Stream(stream), origin.Start
		o.copies.Go(func() error { return errors.Join(o.pass(pipe.Ours, origin), pipe.Ours.Close()) })
	}
}

func (o *rankOutput) finish() error {
	o.hurry()
	return o.copies.Wait()
}

func (o *rankOutput) pass(from *os.File, origin job.Origin) error {
	to, err := o.destination(origin)
	if err != nil {
		return err
	}
	lines := &lineWriter{to: to, tagged: o.options.Prefix != ""}
	buffer, midLine, owed := make([]byte, outputPiece), false, time.Duration(0)
	for {
		count, readErr := o.read(from, buffer)
		origin.Now = time.Now()
		prefix := o.options.Prefix.Expand(origin)
		var text []byte
		for line := range bytes.Lines(buffer[:count]) {
			if !midLine {
				text = append(text, prefix...)
			}
			text, midLine = append(text, line...), line[len(line)-1] != '\n'
		}
		if readErr != nil && midLine && prefix != "" {
			text = append(text, '\n')
		}
		if err := lines.write(text); err != nil || readErr != nil {
			return lines.flush()
		}
		if owed += o.pause(origin.Stream, text); owed >= leastSleep {
			time.Sleep(owed)
			owed = 0
		}
	}
}

// pause returns the time that the launcher needs for some text that it was sent.
func (o *rankOutput) pause(stream job.Stream, text []byte) time.Duration {
	if !o.options.Shows(stream) && !slices.Contains(ownStreams, o.options.Files[stream]) {
		return 0
	}
	return o.linePause * time.Duration(bytes.Count(text, []byte{'\n'}))
}

// destination opens where a stream goes. A file stays open until the keeper exits.
func (o *rankOutput) destination(origin job.Origin) (io.Writer, error) {
	if len(o.options.Only) > 0 && !o.options.Only.Has(origin.Rank) {
		return io.Discard, nil
	}
	ours := [...]io.Writer{os.Stdout, os.Stderr}
	terminal, pattern := ours[origin.Stream], o.options.Files[origin.Stream]
	if own := slices.Index(ownStreams, pattern); own >= 0 {
		return ours[own], nil
	}
	if pattern == "" {
		return terminal, nil
	}
	name, flags := pattern.Expand(origin), os.O_WRONLY|os.O_CREATE|os.O_APPEND
	if ownFile := strings.Contains(strings.ToLower(string(pattern)), "%r"); o.replace && ownFile {
		flags |= os.O_TRUNC
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(name, flags, 0o666)
	if err != nil || !o.options.CopyToTerminal {
		return file, err
	}
	return io.MultiWriter(file, terminal), nil
}
