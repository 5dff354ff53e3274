package agent

import (
	"bytes"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// The pieces are looked at only when their credit is due, so a buffer that is used again too soon shows.
func TestOutputStaysWithinItsWindowAndIntactUntilItsCredit(t *testing.T) {
	const ranks, window = 8, 256 << 10
	var onItsWay atomic.Int64
	sent := make(chan link.Output, window)
	o := newOutputs(window, func(body any) {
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
	for open := ranks; open > 0; {
		piece := <-sent
		if shown[piece.ID.Rank] = append(shown[piece.ID.Rank], piece.Data...); piece.Last {
			open--
		}
		onItsWay.Add(-int64(piece.Cost))
		o.credit(piece.Cost)
	}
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
