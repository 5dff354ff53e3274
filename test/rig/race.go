package rig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// NewWithRaceDetector is New for a binary that is built with -race. A report from any host fails the
// test whose job made it.
func NewWithRaceDetector(t testing.TB) *Rig {
	t.Helper()
	r := newRig(t)
	r.Sandbox(t).Need("slow", "exec:gcc")
	r.detectsRaces = true
	check(t, r.linkBinary())
	return r
}

func (s *Sandbox) raceFolder() string { return s.home + ".races" }

// collectRaces has reports written to files, since nobody may be left to read an agent's stderr.
func (s *Sandbox) collectRaces() {
	s.t.Helper()
	check(s.t, os.Mkdir(s.raceFolder(), 0o755))
	check(s.t, os.Chmod(s.raceFolder(), os.ModeSticky|0o777))
	s.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(s.raceFolder(), "report"))
	s.t.Cleanup(func() {
		if reports := s.TakeRaces(); len(reports) > 0 {
			s.t.Errorf("the race detector reports:\n%s", strings.Join(reports, "\n"))
		}
	})
}

// TakeRaces returns the race detector's reports so far, one for each process, and forgets them.
func (s *Sandbox) TakeRaces() []string {
	s.t.Helper()
	files, err := filepath.Glob(filepath.Join(s.raceFolder(), "*"))
	check(s.t, err)
	var reports []string
	for _, file := range files {
		text, err := os.ReadFile(file)
		check(s.t, err)
		check(s.t, os.Remove(file))
		reports = append(reports, string(text))
	}
	return reports
}
