package launcher

import (
	"syscall"

	"mpishim/job"
	"mpishim/launcher/link"
)

func (j *Job) exited(exit link.Exit) {
	world := j.worlds[exit.ID.World]
	if !j.markExited(world, exit.ID.Rank, max(exit.Status.Shell(), exit.Problem.Status)) {
		return
	}
	world.usage[exit.ID.Rank] = exit.Usage
	failure := job.Failure{Kind: job.FailedExit, Rank: exit.ID, Host: world.HostOf(exit.ID.Rank).Name, Code: exit.Status.Code}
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
	if exit.Stage == job.StageStarted && world.deserter == nil {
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
	j.fail(job.Failure{Kind: job.FailedHost, Host: name, Text: lost.Text})
	for _, world := range j.worlds {
		for number, rank := range world.Ranks {
			if gone.Has(rank.Host) {
				j.markExited(world, number, job.StatusLaunch)
			}
		}
	}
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
		j.outcome.Status = failure.Status()
	}
	j.outcome.Failures = append(j.outcome.Failures, failure)
}

func (j *Job) stop(how link.Stop) {
	if !j.ending.stopping {
		j.ending.stopping = true
		j.send(link.AllHosts, how)
	}
}
