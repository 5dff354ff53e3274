package agent

import (
	"os"
	"testing"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// Ctrl-Z can come between the last host's greeting and the plan.
func TestRanksThatStartInASuspendedJobAreStopped(t *testing.T) {
	processes := process.NewTable()
	defer processes.Close()
	env, pids := job.Env(os.Environ()), make(chan int, 1)
	tools := Tools{System: job.System{Env: env, FS: job.RootFS("")}, Processes: processes}
	a := Start(tools, 0, link.Setup{Env: env, Window: minBuffer}, &link.Greeting{Facts: &job.Facts{}}, func(m link.Message) {
		if started, ok := m.Body.(link.Started); ok {
			pids <- started.PID
		}
	})
	defer a.AwaitCleanUp()
	defer a.Abandon()

	a.Deliver(link.Message{Body: link.Suspend(true)})
	a.Deliver(link.Message{Body: link.Start{Report: true, World: &job.World{
		Hosts: []job.Host{{Name: "n1"}}, Placement: job.Placement{Ranks: []job.Rank{{}}},
		Programs: []job.Program{{Argv: []string{"sleep", "100"}, Dir: t.TempDir()}},
	}}})
	pid := <-pids
	awaitState(t, pid, 'T')
	a.Deliver(link.Message{Body: link.Suspend(false)})
	awaitState(t, pid, 'S')
}

func awaitState(t *testing.T, pid int, want byte) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(time.Millisecond) {
		if state, _ := process.StateOf(pid); state == want {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the rank is in state %c, want %c", state, want)
		}
	}
}
