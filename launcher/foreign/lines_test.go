package foreign

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type writes []string

func (w *writes) Write(data []byte) (int, error) {
	*w = append(*w, string(data))
	return len(data), nil
}

func TestALineIsWrittenInOnePieceUnlessItsEndIsLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got writes
		lines := &lineWriter{to: &got, tagged: true}
		for _, text := range []string{"[0] er", "r", "\n[0] name? "} {
			if err := lines.write([]byte(text)); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(lineLinger)
		synctest.Wait()
		if want := (writes{"[0] err\n", "[0] name? "}); !slices.Equal(got, want) {
			t.Errorf("wrote %q, want %q", got, want)
		}
	})
}

func TestPromptsAndProgressBarsDoNotWait(t *testing.T) {
	for _, c := range []struct {
		text          string
		tagged, shown bool
	}{
		{"name? ", false, true},
		{"[0] \r 10%", true, true},
		{"[0] name? ", true, false},
		{strings.Repeat("x", 4096), false, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			var got writes
			lines := &lineWriter{to: &got, tagged: c.tagged}
			if err := lines.write([]byte(c.text)); err != nil {
				t.Fatal(err)
			}
			time.Sleep(promptLinger)
			synctest.Wait()
			if shown := len(got) > 0; shown != c.shown {
				t.Errorf("%.20q shown: %v", c.text, shown)
			}
			_ = lines.flush()
		})
	}
}
