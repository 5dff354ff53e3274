package race

import (
	"strings"
	"testing"
	"time"
)

func shell(script string) Runner {
	return Runner{Path: "/bin/sh", Argv: []string{"sh", "-c", script}, Env: []string{"PATH=/usr/bin:/bin", "WORD=hello"}}
}

func TestRunnersTakeTurnsUntilTheyFail(t *testing.T) {
	results := Race{Rounds: 4, Limit: time.Minute, Runners: []Runner{
		shell("echo $WORD; head -c 100000 /dev/zero"), shell("echo broken >&2; exit 3"),
	}}.Hold()
	if len(results[0].Runs) != 4 || results[0].Failure != "" {
		t.Fatalf("the sound runner has %d runs and the failure %q", len(results[0].Runs), results[0].Failure)
	}
	if run := results[0].Runs[3]; run.Bytes != 100006 || len(run.Output) != keptOutput || !strings.HasPrefix(run.Output, "hello\n") {
		t.Errorf("it wrote %d bytes, of which %d were kept: %.10q", run.Bytes, len(run.Output), run.Output)
	}
	if got := results[1]; len(got.Runs) != 0 || !strings.Contains(got.Failure, "status 3") || !strings.Contains(got.Failure, "broken") {
		t.Errorf("the broken runner: %+v", got)
	}
}

func TestAHangEndsAtTheLimit(t *testing.T) {
	got := Race{Rounds: 1, Limit: 10 * time.Millisecond, Runners: []Runner{shell("exec sleep 600")}}.Hold()[0]
	if !strings.Contains(got.Failure, "time limit") {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyHopelessPeersLeave(t *testing.T) {
	took := func(d time.Duration) Result { return Result{Runs: []Run{{Time: 9 * d}, {Time: d}}} }
	r := Race{Runners: []Runner{{}, {}, {MayLeave: true}, {MayLeave: true}, {MayLeave: true}, {MayLeave: true}}}
	left := []bool{5: true}
	r.dismiss([]Result{took(1), took(900), took(100), took(190), took(210), {Failure: "hung"}}, left)
	if [6]bool(left) != [6]bool{4: true, 5: true} {
		t.Errorf("left: %v", left)
	}
}
