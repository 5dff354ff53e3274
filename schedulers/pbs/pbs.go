// Package pbs reads a job of PBS Professional, OpenPBS or Torque, and spells the commands that start
// tasks in it.
package pbs

import (
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

const (
	name       job.Scheduler = "pbs"
	torqueName job.Scheduler = "torque"
)

// Scheduler is PBS Professional or OpenPBS.
type Scheduler struct{ scheduler.Defaults }

// Torque is their fork, which has pbsdsh alone.
type Torque struct{ Scheduler }

// Traits describes PBS.
func (Scheduler) Traits() scheduler.Traits {
	return scheduler.Traits{
		Name: name, Title: "PBS", Aliases: []string{"tm"}, Bootstraps: []string{tmrsh, dsh, "pbs", "tm"}, Programs: []string{tmrsh, dsh},
		Shells: []string{tmrsh}, Daemons: job.Names{"pbs_mom"},
		Variables: scheduler.Variables{
			Job: "PBS_JOBID", Queue: []string{"PBS_QUEUE"}, TaskMark: "PBS_TASKNUM",
			Host: job.Names{"PBS_NODENUM", "PBS_TASKNUM", "PBS_VNODENUM", "PBS_MOMPORT"},
			// A task gets a bare PATH, and is PBS_BATCH in an interactive job too.
			Shared: job.Names{"PATH", "PBS_ENVIRONMENT", "PBS_NODEFILE"},
		},
	}
}

// Traits leaves the words for the bootstrap to PBS, whose code serves both.
func (t Torque) Traits() scheduler.Traits {
	ofPBS := t.Scheduler.Traits()
	return scheduler.Traits{Name: torqueName, Title: ofPBS.Title, Daemons: ofPBS.Daemons, Variables: ofPBS.Variables}
}

// Check warns where agents will be no tasks of the job.
func (Scheduler) Check(sys machine.System, _ job.Allocation) []scheduler.Finding {
	if !canStartTasks(sys) {
		return scheduler.FallsBackToSSH("neither " + tmrsh + " nor " + dsh + " is on PATH or in PBS_EXEC")
	}
	return nil
}
