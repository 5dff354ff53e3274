package commands

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"mpishim/job"
	"mpishim/launcher/inspect"
	"mpishim/schedulers"
)

func (a *app) openInspection(allocation job.Allocation, known inspect.Launch) *inspect.Server {
	known.Host, known.JobID, known.Command = a.sys.Hostname, allocation.JobID, slices.Concat([]string{a.Name}, os.Args[1:])
	return inspect.Serve(known, a.began)
}

func inspectFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "json", Usage: "print JSON"},
		&cli.BoolFlag{Name: "here", Usage: "look only on this host, and do not ask the scheduler for the job's"},
	}
}

// inspect is "mpishim ps" and "mpishim stacks".
func (a *app) inspect(question inspect.Question) cli.ActionFunc {
	return func(c *cli.Context) error {
		words := slices.DeleteFunc(c.Args().Slice(), func(word string) bool { return word == "--json" })
		asJSON := c.Bool("json") || len(words) < c.NArg()
		if len(words) > 1 || len(words) == 0 && question == inspect.Stacks {
			return job.Usagef("%s takes the process id of one mpirun, or the id of its job; \"%s ps\" lists them", c.Command.Name, a.Name)
		}
		listed, err := inspect.List()
		if err != nil {
			return err
		}
		if len(words) == 0 {
			return a.Launches(summarize(listed), asJSON)
		}
		chosen := choose(listed, words[0])
		if len(chosen) == 0 && !c.Bool("here") {
			return a.inspectElsewhere(c.Command.Name, words[0], asJSON)
		}
		launches := make([]inspect.Launch, len(chosen))
		for i, one := range chosen {
			if launches[i], err = one.Ask(question); errors.Is(err, os.ErrDeadlineExceeded) {
				return fmt.Errorf("process %d does not answer; if it is stopped, let it go on with fg or \"kill -CONT %[1]d\"", one.PID)
			} else if err != nil {
				return err
			}
		}
		if len(chosen) == 0 {
			return a.noSuchLaunch(words[0], nil)
		}
		return a.Inspected(launches, question, asJSON)
	}
}

// summarize leaves out those that have just ended, and other users' sockets with a name like ours.
func summarize(listed []inspect.Listed) []inspect.Launch {
	const atOnce = 64
	launches := make([]inspect.Launch, len(listed))
	var asking errgroup.Group
	asking.SetLimit(atOnce)
	for i, one := range listed {
		asking.Go(func() (err error) {
			if launches[i], err = one.Ask(inspect.Summary); errors.Is(err, os.ErrDeadlineExceeded) {
				launches[i] = inspect.Launch{PID: one.PID, State: "stopped"}
			}
			return nil
		})
	}
	_ = asking.Wait()
	return slices.DeleteFunc(launches, func(launch inspect.Launch) bool { return launch.PID == 0 })
}

// choose finds the launch with a process id, or else the running launches of a job.
func choose(listed []inspect.Listed, id string) []inspect.Listed {
	if place := slices.IndexFunc(listed, func(one inspect.Listed) bool { return strconv.Itoa(one.PID) == id }); place >= 0 {
		return listed[place : place+1]
	}
	inJob := map[int]bool{}
	for _, launch := range summarize(listed) {
		inJob[launch.PID] = schedulers.IsJob(launch.JobID, id) && launch.State != "waiting"
	}
	return slices.DeleteFunc(listed, func(one inspect.Listed) bool { return !inJob[one.PID] })
}

// inspectElsewhere becomes the same command on the host of a job's script.
func (a *app) inspectElsewhere(command, jobID string, asJSON bool) error {
	there, err := schedulers.OnHostOf(a.sys, jobID, func(jobID string) []string {
		return []string{a.self, command, "--here", "--json=" + strconv.FormatBool(asJSON), "--", jobID}
	})
	if err != nil {
		return a.noSuchLaunch(jobID, err)
	}
	return syscall.Exec(there.Argv[0], there.Argv, there.Env)
}

func (a *app) noSuchLaunch(id string, schedulerSaid error) error {
	text := fmt.Sprintf("none of your launches on %s has the process id or job id %s; \"%s ps\" lists them", a.sys.Hostname, id, a.Name)
	if schedulerSaid != nil && !errors.Is(schedulerSaid, errors.ErrUnsupported) {
		text += "\n" + schedulerSaid.Error()
	}
	return job.Faultf(1, "%s", text)
}
