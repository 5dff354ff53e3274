package streams

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/link"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// showAll has each rank print the text twice, all of them once before any goes on.
func showAll(t *testing.T, config Config, ranks int, text []byte) {
	t.Helper()
	config.Failed = func(err error) { t.Error(err) }
	w := NewWriter(config)
	if err := w.AddWorld(&job.World{RankMap: job.NewRankMap(make([]job.Rank, ranks), make([]job.Host, 1))}); err != nil {
		t.Error(err)
	}
	for _, last := range []bool{false, true} {
		for rank := range ranks {
			w.Put(0, link.Output{ID: job.RankID{Rank: rank}, Data: text, Last: last})
		}
	}
	<-w.Close()
}

// sharedPipe is made non-blocking behind the runtime's back, as another process would do it.
func sharedPipe(t *testing.T, nonBlockingEnd int) (reader, writer *os.File) {
	t.Helper()
	var ends [2]int
	must(t, unix.Pipe2(ends[:], unix.O_CLOEXEC))
	reader, writer = os.NewFile(uintptr(ends[0]), "reader"), os.NewFile(uintptr(ends[1]), "writer")
	must(t, unix.SetNonblock(ends[nonBlockingEnd], true))
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

func TestOutputWaitsForAStreamThatTurnedNonBlocking(t *testing.T) {
	reader, writer := sharedPipe(t, 1)
	text := bytes.Repeat([]byte("line\n"), 1<<20)
	go func() {
		showAll(t, Config{Stdout: writer, Stderr: io.Discard}, 1, text)
		_ = writer.Close()
	}()
	if shown, _ := io.ReadAll(reader); !bytes.Equal(shown, bytes.Repeat(text, 2)) {
		t.Errorf("%d of %d bytes were shown", len(shown), 2*len(text))
	}
}

func TestInputWaitsForAStreamThatTurnedNonBlocking(t *testing.T) {
	reader, writer := sharedPipe(t, 0)
	rank, toRank := io.Pipe()
	go Feed(toRank, reader)
	for range 1000 {
		_, err := writer.WriteString("x")
		must(t, err)
		_, err = rank.Read(make([]byte, 1))
		must(t, err)
	}
}

func TestMoreOutputFilesThanDescriptors(t *testing.T) {
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	const ranks = 100
	folder := t.TempDir()
	showAll(t, Config{Options: job.Output{Files: [2]job.Pattern{job.Pattern(folder + "/%r")}}}, ranks, []byte("line\n"))
	for rank := range ranks {
		if text, _ := os.ReadFile(filepath.Join(folder, fmt.Sprint(rank))); string(text) != "line\nline\n" {
			t.Errorf("rank %d's file holds %q", rank, text)
		}
	}
}

func TestAnOutputFileThatIsOurOwnStreamKeepsWhatItHolds(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer func() { must(t, log.Close()) }()
	_, _ = log.WriteString("before\n")
	showAll(t, Config{Options: job.Output{Files: [2]job.Pattern{job.Pattern(log.Name())}}, Stderr: log}, 1, []byte("line\n"))
	_, _ = log.WriteString("after\n")
	if text, _ := os.ReadFile(log.Name()); string(text) != "before\nline\nline\nafter\n" {
		t.Errorf("the log holds %q", text)
	}
}

func TestOutputThatMustWaitIsCopiedBeforeItIsReleased(t *testing.T) {
	var shown bytes.Buffer
	lent := []byte("other\n")
	w := NewWriter(Config{Stdout: &shown})
	must(t, w.AddWorld(&job.World{RankMap: job.NewRankMap(make([]job.Rank, 2), make([]job.Host, 1))}))
	w.Put(0, link.Output{Data: []byte("name? ")})
	w.Put(0, link.Output{ID: job.RankID{Rank: 1}, Data: lent, Payload: link.Lent(func() { copy(lent, "used!") })})
	w.Put(0, link.Output{Data: []byte("Ada\n")})
	<-w.Close()
	if shown.String() != "name? Ada\nother\n" {
		t.Errorf("shown: %q", &shown)
	}
}
