package streams

import (
	"strings"
	"testing"

	"mpishim/job"
	"mpishim/launcher/link"
)

func TestTheStatusLineGivesWayToAllOtherOutput(t *testing.T) {
	var screen strings.Builder
	w := NewWriter(Config{Stdout: &screen, Stderr: &screen})
	must(t, w.AddWorld(&job.World{RankMap: job.NewRankMap(make([]job.Rank, 1), make([]job.Host, 1))}))
	w.Status("")
	w.Status("one")
	<-w.Status("two")
	w.Put(0, link.Output{Data: []byte("prompt> ")})
	w.Status("hidden")
	w.Put(0, link.Output{Data: []byte("answer\n")})
	w.Status("three")
	w.Note(job.Stderr, "note\n")
	w.Status("four")
	w.Status("")
	w.Status("five")
	w.Close()
	<-w.Status("late")
	shown := strings.NewReplacer("\r"+eraseToEnd, "<erase>", "\r"+wrapOff, "[", wrapOn+eraseToEnd, "]").Replace(screen.String())
	if want := "[one][two]<erase>prompt> answer\n[three]<erase>note\n[four]<erase>[five]<erase>"; shown != want {
		t.Errorf("the screen got %q, want %q", shown, want)
	}
}
