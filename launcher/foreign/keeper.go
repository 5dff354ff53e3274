package foreign

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/mailbox"
	"mpishim/launcher/poll"
	"mpishim/launcher/process"
	"mpishim/launcher/rank"
	"mpishim/launcher/signals"
)

// Keep runs the rank and returns its status, as a shell would give it.
func (k *Keeper) Keep(table *process.Table) int {
	received := signals.Watch(true)
	k.daemon = findDaemon()
	status, err := k.keep(table, received)
	if err == nil {
		return status
	}
	status = job.StatusOf(err)
	if k.Brief.Alone {
		say(fmt.Sprintf("%s: cannot start rank %d on %s: %v\n", k.Name, k.rank, k.Sys.Hostname, err))
	}
	k.report(report{Kind: reportStart, Code: status, Text: err.Error()})
	return status
}

func (k *Keeper) keep(table *process.Table, received <-chan os.Signal) (int, error) {
	if err := k.takeSeat(); err != nil {
		return 0, err
	}
	if k.Brief.Limits != nil {
		k.Brief.Limits.Apply()
	}
	spec, err := k.describe()
	if err != nil {
		return 0, err
	}
	if err := k.chooseInput(); err != nil {
		return 0, err
	}
	if k.Brief.Alone && k.Brief.Timeout == 0 && !ShapesOutput(k.Brief.Output) {
		return 0, faultOf(rank.Execute(k.Sys, spec, become))
	}
	return k.run(table, spec, received)
}

// run does for one rank what an agent does for many.
func (k *Keeper) run(table *process.Table, spec process.Spec, received <-chan os.Signal) (int, error) {
	var poller poll.Loop
	defer poller.Close()
	said, exited := mailbox.New[any](), make(chan rank.Exit, 1)
	group := rank.NewGroup(rank.Config{
		System: k.Sys, Processes: table, Poller: &poller, Timing: k.Brief.Timing, Window: outputWindow,
		SignalsReachRanks: k.Brief.SignalsRanks, InTask: k.Brief.InTask,
		Send: said.Put, Exited: func(exit rank.Exit) { exited <- exit },
	})
	defer group.Dismiss()
	if group.Begin(); rank.IsWrapper(k.Sys, spec.Path) {
		spec.Env = spec.Env.With(group.Mark())
		group.Guard()
	}
	output, streams := k.newOutput(), rank.Streams{Stdin: rank.FromOurs}
	output.choose(&streams)
	pid, problem := group.Start(rank.Rank{ID: job.RankID{Rank: k.rank}, Spec: spec, Streams: streams})
	if problem.Status != 0 {
		group.Close()
		return 0, faultOf(problem)
	}
	k.reportStep()
	written := make(chan error)
	go func() { written <- k.passOn(said, group, output, pid) }()
	status := k.watch(group, exited, received)
	group.Close()
	said.Put(nil)
	if err := <-written; err != nil && (status == 0 || status == job.StatusSignal+int(syscall.SIGPIPE)) {
		say(fmt.Sprintf("%s: cannot write the output of rank %d: %v\n", k.Name, k.rank, err))
		return job.StatusLaunch, nil
	}
	return status, nil
}

// passOn writes what the group sends, up to a nil.
func (k *Keeper) passOn(said *mailbox.Box[any], group *rank.Group, output *rankOutput, pid int) error {
	err, cut := output.open(pid), sync.OnceFunc(group.CutOutput)
	for {
		if err != nil {
			cut()
		}
		<-said.Ready()
		switch body, ok := said.Take(); body := body.(type) {
		case link.Output:
			if err == nil {
				err = output.write(body)
			}
			body.Payload.Release()
			group.Credit(body.Cost)
		case link.Awaited:
			say(k.Awaited([]string{k.Sys.Hostname}, body))
		case link.Warning:
			say(fmt.Sprintf("%s: rank %d: %s\n", k.Name, k.rank, body.Text))
		case nil:
			if ok {
				return err
			}
		}
	}
}

// become replaces this process with the rank, where nothing is left for a keeper to do.
func become(spec process.Spec) error {
	if err := os.Chdir(spec.Dir); err != nil {
		return err
	}
	return syscall.Exec(spec.Path, spec.Argv, spec.Env)
}

// chooseInput gives end-of-file to a rank that is not to read: one launcher would leave it waiting, and
// another copies its input to every task.
func (k *Keeper) chooseInput() error {
	if k.Brief.Stdin.Has(k.rank) {
		return nil
	}
	null, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.Dup3(null, 0, 0), unix.Close(null))
}

// watch passes signals on until the rank has ended, and what it left running has been dealt with.
func (k *Keeper) watch(group *rank.Group, exited <-chan rank.Exit, received <-chan os.Signal) (status int) {
	var timeout <-chan time.Time
	if k.Brief.Timeout > 0 {
		timeout = time.After(k.Brief.Timeout)
	}
	orphaned, finished, late := time.NewTicker(daemonPoll), make(chan struct{}), false
	defer orphaned.Stop()
	for {
		select {
		case <-orphaned.C:
			if k.daemon.gone() {
				group.Stop(link.Stop{Signal: syscall.SIGKILL}) // Open MPI's daemon may die and leave its ranks
			}
		case signal := <-received:
			k.pass(group, signal)
		case <-timeout:
			late = true
			group.Stop(link.Stop{Signal: syscall.SIGTERM, Grace: k.Brief.Timing.Grace})
		case exit := <-exited:
			k.reportEnd(exit, group.Stopping())
			status = exit.Status.Shell()
			go func() {
				defer close(finished)
				k.finish(group, exit)
			}()
		case <-finished:
			if late {
				say(fmt.Sprintf("%s: ended rank %d at the time limit of %s\n", k.Name, k.rank, k.Brief.Timeout))
				return job.StatusTimeout
			}
			return status
		}
	}
}

// finish must go by its own rank's success, since it hears of no other.
func (k *Keeper) finish(group *rank.Group, exit rank.Exit) {
	succeeded := exit.Status.Shell() == 0
	if succeeded && !k.Brief.Timing.EndLeftovers {
		if group.Settle(); !group.Stopping() {
			return
		}
	}
	if group.Stopping() { // the launcher's SIGKILL ends the ranks, but may not come once they are gone
		group.Stop(link.Stop{Grace: k.Brief.Timing.TermGrace})
	}
	group.EndLeftovers()
}

func (k *Keeper) pass(group *rank.Group, received os.Signal) {
	switch signal, meaning := signals.MeaningOf(received); meaning {
	case signals.End:
		group.Stop(link.Stop{Grace: link.Unbounded})
		group.Received(signal)
	case signals.Pass:
		group.Received(signal)
	case signals.Suspend, signals.Resume:
		if !k.Brief.SignalsRanks {
			group.Suspend(meaning == signals.Suspend)
		}
	case signals.Ignore:
	}
}

func (k *Keeper) reportStep() {
	var step []string
	for _, name := range k.Brief.StepVariables {
		step = append(step, k.Sys.Env.Get(name))
	}
	if k.rank == 0 && len(step) > 0 {
		k.report(report{Kind: reportStep, Text: strings.Join(step, ".")})
	}
}

func (k *Keeper) reportEnd(exit rank.Exit, told bool) {
	if exit.Memory != job.NoMemoryKill {
		k.report(report{Kind: reportMemory, Code: int(exit.Memory)})
	}
	switch status := exit.Status; {
	case told:
		k.report(report{Kind: reportEnded, Code: status.Shell()})
	case status.Signal != 0:
		k.report(report{Kind: reportSignal, Code: int(status.Signal)})
	case status.Code != 0 || k.Brief.ReportSuccess:
		k.report(report{Kind: reportExit, Code: status.Code})
	}
}

func (k *Keeper) report(r report) {
	if !k.Brief.Alone {
		r.Rank, r.Host = k.rank, k.Sys.Hostname
		say(r.String())
	}
}

// say writes to stderr at once. If that fails, nobody is left to tell.
func say(text string) { _, _ = os.Stderr.WriteString(text) }
