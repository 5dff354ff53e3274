package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/config"
	"mpishim/job"
	"mpishim/launcher"
	"mpishim/launcher/streams"
	"mpishim/plan"
)

// A Record is what a launch remembers of itself, as far as it came.
type Record struct {
	Command   *plan.Command
	Resources plan.Resources
	Mode      job.Mode
	Plan      *plan.Plan
	Outcome   job.Outcome
	// Prepared is when the hosts were known, and Planned when the plan was.
	Began, Prepared, Planned time.Time
	Timeline                 launcher.Timeline
}

// Wanted reports whether the launch leaves a report or a line in the job log. Of the copies that a
// scheduler started together, the first speaks for all.
func (r *Record) Wanted() bool {
	settings := r.Command.Settings
	return r.Command.Request.Action == job.ActionLaunch && (settings.Report != "" || settings.JobLog != "") && r.isFirst()
}

func (r *Record) isFirst() bool {
	task := r.Resources.Allocation.Task
	return task == nil || task.Rank == 0
}

// firstTaskLead lets the first task print a refusal before the exit of another ends the step.
const firstTaskLead = 500 * time.Millisecond

// Close says how a launch ended, with the error that stopped it if it never ran, and writes the report and
// the job log's line. It returns the exit status.
func (c *Console) Close(r *Record, err error) ExitStatus {
	if ended, early := errors.AsType[*launcher.Ended](err); early {
		r.Outcome, err = ended.Outcome, nil
	}
	status, refusal := job.StatusOf(err), ""
	switch {
	case err == nil && r.Command.Request.Action.IsDryRun():
	case err == nil:
		status = c.sayOutcome(r)
	case r.isFirst():
		refusal = err.Error()
		c.Say(refusal)
	default: // every task arrives at the same refusal
		time.Sleep(firstTaskLead)
	}
	if r.Wanted() {
		status = c.account(r, status, refusal)
	}
	return ExitStatus(status)
}

// CheckFile refuses a report that could not be written, without touching an earlier one.
func CheckFile(settings *config.Settings) error {
	file := settings.ReportFile()
	if file == "" {
		return nil
	}
	err := unix.Access(file, unix.W_OK)
	if errors.Is(err, unix.ENOENT) {
		err = unix.Access(path.Dir(file), unix.W_OK|unix.X_OK)
	} else if info, _ := os.Stat(file); info != nil && info.IsDir() {
		err = unix.EISDIR
	}
	if err != nil {
		return job.Usagef("%s: cannot write the report to %s: %w; name a file in a folder of yours", settings.Given("report").Origin, file, err)
	}
	return nil
}

// account writes the report and the job log's line. It returns the exit status, which a failure in that may change.
func (c *Console) account(r *Record, status int, refusal string) int {
	settings, report := r.Command.Settings, r.summarise(c.Version, status, refusal, time.Now())
	if err := c.writeReport(settings.Report, report); err != nil {
		c.sayLast(c.message(fmt.Sprint("cannot write the report: ", err)))
		status = cmp.Or(status, job.StatusLaunch)
		report.Status = status
	}
	if target := settings.JobLog; target != "" {
		line, err := json.Marshal(report.summary)
		if err == nil {
			err = appendJobLog(target, append(line, '\n'))
		}
		if err != nil {
			c.sayLast(c.message(fmt.Sprintf("warning: the job is not in the job log: %v\ntell whoever set %s", err, settings.Given("job-log").Origin)))
		}
	}
	return status
}

func (c *Console) writeReport(form string, report fullReport) error {
	switch form {
	case "":
		return nil
	case config.ReportText:
		c.sayLast(c.message(report.text()))
		return nil
	case config.ReportJSON:
		line, err := json.Marshal(report)
		c.sayLast(string(line) + "\n")
		return err
	}
	return c.writeNamed(form, indentedJSON(report))
}

// writeNamed replaces a file, but appends to our own stdout or stderr, which may be a job's log.
func (c *Console) writeNamed(file string, content []byte) error {
	if stream, ours := streams.Named(file, job.Stdout, c.Stdout, c.Stderr); ours {
		_, err := [...]*os.File{c.Stdout, c.Stderr}[stream].Write(content)
		return err
	}
	return os.WriteFile(file, content, 0o666)
}
