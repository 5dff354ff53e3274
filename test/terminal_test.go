package test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"mpishim/test/rig"
)

// askingRank notes its process id. Rank 0 then answers each line of input, and ends the others at its end.
const askingRank = `#!/bin/bash
echo $$ >>pids
until [[ $MPISHIM_RANK == 0 || -e done ]]; do sleep 0.05; done
[[ $MPISHIM_RANK == 0 ]] || exit 0
while printf 'name? ' && read -r name; do echo "hello $name"; done
touch done
`

// A terminal is an interactive bash, with job control, that a test types into.
type terminal struct {
	t        *testing.T
	box      *rig.Sandbox
	keyboard *os.File
	shell    int
	seen     int // how much of the screen earlier expectations have used up
}

func openTerminal(t *testing.T, box *rig.Sandbox) *terminal {
	box.WriteFile("rank", askingRank)
	screen, err := os.Create(filepath.Join(box.Dir, "screen"))
	if err != nil {
		t.Fatal(err)
	}
	shell := box.Command("on", box.Env.Get("FROM"), "env", "PS1=[$?]$ ", "bash", "--norc", "--noediting", "-ib")
	keyboard, err := pty.Start(shell)
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		_, _ = io.Copy(screen, keyboard) // ends with an error when the terminal closes
		_, _ = screen.Close(), shell.Wait()
	}()
	t.Cleanup(func() { _ = keyboard.Close() })
	term := &terminal{t: t, box: box, keyboard: keyboard, shell: shell.Process.Pid}
	term.expectStatus(0)
	return term
}

func (term *terminal) press(keys string) {
	term.t.Helper()
	if _, err := term.keyboard.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
}

func (term *terminal) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(term.box.Dir, name)) // not there yet reads as empty
	return string(text)
}

func (term *terminal) expect(pattern string) {
	term.t.Helper()
	var place []int
	if !rig.Eventually(func() bool {
		place = regexp.MustCompile(pattern).FindStringIndex(term.read("screen")[term.seen:])
		return place != nil
	}) {
		term.t.Fatalf("the screen never showed %#q:\n%s", pattern, term.read("screen"))
	}
	term.seen += place[1]
}

func (term *terminal) expectStatus(status int) {
	term.t.Helper()
	term.expect(fmt.Sprintf(`\[%d\]\$ `, status))
}

// expectRanks waits until all four ranks are in one of the given states of /proc/PID/stat.
func (term *terminal) expectRanks(states string) {
	term.t.Helper()
	var found string
	if !rig.Eventually(func() bool {
		found = ""
		for pid := range strings.FieldsSeq(term.read("pids")) {
			stat, _ := os.ReadFile("/proc/" + pid + "/stat") // a rank that has gone has no state
			if _, rest, ok := strings.Cut(string(stat), ") "); ok {
				found += rest[:1]
			}
		}
		return len(found) == 4 && strings.Trim(found, states) == ""
	}) {
		term.t.Fatalf("the ranks' states are %q, want %q:\n%s", found, states, term.read("screen"))
	}
}

func (term *terminal) launch(ending string) {
	term.t.Helper()
	term.press("mpirun -n 4 ./rank " + ending + "\n")
	term.expect(`name\? `)
	term.expectRanks("RS")
}

func (term *terminal) converse(name string) {
	term.t.Helper()
	term.press(name + "\n")
	term.expect("hello " + name)
}

const (
	controlC = "\x03"
	controlD = "\x04"
	controlZ = "\x1a"
)

func controlCEndsTheJob(term *terminal) {
	term.launch("")
	term.converse("Ada")
	term.press(controlC)
	term.expectStatus(130)
}

func controlZStopsTheRanks(term *terminal) {
	const silence = 2 * time.Second
	term.press("export MPISHIM_SILENCE=" + silence.String() + "\n")
	term.launch("")
	term.press(controlZ)
	term.expect("Stopped")
	term.expectRanks("T")
	if term.box.Env.Get("FROM") != "here" {
		time.Sleep(silence + time.Second) // a stopped launcher is silent, but not lost
	}
	term.press("bg\n")
	term.expectRanks("RS")
	term.press("fg\n")
	term.expect(`fg\s+mpirun`)
	term.converse("Grace")
	term.press(controlD)
	term.expectStatus(0)
}

func backgroundJobLeavesTheKeyboardAlone(term *terminal) {
	term.launch("&")
	term.press("echo $((6 * 7))\n")
	term.expect("42")
	term.press("kill %1\n")
	term.expect(`Exit 143|Terminated`)
}

func closedWindowEndsTheJob(term *terminal) {
	term.launch("")
	term.press(controlZ)
	term.expect("Stopped")
	term.press("kill -HUP $$\n")
}

// A rank in the background of our terminal would be stopped for good by reading it.
func rankCannotOpenTheTerminal(term *terminal) {
	term.press("mpirun -n 4 cat /dev/tty\n")
	term.expect("/dev/tty: No such device")
	term.expectStatus(1)
}

func TestTerminal(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, way := range []string{"local", "ssh", "slurm", "openpbs"} {
		for name, play := range map[string]func(*terminal){
			"ctrl-c":     controlCEndsTheJob,
			"ctrl-z":     controlZStopsTheRanks,
			"background": backgroundJobLeavesTheKeyboardAlone,
			"dev-tty":    rankCannotOpenTheTerminal,
			"hang-up":    closedWindowEndsTheJob,
		} {
			t.Run(way+"/"+name, func(t *testing.T) {
				t.Parallel()
				box := r.Sandbox(t)
				box.Via(way)
				term := openTerminal(t, box)
				play(term)
				if err := box.NothingLeft(term.shell); err != nil {
					t.Fatal(err)
				}
			})
		}
	}
}
