package launcher

import (
	"slices"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
)

const statusKilled = job.StatusSignal + int(syscall.SIGKILL)

func (j *Job) exited(exit link.Exit) {
	world := j.worlds[exit.ID.World]
	if !j.markExited(world, exit.ID.Rank, max(exit.Status.Shell(), exit.Problem.Status)) {
		return
	}
	if world.usage[exit.ID.Rank] = exit.Usage; j.echo.ranks[exit.ID] {
		return
	}
	failure := job.Failure{Kind: job.FailedExit, Rank: exit.ID, Host: world.HostOf(exit.ID.Rank).Name, Code: exit.Status.Code, Memory: exit.Memory}
	inMPI := exit.Stage == job.StageInit || exit.Stage == job.StageWired
	switch {
	case exit.Problem.Status != 0:
		failure.Kind, failure.Code, failure.Text = job.FailedStart, exit.Problem.Status, exit.Problem.Text
		j.fail(failure)
		return
	case exit.Status.Signal != 0:
		failure.Kind, failure.Code = job.FailedSignal, int(exit.Status.Signal)
	case failure.Code == 0 && inMPI:
		failure.Kind = job.FailedUnfinalized
	case failure.Code == 0:
		failure.Kind = job.FailedDeserted // but only if others come to wait for it
	}
	switch {
	case failure.Kind == job.FailedDeserted:
	case j.Request.AllRanksRunOn, j.Request.PlainRanksRunOn && failure.Kind == job.FailedExit && !inMPI:
		j.record(failure)
	default:
		j.fail(failure)
	}
	if (exit.Stage == job.StageStarted || exit.Stage == job.StageInit) && world.deserter == nil {
		world.deserter = &failure
		j.checkDeserted(world)
	}
}

func (j *Job) markExited(world *worldState, rank, status int) (isNews bool) {
	if world.exited[rank] {
		return false
	}
	world.exited[rank], world.statuses[rank] = true, status
	j.ending.running--
	return true
}

// checkDeserted ends a job whose ranks wait for one that has left without joining them.
func (j *Job) checkDeserted(world *worldState) {
	if !world.waiting || world.deserter == nil {
		return
	}
	if world.deserter.Kind == job.FailedDeserted {
		j.record(*world.deserter)
	}
	j.stop(link.Stop(syscall.SIGTERM))
}

func (j *Job) lost(lost link.Lost) {
	name, finished := j.Hosts[lost.Hosts[0]].Name, true
	gone := job.NewIntSet(lost.Hosts...)
	for _, host := range gone {
		if j.hosts[host].asked {
			j.failReach(host, lost.Text)
		}
		finished = finished && !j.hosts[host].live()
		j.hosts[host].gone = true
	}
	if finished {
		return
	}
	j.failHost(name, lost.Text)
	for _, world := range j.worlds {
		for number, rank := range world.Ranks {
			if gone.Has(rank.Host) {
				j.markExited(world, number, job.StatusLaunch)
			}
		}
	}
}

// commandEnded ends the job when the scheduler's command for some agents was killed outright. Their
// links may live on, but whoever killed it meant the job.
func (j *Job) commandEnded(status int, text string, targets []link.Target) {
	if status != statusKilled || j.ending.sent {
		return
	}
	j.after(gatherTime, func() { // a killed agent gives that status too, and its link names the right host
		if first := targets[0].Host; j.hosts[first].live() && !j.ending.sent {
			j.failHost(j.Hosts[first].Name, text)
		}
	})
}

func (j *Job) failHost(name, text string) {
	// Slurm answers the death of srun by killing the step, and ranks may go a moment before their agent.
	if first := j.outcome.Failures; len(first) > 0 && wasKilled(first[0]) && time.Since(j.ending.failedAt) < time.Second {
		j.outcome.Failures, j.outcome.Status, j.ending.stopping = nil, 0, false
	}
	j.record(job.Failure{Kind: job.FailedHost, Host: name, Text: text})
	j.stopAnew(link.StopSoon)
}

func wasKilled(f job.Failure) bool {
	return (f.Kind == job.FailedSignal || f.Kind == job.FailedExit) && f.Status() == statusKilled && f.Memory == job.NoMemoryKill
}

// fail ends the job for a failure.
func (j *Job) fail(failure job.Failure) {
	j.record(failure)
	j.stop(link.Stop(syscall.SIGTERM))
}

// record notes a failure, unless it may be our own doing. The first one gives the exit status.
func (j *Job) record(failure job.Failure) {
	if j.ending.stopping {
		return
	}
	if j.outcome.Status == 0 {
		j.outcome.Status, j.ending.failedAt = failure.Status(), time.Now()
	}
	j.outcome.Failures = append(j.outcome.Failures, failure)
}

func (j *Job) stop(how link.Stop) {
	if !j.ending.stopping {
		j.stopAnew(how)
	}
}

// stopAnew also reaches a job that is stopping already, but each kind of Stop only once.
func (j *Job) stopAnew(how link.Stop) {
	if j.ending.stopping = true; !slices.Contains(j.ending.stops, how) {
		j.ending.stops = append(j.ending.stops, how)
		j.send(link.AllHosts, how)
	}
}
