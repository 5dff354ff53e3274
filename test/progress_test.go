package test

import (
	"strings"
	"testing"

	"mpishim/test/rig"
)

const erased = `\r\x1b\[K`

// heldLaunch opens a terminal on login. There ssh to n2 waits for the file "reach", and rank 3 for "init".
func heldLaunch(t *testing.T, r *rig.Rig) *terminal {
	box := r.Sandbox(t)
	box.Via("ssh")
	box.Setenv("TERM", "xterm")
	box.WriteFile("held-ssh", "#!/bin/sh\ncase \" $* \" in *' n2 '*) until [ -e reach ]; do sleep 0.05; done; esac\nexec ssh \"$@\"\n")
	box.WriteFile("held-rank", "#!/bin/sh\n[ $MPISHIM_RANK != 3 ] || until [ -e init ]; do sleep 0.05; done\nexec mpishim hello\n")
	return openTerminal(t, box)
}

func slowLaunchShowsEachStage(term *terminal) {
	term.press("mpirun -launcher-exec ./held-ssh -n 4 ./held-rank\n")
	term.expect(`mpirun: \x1b\[36m1/2 hosts reached\x1b\[0m \(\d+s\)`)
	term.box.WriteFile("reach", "")
	term.expect(`2/2 hosts reached, 4/4 ranks started, 0 through MPI_Init`)
	term.box.WriteFile("init", "")
	term.expect(erased + `(Hello from rank \d of 4 on .*\n){4}\[0\]`)
}

func interruptErasesTheLine(term *terminal) {
	term.press("NO_COLOR=1 mpirun -launcher-exec ./held-ssh -n 4 ./held-rank\n")
	term.expect(`mpirun: 1/2 hosts reached \(`)
	term.press(controlC)
	term.expect(erased + `mpirun: the job was ended by signal 2`)
	term.expectStatus(130)
}

// The time limits hold each job past the moment at which progress would show.
func othersShowNoProgress(term *terminal) {
	term.press("mpirun -launcher-exec ./held-ssh --timeout 3 -n 4 true 2>log & " +
		"TERM=dumb mpirun -launcher-exec ./held-ssh --timeout 3 -n 4 true & " +
		"mpirun -launcher-exec ./held-ssh --timeout 3 -n 4 true & " +
		"mpirun -host login -n 2 sleep 3; wait\n")
	term.expectStatus(0)
	if text := term.read("log") + term.read("screen"); strings.Contains(text, "hosts reached") || strings.Count(text, "time limit") != 3 {
		term.t.Errorf("the log and the screen hold:\n%q", text)
	}
}

func TestProgress(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for name, play := range map[string]func(*terminal){
		"stages": slowLaunchShowsEachStage, "interrupt": interruptErasesTheLine, "silent": othersShowNoProgress,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(heldLaunch(t, r))
		})
	}
}
