// Package signals says which signals a launcher or agent takes, and what each one means.
package signals

import (
	"os"
	"os/signal"
	"syscall"
)

// A Meaning is what a signal asks of a job.
type Meaning int

// The meanings.
const (
	Ignore  Meaning = iota
	End             // end the job
	Pass            // pass it on to the ranks
	Suspend         // stop the ranks, then ourselves
	Resume
)

func table() map[syscall.Signal]Meaning {
	meanings := map[syscall.Signal]Meaning{
		syscall.SIGINT: End, syscall.SIGTERM: End, syscall.SIGHUP: End,
		syscall.SIGUSR1: Pass, syscall.SIGUSR2: Pass, syscall.SIGALRM: Pass,
		syscall.SIGTSTP: Suspend, syscall.SIGCONT: Resume,
		// Taking SIGPIPE turns a write to a closed stdout into an error, so that we still clean up.
		syscall.SIGPIPE: Ignore,
	}
	for _, crash := range crashSignals() {
		meanings[crash.(syscall.Signal)] = End
	}
	return meanings
}

// MeaningOf looks a signal up.
func MeaningOf(received os.Signal) (syscall.Signal, Meaning) {
	number, _ := received.(syscall.Signal)
	return number, table()[number]
}

func watch(keepNohup bool) chan os.Signal {
	var taken []os.Signal
	for number := range table() {
		if number != syscall.SIGHUP || !keepNohup || !signal.Ignored(number) {
			taken = append(taken, number)
		}
	}
	received := make(chan os.Signal, 32)
	signal.Notify(received, taken...)
	return received
}
