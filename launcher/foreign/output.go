package foreign

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/rank"
	"mpishim/launcher/streams"
)

// leastSleep gathers pauses that are too short to sleep for.
const leastSleep = 2 * time.Millisecond

// ShapesOutput reports whether the options ask for more than passing the streams on.
func ShapesOutput(options job.Output) bool {
	return options.Prefix != "" || options.Files != [2]job.Pattern{} || options.MergeStderr || len(options.Only) > 0
}

// ownStreams are the names by which a pattern asks for the supervisor's own streams.
var ownStreams = []job.Pattern{job.Stdout: "/dev/stdout", job.Stderr: "/dev/stderr"}

// OutputForSupervisors adds to the options what only the launcher's host can tell: whether a terminal
// shows the output, and whether a file is really one of our own streams, such as the job's log.
func OutputForSupervisors(options job.Output) job.Output {
	for stream, pattern := range options.Files {
		if own, found := streams.Named(string(pattern), job.Stream(stream), os.Stdout, os.Stderr); found {
			options.Files[stream] = ownStreams[own]
		}
	}
	options.Terminal = streams.IsTerminal(os.Stdout) && options.Shows(job.Stdout)
	return options
}

// emptyFiles lets supervisors append, since several ranks may share a file.
func emptyFiles(options job.Output, world *job.World) error {
	writer := streams.NewWriter(streams.Config{Options: job.Output{Files: options.Files}, Stdout: os.Stdout, Stderr: os.Stderr})
	defer func() { <-writer.Close() }()
	return writer.AddWorld(world)
}

// outputWindow is how much of a rank's output its supervisor may hold.
const outputWindow = 128 << 10

// rankOutput applies the output options to one rank. Without any, and unpaced, the rank gets the supervisor's streams.
type rankOutput struct {
	options job.Output
	origin  job.Origin
	// replace says that no launcher has emptied the files.
	replace   bool
	linePause time.Duration

	to      [2]io.Writer
	midLine [2]bool
	// owed is the pause that the lines so far have earned.
	owed time.Duration
}

func (s *Supervisor) newOutput() *rankOutput {
	return &rankOutput{
		options: s.Instructions.Output, replace: s.Instructions.Alone, linePause: s.Instructions.LinePause,
		origin: job.Origin{World: s.world(), Rank: s.rank, Start: time.Now()},
	}
}

// choose says where the rank's stdout and stderr go.
func (o *rankOutput) choose(choice *rank.Streams) {
	choice.Stdout, choice.Stderr, choice.Tagged = rank.ToOurs, rank.ToOurs, o.options.Prefix != ""
	if ShapesOutput(o.options) {
		choice.Stdout, choice.Stderr = rank.ToPipe, rank.ToPipe
	}
	// The launcher that needs pacing gives its ranks a terminal too, on which they flush each line.
	if o.options.Terminal || o.linePause != 0 {
		choice.Stdout = rank.ToTerminal
	}
	if o.options.MergeStderr {
		choice.Stderr = rank.ToStdout
	}
}

// world holds as much as a pattern can ask about this rank.
func (s *Supervisor) world() *job.World {
	hosts, ranks := make([]job.Host, max(1, len(s.Instructions.Hosts))), make([]job.Rank, max(len(s.Instructions.HostOf), s.rank+1))
	hosts[0].Name = s.Sys.Hostname
	if len(s.Instructions.HostOf) > 0 {
		host := int(s.Instructions.HostOf[s.rank])
		ranks[s.rank].Host, hosts[host].Name = host, s.Instructions.Hosts[host]
	}
	return &job.World{Name: "mpishim", RankMap: job.NewRankMap(ranks, hosts)}
}

// open makes the rank's files, even if it never writes.
func (o *rankOutput) open(pid int) (err error) {
	o.origin.PID, o.origin.Now = pid, o.origin.Start
	for stream := job.Stdout; err == nil && (stream == job.Stdout || stream == job.Stderr && !o.options.MergeStderr); stream++ {
		o.origin.Stream = stream
		o.to[stream], err = o.destination(o.origin)
	}
	return err
}

// write hands a piece on in one write, since the other launcher mixes those of different ranks as they come.
func (o *rankOutput) write(piece link.Output) error {
	o.origin.Stream, o.origin.Now = piece.Stream, time.Now()
	prefix, midLine := o.options.Prefix.Expand(o.origin), &o.midLine[piece.Stream]
	var text []byte
	for line := range bytes.Lines(piece.Data) {
		if !*midLine {
			text = append(text, prefix...)
		}
		text, *midLine = append(text, line...), line[len(line)-1] != '\n'
	}
	if piece.Last && *midLine && prefix != "" {
		text = append(text, '\n')
	}
	_, err := o.to[piece.Stream].Write(text)
	if o.owed += o.pause(piece.Stream, text); o.owed >= leastSleep {
		time.Sleep(o.owed)
		o.owed = 0
	}
	return err
}

// pause returns the time that the launcher needs for some text that it was sent.
func (o *rankOutput) pause(stream job.Stream, text []byte) time.Duration {
	if !o.options.Shows(stream) && !slices.Contains(ownStreams, o.options.Files[stream]) {
		return 0
	}
	return o.linePause * time.Duration(bytes.Count(text, []byte{'\n'}))
}

// destination opens where a stream goes. A file stays open until the supervisor exits.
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
