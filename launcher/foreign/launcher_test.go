package foreign

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
)

// sleepingLauncher stands in for srun. Its scancel writes each signal's number to the returned file, and is slow with SIGTSTP.
func sleepingLauncher(t *testing.T) (*run, string) {
	t.Helper()
	table, log := process.NewTable(), filepath.Join(t.TempDir(), "signals")
	t.Cleanup(table.Close)
	child, err := table.Start(process.Spec{Path: "/bin/sleep", Argv: []string{"sleep", "100"}, Files: []uintptr{0, 1, 2}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Kill(child.PID, syscall.SIGKILL); <-child.Done(); child.Release() })
	return &run{launcher: &launcher{Process: child, table: table, signalStep: func(_ string, signal syscall.Signal) job.Command {
		script := fmt.Sprintf(`[ %d != %d ] || sleep 0.1; echo %[1]d >>"$0"`, signal, syscall.SIGTSTP)
		return job.Command{Argv: []string{"sh", "-c", script, log}, Env: os.Environ()}
	}}}, log
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			t.Fatal("waited in vain for " + what)
		}
	}
}

func TestALauncherThatWasStoppedBeforeItsStepWasKnownGoesOn(t *testing.T) {
	r, _ := sleepingLauncher(t)
	stopped := func() bool { return process.StatOf(r.launcher.PID).State == 'T' }
	r.obey(link.Suspend(true))
	_ = syscall.Kill(r.launcher.PID, syscall.SIGSTOP) // the kernel drops a SIGTSTP for an orphaned group
	await(t, "the stop", stopped)
	r.note(report{Kind: reportStep, Text: "1.0"})
	r.obey(link.Suspend(false))
	await(t, "the launcher to go on", func() bool { return !stopped() })
}

func TestSignalsReachAStepInTheirOrder(t *testing.T) {
	r, log := sleepingLauncher(t)
	r.note(report{Kind: reportStep, Text: "1.0"})
	r.obey(link.Suspend(true))
	r.obey(link.Suspend(false))
	want, got := fmt.Sprintf("%d\n%d\n", syscall.SIGTSTP, syscall.SIGCONT), []byte{}
	await(t, "both signals", func() bool { got, _ = os.ReadFile(log); return len(got) == len(want) })
	if string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
