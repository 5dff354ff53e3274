package foreign

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/process"
	"mpishim/launcher/signals"
)

const parentPoll = time.Second

// Keep runs the rank and returns its status, as a shell would give it.
func (k *Keeper) Keep(table *process.Table) int {
	received := signals.Watch(true)
	k.parent = os.Getppid()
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
		return 0, become(spec)
	}
	output, err := k.openOutput()
	if err != nil {
		return 0, err
	}
	spec.Files = append([]uintptr{0}, output.childEnds()...)
	table.AdoptOrphans()
	rank, err := table.Start(spec)
	if errors.Is(err, syscall.ENOEXEC) {
		rank, err = table.Start(spec.ThroughShell())
	}
	if err != nil {
		return 0, job.Faultf(job.StatusNotExecutable, "%s: %w", spec.Path, err)
	}
	output.start(rank.PID)
	if step := k.Sys.Env.Get("SLURM_STEP_ID"); k.rank == 0 && step != "" {
		k.report(report{Kind: reportStep, Text: k.Sys.Env.Get("SLURM_JOB_ID") + "." + step})
	}
	status := k.watch(rank, received)
	rank.Release()
	sweep(table, 0)
	if err := output.finish(); err != nil && status == 0 {
		say(fmt.Sprintf("%s: cannot write the output of rank %d: %v\n", k.Name, k.rank, err))
		return job.StatusLaunch, nil
	}
	return status, nil
}

// become replaces this process with the rank, where nothing is left for a keeper to do.
func become(spec process.Spec) error {
	err := os.Chdir(spec.Dir)
	if err == nil {
		err = syscall.Exec(spec.Path, spec.Argv, spec.Env)
	}
	if errors.Is(err, syscall.ENOEXEC) {
		return become(spec.ThroughShell())
	}
	return job.Faultf(job.StatusNotExecutable, "%s: %w", spec.Path, err)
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
	// Polled, since a parent-death signal comes also when the parent's forking thread ends.
	orphaned := time.NewTicker(parentPoll)
	defer orphaned.Stop()
	for {
		select {
		case <-orphaned.C:
			if os.Getppid() != k.parent {
				rank.Signal(syscall.SIGKILL) // Open MPI's daemon may die and leave its ranks
			}
		case signal := <-received:
			number, meaning := signals.MeaningOf(signal)
			told = told || meaning == signals.End
			if meaning != signals.Ignore && !k.Brief.SignalsRanks {
				rank.Signal(number)
			}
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

func (k *Keeper) reportEnd(status process.Status, told bool) {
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
