package commands

import (
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"mpishim/internal/hostlist"
	"mpishim/job"
	"mpishim/launcher"
	"mpishim/launcher/inspect"
	"mpishim/launcher/owner"
	"mpishim/launcher/pool"
	"mpishim/launcher/process"
	"mpishim/plan"
	"mpishim/report"
	"mpishim/survey"
)

// pool reaches the hosts once, and serves every mpirun below its command.
func (a *app) pool(args []string) error {
	if len(args) > 0 && slices.Contains([]string{"-h", "--help", "-help"}, args[0]) {
		return a.Print(report.PoolUsage)
	}
	a.takePoolVariable()
	planned, err := plan.ReadPool(a.sys, a.self, args)
	if err != nil {
		return err
	}
	command, problem := survey.Resolve(a.sys, job.Program{Argv: planned.Argv, Dir: a.sys.Dir}, a.sys.Env)
	if problem.Status != 0 {
		return problem.Err()
	}
	hosts := a.openAgents(planned.Draft, planned.Request, nil, a.newLog(planned.Settings.Log), false)
	defer hosts.close()
	surveys, err := hosts.Reach(planned.Needed)
	if ended, early := errors.AsType[*launcher.Ended](err); early {
		return report.ExitStatus(ended.Outcome.Status)
	} else if hosts.EraseProgress(); err != nil {
		return err
	}
	hosts.Close() // it was only for the surveys
	welcome, err := planned.Welcome(surveys)
	if err != nil {
		return err
	}
	socket := "pool/" + rand.Text()
	listener, err := owner.Listen(socket)
	if err != nil {
		return err
	}
	began, view := time.Now(), a.WatchPool(planned.Allocation.Warnings)
	server := pool.NewServer(hosts.pool, pool.Sharing{
		Welcome: welcome, Limits: process.CurrentLimits(), Whole: process.CurrentLimits().InPool(a.openFileLimit()), Changed: view.Show, Lost: view.Lost,
	})
	a.openInspection(planned.Allocation, inspect.Launch{Pool: true, State: "running", Hosts: hostlist.Fold(welcome.Allocation.Hosts())}).AnswerWith(view.Inspect)
	go listener.Serve(server.Take)
	env := a.sys.Env.With(poolVariable + "=" + socket + " " + a.poolScope(planned.Allocation))
	end, err := pool.RunCommand(a.sys, a.processes, process.Spec{Path: command.Path, Argv: planned.Argv, Env: env}, a.signals.Watch(true))
	if listener.Close(); end.Signal != 0 {
		server.Cancel(end.Signal, a.signals.Watch(true))
	}
	view.Close(server.Close(), time.Since(began))
	if err != nil {
		return err
	}
	return report.ExitStatus(end.Status)
}
