package tree

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"mpishim/launcher/link"
)

func TestShellLineSurvivesEveryLoginShell(t *testing.T) {
	words := []string{"", "a b", "it's", `"$HOME"`, "`id`", "!!", `back\slash\`, `\'`, "*", "~", "é\t;&|<>(){}#"}
	line, err := ShellLine(append([]string{"printf", "%s/"}, words...))
	if err != nil {
		t.Fatal(err)
	}
	for _, shell := range []string{"sh", "bash", "tcsh"} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(shell, "is not installed")
			}
			got, err := exec.CommandContext(t.Context(), shell, "-c", line).Output()
			if want := strings.Join(words, "/") + "/"; err != nil || string(got) != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
	if _, err := ShellLine([]string{"a\nb"}); err == nil {
		t.Error("a line break was accepted")
	}
}

func TestCallersFormATreeInOrderOfArrival(t *testing.T) {
	var targets []link.Target
	for host := range 7 {
		targets = append(targets, link.Target{Host: host, Name: fmt.Sprint("N", host)})
	}
	board := New(Config{Setup: link.Setup{Fanout: 2}}).NewSwitchboard(targets)
	var parents []string
	for _, target := range slices.Backward(targets) {
		name := strings.ToLower(target.Name)
		host, parent, known := board.assign(link.Call{Name: name, Addresses: []string{name}})
		if !known || host != target.Host {
			t.Fatalf("%s was taken for host %d, known %v", name, host, known)
		}
		parents = append(parents, strings.Join(parent, ""))
	}
	if want := []string{"", "", "n6", "n6", "n5", "n5", "n4"}; !slices.Equal(parents, want) {
		t.Errorf("parents are %q, want %q", parents, want)
	}
	if _, parent, known := board.assign(link.Call{Name: "n0", Direct: true}); !known || parent != nil {
		t.Error("an agent that cannot reach its parent was not taken in")
	}
	for _, name := range []string{"n0", "elsewhere"} {
		if _, _, known := board.assign(link.Call{Name: name}); known {
			t.Errorf("an unexpected call from %s was taken", name)
		}
	}
}

// Such an agent would otherwise take the stopped launcher for lost.
func TestAnAgentThatLinksAfterCtrlZIsToldOfIt(t *testing.T) {
	node := New(Config{Up: func(link.Message) {}, Setup: link.Setup{Silence: link.Silence{Notice: time.Hour}}})
	defer node.Close()
	node.Send(link.Message{Host: link.AllHosts, Job: 1, Body: link.Open{}})
	node.Send(link.Message{Host: link.AllHosts, Job: 1, Body: link.Suspend(true)})
	near, far := net.Pipe()
	parent := link.New(far)
	defer parent.Close()
	go node.Adopt(1, link.New(near), link.Branch{})
	_, _ = parent.Receive() // the Setup
	_, _ = parent.Receive() // the Open
	if m, err := parent.ReceiveWithin(20 * time.Second); m.Body != link.Suspend(true) {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestAHostNameNeverReachesSSHAsAnOption(t *testing.T) {
	heard := make(chan link.Message, 1)
	node := New(Config{Up: func(m link.Message) { heard <- m }})
	node.Branch(link.Branch{Shell: []string{"ssh"}, Targets: []link.Target{{Name: "-Fnone"}}}, 1)
	if failure, _ := (<-heard).Body.(link.Unreached); !strings.Contains(failure.Text, "for an option") {
		t.Errorf("got %+v", failure)
	}
}
