package test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"mpishim/test/rig"
)

// wrappedRank ignores Ctrl-C, and runs its program in a process group of its own.
const wrappedRank = `#!/bin/bash
trap 'echo staying' INT
timeout 1000 sh -c 'echo $$ >>pids; until [ -e done ]; do sleep 0.1; done; echo finished' &
until wait $!; do :; done
`

func (term *terminal) launchWrapped(line string) {
	term.t.Helper()
	term.box.WriteFile("wrapped", wrappedRank)
	term.press(line + "\n")
	term.expectRanks("RS")
}

func controlZStopsWrappedPrograms(term *terminal) {
	term.launchWrapped("mpirun -n 4 ./wrapped")
	term.press(controlZ)
	term.expect("Stopped")
	term.expectRanks("TD") // a shell that was stopped within its vfork shows as D
	term.press("touch done; fg\n")
	term.expect(`(finished\s+){4}`)
	term.expectStatus(0)
}

func secondControlCKills(term *terminal) {
	term.launchWrapped("mpirun --shim-grace 1h -n 4 ./wrapped")
	term.press(controlC)
	term.expect(`(staying\s+){4}`)
	time.Sleep(300 * time.Millisecond) // an earlier one counts as a copy of the first
	term.press(controlC)
	term.expectStatus(130)
}

func nohupOutlivesTheWindow(term *terminal) {
	term.launchWrapped("nohup mpirun -n 4 ./wrapped &")
	term.press("kill -HUP $$\n")
	if !rig.Eventually(func() bool { return syscall.Kill(term.shell, 0) != nil }) {
		term.t.Fatal("the shell lives on")
	}
	term.box.WriteFile("done", "")
	if !rig.Eventually(func() bool { return term.read("nohup.out") == strings.Repeat("finished\n", 4) }) {
		term.t.Fatalf("nohup.out holds %q", term.read("nohup.out"))
	}
}

func TestEndingsOnATerminal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, way := range []string{"local", "ssh", "slurm", "openpbs"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			box := r.Sandbox(t)
			box.Via(way)
			term := openTerminal(t, box)
			for _, play := range []func(*terminal){controlZStopsWrappedPrograms, secondControlCKills, nohupOutlivesTheWindow} {
				box.Output("rm", "-f", "pids", "done")
				play(term)
				if err := box.NothingLeft(term.shell); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
