// Package signals says which signals a launcher or agent takes, and what each one means.
package signals

import (
	"os"
	"os/signal"
	"slices"
	"sync"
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

// Watch takes over the signals. With keepNohup, a SIGHUP that we were started to ignore stays ignored,
// for the ranks too.
func Watch(keepNohup bool) <-chan os.Signal {
	defer watched.Store(true)
	return watch(keepNohup)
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

// Ahead makes a coming Watch quick. The runtime wakes a thread for each signal that it starts to take,
// and Ahead has that done beside the caller's work. Until release, a signal that would end the job
// calls end, on another goroutine, unless it is one for OnCrashSignal.
func Ahead(end func(syscall.Signal)) (release func()) {
	released, finished := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(finished)
		received := watch(true)
		defer signal.Stop(received)
		for {
			select {
			case <-released:
				return
			case got := <-received:
				if number, meaning := MeaningOf(got); meaning == End && !slices.Contains(crashSignals(), got) {
					end(number)
				}
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(released)
		<-finished
	})
}
