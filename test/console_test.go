package test

import (
	"strings"
	"testing"

	"github.com/creack/pty"

	"mpishim/launcher/streams"
	"mpishim/test/rig"
)

// askingProgram prints through stdio, asks for a number, and then waits until a debugger lets it go.
const askingProgram = `#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

volatile int waiting = 1;

int main(int argc, char **argv) {
  int rank, number = 0;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    printf("a number, please\n");
    if (scanf("%d", &number) != 1) return 1;
    printf("twice that is %d\n", 2 * number);
    while (waiting) usleep(10000);
  }
  return MPI_Finalize();
}
`

const (
	controlA         = "\x01"
	controlBackslash = "\x1c"
	backspace        = "\x7f"
	arrowUp          = "\x1b[A"
)

// expectUsualModes checks that the shell has its terminal back as it was.
func (term *terminal) expectUsualModes() {
	term.t.Helper()
	term.press("stty -g | cmp - modes && echo same-$((1 + 1))\n")
	term.expect("same-2")
}

func (term *terminal) noteModes() {
	term.t.Helper()
	term.press("export TERM=xterm; stty -g >modes\n")
	term.expectStatus(0)
}

func debuggerIsUsable(term *terminal) {
	const prompt = `\(gdb\) `
	term.box.Need("exec:gdb")
	term.noteModes()
	term.press("mpirun -n 1 gdb -q -nx -iex 'set pagination off' -iex 'set style enabled off' ./ask\n")
	term.expect(prompt)
	term.press("rint 6*8" + backspace + "7" + controlA + "p\r")
	term.expect(`\$1 = 42`)
	term.expect(prompt)
	term.press(arrowUp + "0\r")
	term.expect(`\$2 = 420`)
	term.expect(prompt)
	term.press("half a line" + controlC)
	term.expect("Quit")
	term.expect(prompt)

	term.press("run\r")
	term.expect("a number, please")
	term.press("29" + backspace + "1\r")
	term.expect("twice that is 42")
	term.press(controlC)
	term.expect("received signal SIGINT")
	term.expect(prompt)

	term.press(controlZ)
	term.expect("Stopped")
	term.press("fg\n")
	term.expect(`fg\s+mpirun`)
	term.press("print waiting = 0\r")
	term.expect(`\$3 = 0`)
	term.expect(prompt)
	term.press("continue\r")
	term.expect("exited normally")
	term.expect(prompt)
	term.press("quit\r")
	term.expectStatus(0)
	term.expectUsualModes()
}

func consoleFollowsTheWindow(term *terminal) {
	resize := func(rows, columns uint16) {
		if err := pty.Setsize(term.keyboard, &pty.Winsize{Rows: rows, Cols: columns}); err != nil {
			term.t.Fatal(err)
		}
	}
	term.box.WriteFile("sizes", "#!/bin/sh\nwhile :; do stty size </dev/tty; sleep 0.1; done\n")
	resize(30, 100)
	term.noteModes()
	term.press("mpirun --shim-terminal yes -n 1 ./sizes\n")
	term.expect("30 100")
	resize(40, 120)
	term.expect("40 120")
	term.press(controlBackslash)
	term.expectStatus(131)
	term.expectUsualModes()
}

// Once the rank with the console has gone, Ctrl-C must end the others.
func consoleEndsWithItsRank(term *terminal) {
	term.noteModes()
	term.press("PS1='inner> ' mpirun -n 1 sh : -n 3 sleep 1000\n")
	term.expect(`\ninner> `)
	term.press(controlD)
	if !rig.Eventually(term.signalsOnControlC) {
		term.t.Fatalf("the terminal still passes Ctrl-C as a key:\n%s", term.read("screen"))
	}
	term.press(controlC)
	term.expectStatus(130)
	term.expectUsualModes()
}

func (term *terminal) signalsOnControlC() bool {
	screen, _ := streams.ScreenOf(term.keyboard)
	return string(screen.Interrupt) == controlC
}

func outputIsLineBuffered(mode string) func(*terminal) {
	return func(term *terminal) {
		term.press("mpirun --shim-mode " + mode + " -n 1 ./ask\n")
		term.expect("a number, please")
		term.press("4\n")
		term.expect("twice that is 8")
		term.press(controlC)
		term.expectStatus(130)
	}
}

func TestConsole(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, c := range []struct {
		name, ways string
		play       func(*terminal)
	}{
		{"gdb", "local ssh slurm", debuggerIsUsable},
		{"window", "local slurm", consoleFollowsTheWindow},
		{"rank-leaves", "local ssh", consoleEndsWithItsRank},
		{"line-buffered", "local ssh slurm openpbs", outputIsLineBuffered("native")},
		{"line-buffered-direct", "slurm", outputIsLineBuffered("direct")},
		{"line-buffered-vendor", "local", outputIsLineBuffered("vendor")},
	} {
		for way := range strings.FieldsSeq(c.ways) {
			t.Run(way+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				box := r.Sandbox(t)
				box.Via(way)
				box.Load("mpich5")
				box.WriteFile("ask.c", askingProgram)
				box.Build("ask")
				term := openTerminal(t, box)
				c.play(term)
				if err := box.NothingLeft(term.shell); err != nil {
					t.Fatal(err)
				}
			})
		}
	}
}
