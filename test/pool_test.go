package test

import (
	"testing"

	"mpishim/test/rig"
)

func TestAPoolOnATerminal(t *testing.T) {
	t.Parallel()
	box := rig.New(t).Sandbox(t)
	box.Via("ssh")
	box.Setenv("TERM", "xterm")
	box.WriteFile("campaign", `#!/bin/bash
mpirun -n 1 true
mpirun -n 1 false
mpirun -n 1 sleep 1000 &
until [ -e go ]; do sleep 0.05; done
mpirun -n 4 true &
mpirun -n 1 sh -c 'read line; echo "got $line"; exec sleep 1000'
`)
	term := openTerminal(t, box)
	term.press("mpishim pool ./campaign\n")
	term.expect(`pool: 1 running, 0 waiting, 1 done, 1 failed; 1 of 4 slots in use`)
	box.WriteFile("go", "")
	term.expect(`pool: 2 running, 1 waiting, 1 done, 1 failed; 2 of 4 slots in use`)
	term.press(controlZ)
	term.expect(`Stopped`)
	term.press("fg\n")
	term.expect(`campaign`)
	term.press("typed\n")
	term.expect(`got typed`)
	term.press(controlC)
	term.expect(`\x1b\[r.*the pool ran for .*: 1 launch done, 4 failed`)
	term.expectStatus(130)
}
