package pool

import (
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"mpishim/launcher/agent"
	"mpishim/launcher/signals"
)

// RelayFlag is the first argument of this binary when it is to call Relay.
const RelayFlag = "--shim-relay"

const (
	// relayDelay spares short launches the scheduler's command. They have nothing to checkpoint.
	relayDelay = 2 * time.Second
	relayExit  = time.Second
)

// Relay writes the number of each signal that it gets, until its stdin ends.
func Relay(received <-chan os.Signal) {
	go func() {
		for signal := range received {
			number, _ := signals.MeaningOf(signal)
			fmt.Println(int(number))
		}
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// startRelay lets an agent inside the launcher hear the signals that the scheduler sends only to its own tasks.
func (p *Pool) startRelay(local *agent.Agent) {
	command, err := p.Bootstrap.SignalRelay([]string{p.Self, RelayFlag})
	if err == nil {
		p.relay, err = p.Processes.StartHelper(command)
	}
	if err != nil {
		p.Log.Note("cannot listen for the scheduler's signals", "error", err)
		return
	}
	go func(from io.Reader) {
		for number := 0; ; local.Signalled(syscall.Signal(number)) {
			if _, err := fmt.Fscanln(from, &number); err != nil {
				return
			}
		}
	}(p.relay.Stdout)
}

func (p *Pool) endRelay() {
	if p.relay != nil {
		_ = p.relay.Stdin.Close()
		p.relay.Finish(relayExit)
	}
}
