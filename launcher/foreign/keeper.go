package foreign

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/agent"
	"mpishim/launcher/process"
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
		return 0, faultOf(agent.Execute(k.Sys, spec, become))
	}
	output, err := k.openOutput()
	if err != nil {
		return 0, err
	}
	spec.Files = append([]uintptr{0}, output.childEnds()...)
	sweeper := table.NewSweeper()
	defer sweeper.Dismiss()
	defer k.courier.Close()
	rank, err := k.start(table, sweeper, spec)
	if err != nil {
		return 0, err
	}
	output.start(rank.PID)
	if k.rank == 0 && len(k.Brief.StepVariables) > 0 {
		var step []string
		for _, name := range k.Brief.StepVariables {
			step = append(step, k.Sys.Env.Get(name))
		}
		k.report(report{Kind: reportStep, Text: strings.Join(step, ".")})
	}
	status := k.watch(rank, received)
	rank.Release()
	sweep(table, 0)
	if err := output.finish(); err != nil && (status == 0 || status == job.StatusSignal+int(syscall.SIGPIPE)) {
		say(fmt.Sprintf("%s: cannot write the output of rank %d: %v\n", k.Name, k.rank, err))
		return job.StatusLaunch, nil
	}
	return status, nil
}

// start does without a sweeper or a witness that cannot be had: the rank matters more.
func (k *Keeper) start(table *process.Table, sweeper *process.Sweeper, spec process.Spec) (rank *process.Process, err error) {
	table.AdoptOrphans()
	if agent.IsWrapper(k.Sys, spec.Path) {
		spec.Env = spec.Env.With(sweeper.Mark())
		_ = sweeper.Start(nil)
	}
	k.memory = process.WatchMemory()
	k.courier.Echo, k.courier.Deliver = k.Brief.Echo, func(signal syscall.Signal) { rank.Signal(signal) }
	_ = k.courier.Watch(table)
	problem := agent.Execute(k.Sys, spec, func(spec process.Spec) (err error) {
		rank, err = table.Start(spec)
		return err
	})
	return rank, faultOf(problem)
}

// become replaces this process with the rank, where nothing is left for a keeper to do.
func become(spec process.Spec) error {
	if err := os.Chdir(spec.Dir); err != nil {
		return err
	}
	return syscall.Exec(spec.Path, spec.Argv, spec.Env)
}

// chooseInput gives end-of-file to a rank that is not to read: Hydra would leave it waiting, and srun
// copies its input to every task.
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

// watch passes signals on until the rank ends.
func (k *Keeper) watch(rank *process.Process, received <-chan os.Signal) int {
	var timeout, kill <-chan time.Time
	if k.Brief.Timeout > 0 {
		timeout = time.After(k.Brief.Timeout)
	}
	told, late := false, false
	orphaned := time.NewTicker(daemonPoll)
	defer orphaned.Stop()
	for {
		select {
		case <-orphaned.C:
			if k.daemon.gone() {
				rank.Signal(syscall.SIGKILL) // Open MPI's daemon may die and leave its ranks
			}
		case signal := <-received:
			number, meaning := signals.MeaningOf(signal)
			told = told || meaning == signals.End
			k.pass(rank, number, meaning)
		case <-timeout:
			late, kill = true, time.After(k.Brief.Grace)
			rank.Signal(syscall.SIGTERM)
		case <-kill:
			rank.Signal(syscall.SIGKILL)
		case <-rank.Done():
			status := rank.Status()
			if late {
				say(fmt.Sprintf("%s: ended rank %d at the time limit of %s\n", k.Name, k.rank, k.Brief.Timeout))
				return job.StatusTimeout
			}
			k.reportEnd(status, told)
			return status.Shell()
		}
	}
}

func (k *Keeper) pass(rank *process.Process, signal syscall.Signal, meaning signals.Meaning) {
	switch {
	case meaning == signals.Ignore, k.Brief.SignalsRanks:
	case meaning == signals.Suspend, meaning == signals.Resume:
		rank.Signal(signal)
	default:
		k.courier.Pass(signal, signals.FromOutside)
	}
}

func (k *Keeper) reportEnd(status process.Status, told bool) {
	if kill := k.memory.Judge(status); kill != job.NoMemoryKill && !told {
		k.report(report{Kind: reportMemory, Code: int(kill)})
	}
	switch {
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
