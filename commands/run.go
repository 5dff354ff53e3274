package commands

import (
	"errors"
	"fmt"
	"strings"

	"mpishim/dialect"
	"mpishim/job"
	"mpishim/launcher"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/schedulers"
)

// run is mpirun.
func (a *app) run(args []string) error {
	l, err := a.readCommandLine(args)
	if err != nil {
		return err
	}
	switch l.request.Action {
	case job.ActionHelp:
		return a.print(dialect.Help(l.request.Dialect, a.name) + "\n" + settingsHelp())
	case job.ActionVersion:
		return a.print(dialect.Version(a.name, l.request.Dialect, l.loaded()) + versionLine())
	default:
	}
	if err := l.findHosts(); err != nil {
		return err
	}
	if l.request.Action == job.ActionLaunch && l.mode == job.ModeNative {
		return l.runNative()
	}

	d, err := l.decide(nil)
	var foreign *foreignLaunch
	if err == nil && l.mode != job.ModeNative {
		foreign, err = a.planForeign(&d.Plan)
	}
	switch {
	case err != nil:
		return err
	case l.request.Action == job.ActionDryRunJSON:
		return a.print(string(planJSON(&d.Plan)))
	case l.request.Action == job.ActionDryRun:
		return a.print(planText(&d.Plan))
	}
	l.announce(d)
	outcome, err := foreign.start(l.settings.timingUnder(l.allocation.Scheduler).Grace)
	if err != nil {
		return err
	}
	return l.report(d, outcome)
}

func (l *launch) runNative() error {
	running := l.newJob()
	d, outcome, err := l.reachAndRun(running)
	running.Close()
	if ended, early := errors.AsType[*launcher.Ended](err); early {
		return l.report(nil, ended.Outcome)
	}
	if err != nil {
		return err
	}
	return l.report(d, outcome)
}

func (l *launch) reachAndRun(running *launcher.Job) (*decision, job.Outcome, error) {
	greetings, err := running.Reach(l.needed)
	if err != nil {
		return nil, job.Outcome{}, err
	}
	l.log.Debug("reached the hosts")
	d, err := l.decide(greetings)
	if err != nil {
		return nil, job.Outcome{}, err
	}
	l.announce(d)
	l.log.Debug("made the plan")
	outcome, err := running.Run(&d.World, l.spawner(d))
	l.log.Debug("the job has ended")
	return d, outcome, err
}

func (l *launch) newJob() *launcher.Job {
	return launcher.New(launcher.Options{
		Tools: l.tools(), Request: l.request, Hosts: l.hosts, Bootstrap: l.bootstrap, Self: l.self,
		Stdin: l.stdin, Stdout: l.stdout, Stderr: l.stderr,
		HangNotice: l.settings.hangNotice, Voice: voice{l.app},
		Setup: link.Setup{
			Env: l.inherited, HostVariables: schedulers.HostVariables(l.allocation), Limits: process.CurrentLimits(),
			Programs: l.request.Programs, Probe: l.probe(), Timing: l.settings.timingUnder(l.allocation.Scheduler),
			Fanout: l.settings.fanout, SignalsReachRanks: l.bootstrap.SignalsRanks, LogLevel: l.settings.log,
		},
	})
}

// announce shows what must be seen before the ranks start.
func (l *launch) announce(d *decision) {
	if task := l.allocation.Task; task != nil && task.Rank != 0 {
		return // every task has the same to say
	}
	for _, warning := range d.Warnings {
		l.say("warning: " + warning)
	}
	if l.request.DisplayMap {
		drawMap(l.stdout, &d.Plan)
	}
	if l.request.PrintRankMap {
		_ = l.print(byHost(&d.World, func(host string, ranks []string) string {
			return fmt.Sprintf("(%s:%s)\n", host, strings.Join(ranks, ","))
		}, func(rank int) any { return rank }))
	}
}

// byHost joins a line for each host that has ranks, made of a value for each of them.
func byHost(world *job.World, line func(host string, values []string) string, value func(rank int) any) string {
	values := make([][]string, len(world.Hosts))
	for number, rank := range world.Ranks {
		values[rank.Host] = append(values[rank.Host], fmt.Sprint(value(number)))
	}
	var text strings.Builder
	for host, list := range values {
		if len(list) > 0 {
			text.WriteString(line(world.Hosts[host].Name, list))
		}
	}
	return text.String()
}
