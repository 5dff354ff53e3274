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

// Supervise runs the rank and returns its status, as a shell would give it.
func (s *Supervisor) Supervise(table *process.Table, received <-chan os.Signal) int {
	s.daemon = findDaemon()
	status, err := s.supervise(table, received)
	if err == nil {
		return status
	}
	status = job.StatusOf(err)
	if s.Instructions.Alone {
		say(fmt.Sprintf("%s: cannot start rank %d on %s: %v\n", s.Name, s.rank, s.Sys.Hostname, err))
	}
	s.report(report{Kind: reportStart, Code: status, Text: err.Error()})
	return status
}

func (s *Supervisor) supervise(table *process.Table, received <-chan os.Signal) (int, error) {
	if err := s.takeSlot(); err != nil {
		return 0, err
	}
	if s.Instructions.Limits != nil {
		s.Instructions.Limits.Apply()
	}
	spec, err := s.describe()
	if err != nil {
		return 0, err
	}
	if err := s.chooseInput(); err != nil {
		return 0, err
	}
	if s.Instructions.Alone && s.Instructions.Timeout == 0 && !ShapesOutput(s.Instructions.Output) {
		return 0, rank.Execute(s.Sys, spec, become).Err()
	}
	return s.run(table, spec, received)
}

// run does for one rank what an agent does for many.
func (s *Supervisor) run(table *process.Table, spec process.Spec, received <-chan os.Signal) (int, error) {
	var poller poll.Loop
	defer poller.Close()
	said, exited := mailbox.New[any](), make(chan rank.Exit, 1)
	group := rank.NewGroup(rank.Config{
		System: s.Sys, Processes: table, Poller: &poller, Timing: s.Instructions.Timing, Window: outputWindow,
		SignalsReachRanks: s.Instructions.SignalsRanks,
		Send:              said.Put, Exited: func(exit rank.Exit) { exited <- exit },
	})
	defer group.Dismiss()
	if group.Begin(); rank.IsWrapper(s.Sys, spec.Path) {
		spec.Env = spec.Env.With(group.Mark())
		group.Guard()
	}
	output, streams := s.newOutput(), rank.Streams{Stdin: rank.FromOurs}
	output.choose(&streams)
	pid, problem := group.Start(rank.Rank{ID: job.RankID{Rank: s.rank}, Spec: spec, Streams: streams})
	if problem.Status != 0 {
		group.Close()
		return 0, problem.Err()
	}
	s.reportStep()
	written := make(chan error)
	go func() { written <- s.passOn(said, group, output, pid) }()
	status := s.watch(group, exited, received)
	group.Close()
	said.Put(nil)
	if err := <-written; err != nil && (status == 0 || status == job.StatusSignal+int(syscall.SIGPIPE)) {
		say(fmt.Sprintf("%s: cannot write the output of rank %d: %v\n", s.Name, s.rank, err))
		return job.StatusLaunch, nil
	}
	return status, nil
}

// passOn writes what the group sends, up to a nil.
func (s *Supervisor) passOn(said *mailbox.Box[any], group *rank.Group, output *rankOutput, pid int) error {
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
			say(s.Awaited([]string{s.Sys.Hostname}, body))
		case link.Warning:
			say(fmt.Sprintf("%s: rank %d: %s\n", s.Name, s.rank, body.Text))
		case nil:
			if ok {
				return err
			}
		}
	}
}

// become replaces this process with the rank, where nothing is left for a supervisor to do.
func become(spec process.Spec) error {
	if err := os.Chdir(spec.Dir); err != nil {
		return err
	}
	return syscall.Exec(spec.Path, spec.Argv, spec.Env)
}

// chooseInput gives end-of-file to a rank that is not to read: one launcher would leave it waiting, and
// another copies its input to every task.
func (s *Supervisor) chooseInput() error {
	if s.Instructions.Stdin.Has(s.rank) {
		return nil
	}
	null, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.Dup3(null, 0, 0), unix.Close(null))
}

// watch passes signals on until the rank has ended, and what it left running has been dealt with.
func (s *Supervisor) watch(group *rank.Group, exited <-chan rank.Exit, received <-chan os.Signal) (status int) {
	var timeout <-chan time.Time
	if s.Instructions.Timeout > 0 {
		timeout = time.After(s.Instructions.Timeout)
	}
	orphaned, finished, late := time.NewTicker(daemonPoll), make(chan struct{}), false
	defer orphaned.Stop()
	for {
		select {
		case <-orphaned.C:
			if s.daemon.gone() {
				group.Stop(link.Stop{Signal: syscall.SIGKILL}) // Open MPI's daemon may die and leave its ranks
			}
		case signal := <-received:
			s.pass(group, signal)
		case <-timeout:
			late = true
			group.Stop(link.Stop{Signal: syscall.SIGTERM, Grace: s.Instructions.Timing.Grace})
		case exit := <-exited:
			s.reportEnd(exit, group.Stopping())
			status = exit.Status.Shell()
			go func() {
				defer close(finished)
				s.finish(group, exit)
			}()
		case <-finished:
			if late {
				say(fmt.Sprintf("%s: ended rank %d at the time limit of %s\n", s.Name, s.rank, s.Instructions.Timeout))
				return job.StatusTimeout
			}
			return status
		}
	}
}

// finish must go by its own rank's success, since it hears of no other.
func (s *Supervisor) finish(group *rank.Group, exit rank.Exit) {
	succeeded := exit.Status.Shell() == 0
	if succeeded && !s.Instructions.Timing.EndLeftovers {
		if group.Settle(); !group.Stopping() {
			return
		}
	}
	if group.Stopping() { // the launcher's SIGKILL ends the ranks, but may not come once they are gone
		group.Stop(link.Stop{Grace: s.Instructions.Timing.TermGrace})
	}
	group.EndLeftovers()
}

func (s *Supervisor) pass(group *rank.Group, received os.Signal) {
	switch signal, meaning := signals.MeaningOf(received); meaning {
	case signals.End:
		group.Stop(link.Stop{Grace: link.Unbounded})
		group.Received(signal)
	case signals.Pass:
		group.Received(signal)
	case signals.Suspend, signals.Resume:
		if !s.Instructions.SignalsRanks {
			group.Suspend(meaning == signals.Suspend)
		}
	case signals.Ignore:
	}
}

func (s *Supervisor) reportStep() {
	var step []string
	for _, name := range s.Instructions.StepVariables {
		step = append(step, s.Sys.Env.Get(name))
	}
	if s.rank == 0 && len(step) > 0 {
		s.report(report{Kind: reportStep, Text: strings.Join(step, ".")})
	}
}

func (s *Supervisor) reportEnd(exit rank.Exit, told bool) {
	if exit.Memory != job.NoMemoryKill {
		s.report(report{Kind: reportMemory, Code: int(exit.Memory)})
	}
	switch status := exit.Status; {
	case told:
		s.report(report{Kind: reportEnded, Code: status.Shell()})
	case status.Signal != 0:
		s.report(report{Kind: reportSignal, Code: int(status.Signal)})
	case status.Code != 0 || s.Instructions.ReportSuccess:
		s.report(report{Kind: reportExit, Code: status.Code})
	}
}

func (s *Supervisor) report(r report) {
	if !s.Instructions.Alone {
		r.Rank, r.Host = s.rank, s.Sys.Hostname
		say(r.String())
	}
}

// say writes to stderr at once. If that fails, nobody is left to tell.
func say(text string) { _, _ = os.Stderr.WriteString(text) }
