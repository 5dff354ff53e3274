// Package soak launches jobs with seeded random faults, and looks for a hang, an orphan, a leftover
// file, lost output or a wrong exit status.
//
// Each launch has four ranks and runs as an ordinary user. It draws these from its seed.
//
// Draws → From:
//
//   - The way → One host, ssh, srun, or the stand-ins for pbs_tmrsh and pbsdsh; a flat tree or a chain. Or a
//     pool, with another launch beside it; direct mode under srun, or vendor mode over ssh
//   - The program → Our PMI client in any dialect or, one time in six, MPICH 5, Open MPI 5 or Intel MPI
//   - A wrapper → None, a script with a helper, one that ignores signals, timeout, or one that leaves a daemon
//   - The fault → None; a rank is killed, aborts, or exits before or after MPI_Init; --timeout; SIGINT,
//     SIGTERM, SIGHUP or Ctrl-Z; a late, closed or stalled reader; SIGKILL of the launcher, an agent, ssh or
//     srun
//   - The moment → 1 ms to 4 s after the start, and at the latest when all ranks run
//
// Direct and vendor mode leave out the faults whose outcome is the other launcher's to decide. A vendor's
// launcher that is stopped while it starts is excused its own proxies and session folder.
//
// Finding → Means:
//
//   - Hang → The launcher still runs a minute after the fault
//   - Orphan → A process of the job runs 20 seconds after the launcher's end
//   - Leftover files → New files in TMPDIR, HOME, the working directory or a host's /dev/shm. Not checked after
//     a SIGKILL of the launcher, an agent, ssh or srun
//   - Wrong status → Any but the one that the fault must give
//   - Lost output → A job that succeeded printed too few or too many bytes
package soak

import (
	"flag"
	"strings"
	"testing"
	"time"

	"mpishim/test/rig"
)

var (
	launches  = flag.Uint64("launches", 40, "how many jobs to launch")
	racing    = flag.Bool("races", false, "launch with a binary that has the race detector")
	firstSeed = flag.Uint64("seed", 1, "the first launch's seed, from which the others count up; 0 takes the time")
)

func TestSoak(t *testing.T) {
	first := *firstSeed
	if first == 0 {
		first = uint64(time.Now().Unix()) //nolint:gosec // it is past 1970
	}
	t.Logf("seeds %d to %d", first, first+*launches-1)
	trials := map[string][]trial{}
	for i := range *launches {
		trial := draw(first + i)
		trials[trial.way] = append(trials[trial.way], trial)
	}
	newRig := rig.New
	if *racing {
		newRig = rig.NewWithRaceDetector
	}
	r := newRig(t)
	for way, trials := range trials {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := clusterSite(t, r, way, trials)
			for _, trial := range trials {
				if findings := s.run(trial); len(findings) > 0 {
					t.Errorf("%v\n%s\nmpirun %s\n%.2000s\nreplay it with: make soak SEED=%d LAUNCHES=1",
						trial, strings.Join(findings, "\n"), strings.Join(trial.arguments(), " "), s.stderr(), trial.seed)
				}
			}
			t.Logf("%d launches", len(trials))
		})
	}
}

// TestEachCheckCanFail puts a launcher with one flaw in mpirun's place.
func TestEachCheckCanFail(t *testing.T) {
	const healthy = "yes ready | head -n 4; yes line | head -n 400\n"
	r := rig.New(t)
	for want, script := range map[string]string{
		"":               healthy,
		"hang":           "sleep 1000",
		"orphan":         healthy + "setsid -f sleep 1000",
		"leftover files": healthy + "mkdir $TMPDIR/session",
		"wrong status":   healthy + "exit 1",
		"lost output":    "(" + healthy + ") | head -c -1",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := newSite(r.Sandbox(t))
			s.box.WriteFile("flawed", "#!/bin/sh\n"+script)
			s.mpirun, s.settleLimit = "./flawed", 0
			if want == "hang" {
				s.hangLimit = 0
			}
			findings := s.run(trial{fault: faults()[0]})
			if got, _, _ := strings.Cut(strings.Join(findings, ""), ":"); got != want || len(findings) > 1 {
				t.Errorf("found %q", findings)
			}
			if err := s.box.NothingLeft(); err != nil {
				t.Error(err)
			}
		})
	}
}
