package dialect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// optionalSignals are those that Open MPI passes on, unless its list leaves them out, beside those that we always do.
var optionalSignals = []syscall.Signal{syscall.SIGXCPU, syscall.SIGXFSZ, syscall.SIGVTALRM, syscall.SIGPWR}

// finishSignals reads the list of signals to pass on: names, numbers, "all" or "none".
func (p *parser) finishSignals() error {
	const base, hnp = "ess_base_forward_signals", "ess_hnp_forward_signals"
	list := cmp.Or(p.forwarded, p.param(base, base), p.param(hnp, hnp))
	if list.value == "" && p.dialect.IsOpenMPI() {
		list.value = "all"
	}
	for _, word := range commaList(strings.ToUpper(list.value)) {
		signal := unix.SignalNum("SIG" + strings.TrimPrefix(word, "SIG"))
		if number, err := strconv.Atoi(word); err == nil {
			signal = syscall.Signal(number)
		}
		const firstRealTime, lastRealTime = 35, 64
		switch {
		case word == "ALL":
			p.request.Forward = append(p.request.Forward, optionalSignals...)
		case slices.Contains(optionalSignals, signal), signal == syscall.SIGWINCH, signal >= firstRealTime && signal <= lastRealTime:
			p.request.Forward = append(p.request.Forward, signal)
		case word == "NONE", slices.Contains([]syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGTSTP, syscall.SIGCONT}, signal):
		default:
			return lacking(list.source, "We cannot pass on "+word)
		}
	}
	return nil
}
