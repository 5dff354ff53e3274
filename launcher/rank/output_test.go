package rank

import (
	"bytes"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/poll"
	"mpishim/launcher/process"
)

// A link's writer may still hold a piece whose credit has come back. So each piece is looked at only
// when several more have been read, and a buffer that is used again too soon shows.
func TestOutputStaysWithinItsWindowAndIntactUntilItIsReleased(t *testing.T) {
	const ranks, window = 8, 256 << 10
	var onItsWay atomic.Int64
	sent := make(chan link.Output, window)
	var poller poll.Loop
	defer poller.Close()
	o := newOutputs(&poller, window, func(body any) {
		piece, _ := body.(link.Output)
		if before := onItsWay.Add(int64(piece.Cost)) - int64(piece.Cost); before >= window && !piece.Last {
			t.Errorf("a piece was sent with %d bytes on their way", before)
		}
		sent <- piece
	})
	var written, shown [ranks][]byte
	for rank := range ranks {
		ends, err := process.EndsFromChild()
		if err != nil {
			t.Fatal(err)
		}
		written[rank] = randomLines(uint64(rank), 1<<(2*rank+4))
		o.add(&outputStream{descriptor: ends.Ours, piece: link.Output{ID: job.RankID{Rank: rank}}})
		go func() {
			pipe := os.NewFile(uintptr(ends.Theirs), "stdout")
			_, _ = pipe.Write(written[rank])
			_ = pipe.Close()
		}()
	}
	var held []link.Output
	showAllBut := func(count int) {
		for ; len(held) > count; held = held[1:] {
			shown[held[0].ID.Rank] = append(shown[held[0].ID.Rank], held[0].Data...)
			held[0].Payload.Release()
		}
	}
	for open := ranks; open > 0; {
		piece := <-sent
		if held = append(held, piece); piece.Last {
			open--
		}
		onItsWay.Add(-int64(piece.Cost))
		o.credit(piece.Cost)
		showAllBut(2 * buffersPerWindow)
	}
	showAllBut(0)
	o.drain()
	for rank := range ranks {
		if !bytes.Equal(shown[rank], written[rank]) {
			t.Errorf("rank %d: the %d bytes shown are not the %d written", rank, len(shown[rank]), len(written[rank]))
		}
	}
}

// randomLines returns a megabyte or so, which ends in mid-line.
func randomLines(seed uint64, longest int) (text []byte) {
	random := rand.New(rand.NewPCG(seed, 0))
	for len(text) < 1<<20 {
		text = append(text, '\n')
		text = append(text, bytes.Repeat([]byte{byte('a' + random.IntN(26))}, 1+random.IntN(2*longest))...)
	}
	return text
}

func TestABareLineFeedOnAConsoleStaysAStepDown(t *testing.T) {
	if got, want := string(forUsersTerminal([]byte("a\r\nb\nc\r"))), "a\nb\x1bDc\r"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
