package signals

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// A Catcher takes a process's signals, from its start until a job or agent watches them. Only one goroutine may use it.
type Catcher struct {
	watched  atomic.Bool
	received chan os.Signal
	release  func()
}

// Catch has end called, on another goroutine, for a signal that would make the Go runtime print a dump
// and that comes before Watch.
func Catch(end func(syscall.Signal)) *Catcher {
	c := &Catcher{release: func() {}}
	go func() {
		received := make(chan os.Signal, 1)
		signal.Notify(received, crashSignals()...)
		if number, _ := MeaningOf(<-received); !c.watched.Load() {
			end(number)
		}
	}()
	return c
}

// Watch takes over the signals. Later calls return the same channel, so that none is lost in between. With
// keepNohup, a SIGHUP that we were started to ignore stays ignored, for the ranks too.
func (c *Catcher) Watch(keepNohup bool) <-chan os.Signal {
	if c.received == nil {
		c.received = watch(keepNohup)
		c.watched.Store(true)
		c.release()
	}
	return c.received
}

// Ahead makes a coming Watch quick. The runtime wakes a thread for each signal that it starts to take,
// and Ahead has that done beside the caller's work. Until Watch or Release, any other signal that would
// end a job calls end, on another goroutine.
func (c *Catcher) Ahead(end func(syscall.Signal)) {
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
	c.release = sync.OnceFunc(func() {
		close(released)
		<-finished
	})
}

// Release undoes Ahead, where no Watch will come.
func (c *Catcher) Release() { c.release() }

// Also adds signals to those that Watch yields. It does so beside the caller's work, as the runtime ignores them until then.
func (c *Catcher) Also(more []syscall.Signal) {
	go func() {
		for _, number := range more {
			if !signal.Ignored(number) {
				signal.Notify(c.received, number)
			}
		}
	}()
}
