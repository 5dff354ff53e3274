package foreign

import (
	"slices"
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
		lines := &lineWriter{to: &got}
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
