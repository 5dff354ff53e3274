package test

import (
	"bufio"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"mpishim/test/rig"
)

// Each start-up file loads the completion, and makes Ctrl-T print the line and clear it. All have the name that zsh insists on.
var completingShells = []struct {
	argv    []string
	startUp string
}{
	{[]string{"bash", "--rcfile", ".zshrc", "-i"}, `source <(mpishim completion bash)
		show() { printf '\nline=%s=\n' "$READLINE_LINE"; READLINE_LINE=; }; bind -x '"\C-t": show'`},
	{[]string{"zsh", "-d", "-i"}, `mpishim completion zsh >_mpishim; fpath+=$PWD; autoload compinit; compinit -u -D
		show() { printf '\nline=%s=\n' $BUFFER; BUFFER=; }; zle -N show; bindkey '^T' show`},
	{[]string{"fish", "-i", "-C", "source .zshrc"}, `mpishim completion fish | source
		bind \ct 'printf "\nline=%s=\n" (commandline); commandline ""'`},
}

func TestTabCompletesInRealShells(t *testing.T) {
	r := rig.New(t)
	for _, shell := range completingShells {
		t.Run(shell.argv[0], func(t *testing.T) {
			t.Parallel()
			box := r.Sandbox(t)
			box.Need("exec:" + shell.argv[0])
			box.Env = box.Env.With("TERM=xterm", "ZDOTDIR="+box.Dir, "LANG=C.UTF-8")
			box.WriteFile(".zshrc", shell.startUp+"\necho line=ready=\n")
			box.WriteFile("hosts.txt", "")
			box.WriteFile("hotel/room", "")
			box.WriteFile("solver", "#!/bin/sh\n")
			box.WriteFile("solver.in", "")
			box.WriteFile("../.local/share/fish/generated_completions/none", "") // or fish sets out to read every manual page
			typeLines(t, box, shell.argv)
		})
	}
}

func typeLines(t *testing.T, box *rig.Sandbox, argv []string) {
	t.Helper()
	shell := box.Command(argv...)
	terminal, err := pty.StartWithSize(shell, &pty.Winsize{Rows: 50, Cols: 200})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _, _ = terminal.Close(), shell.Process.Kill(), shell.Wait() }()
	defer time.AfterFunc(90*time.Second, func() { _ = shell.Process.Kill() }).Stop()
	screen := bufio.NewScanner(terminal)
	nextLine := func() string {
		for screen.Scan() {
			if _, line, found := strings.Cut(screen.Text(), "line="); found {
				return strings.TrimRight(line, "= \r")
			}
		}
		t.Fatal("the shell ended, or took too long")
		return ""
	}
	nextLine()
	for _, row := range []struct{ typed, added string }{
		{"mpishim doc", "tor"},
		{"mpishim module --t", "cl"},
		{"mpishim completion z", "sh"},
		{"mpishim doctor --js", "on"},
		{"mpishim run -n 2 --overs", "ubscribe"},
		{"mpiexec -genv A 1 -prepend-ra", "nk"},
		{"mpiexec -genv A=1 -prepend-ra", "nk"},
		{"mpirun -host a:2,b:2 --shim-gra", "ce"},
		{"mpirun --mca btl self --map-by nu", "ma"},
		{"mpirun --bind-to=so", "cket"},
		{"mpirun --shim-mode ve", "ndor"},
		{"mpirun -hostfile hos", "ts.txt"},
		{"mpirun -wdir ho", "tel/"},
		{"mpirun -n 4 mpishi", "m"},
		{"mpirun -n 4 ./solver solver.", "in"},
		{"mpirun -n 4 ./solver --overs", ""},
		{"mpirun -n 4 ./solver : --overs", "ubscribe"},
		{"mpirun -n hos", ""},
	} {
		if _, err := fmt.Fprint(terminal, row.typed, "\t\x14"); err != nil {
			t.Fatal(err)
		}
		if got := nextLine(); got != row.typed+row.added {
			t.Errorf("%q and Tab gave %q, want %q", row.typed, got, row.typed+row.added)
		}
	}
}
