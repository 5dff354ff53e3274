package commands

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"mpishim/job"
	"mpishim/launcher/streams"
)

// givesAccount reports whether this launch leaves a report or a line in the job log. Of the copies
// that a scheduler started together, the first speaks for all.
func (l *launch) givesAccount() bool {
	task := l.allocation.Task
	return l.request.Action == job.ActionLaunch && (l.settings.report != "" || l.settings.jobLog != "") && (task == nil || task.Rank == 0)
}

func (l *launch) reportFile() string {
	if report := l.settings.report; report != reportText && report != reportJSON {
		return report
	}
	return ""
}

// checkReportFile refuses a report that could not be written, without touching an earlier one.
func (l *launch) checkReportFile() error {
	file := l.reportFile()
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
		return job.Usagef("%s: cannot write the report to %s: %w; name a file in a folder of yours", l.settings.given["report"].origin, file, err)
	}
	return nil
}

// account says how the launch ended, and then writes the report and the job log's line.
func (l *launch) account(ending error) error {
	ended, refusal := time.Now(), ""
	if _, said := errors.AsType[exitStatus](ending); !said && ending != nil {
		refusal = ending.Error()
	}
	status := l.conclude(ending)
	report := l.summarise(status, refusal, ended)
	if err := l.writeReport(report); err != nil {
		l.sayLast(l.message(fmt.Sprint("cannot write the report: ", err)))
		status = cmp.Or(status, job.StatusLaunch)
		report.Status = status
	}
	if target := l.settings.jobLog; target != "" {
		line, err := json.Marshal(report.summary)
		if err == nil {
			err = appendJobLog(target, append(line, '\n'))
		}
		if err != nil {
			l.sayLast(l.message(fmt.Sprintf("warning: the job is not in the job log: %v\ntell whoever set %s", err, l.settings.given["job-log"].origin)))
		}
	}
	return exitStatus(status)
}

func (l *launch) writeReport(report fullReport) error {
	switch l.settings.report {
	case "":
		return nil
	case reportText:
		l.sayLast(l.message(report.text()))
		return nil
	case reportJSON:
		line, err := json.Marshal(report)
		l.sayLast(string(line) + "\n")
		return err
	}
	return l.writeNamed(l.settings.report, indentedJSON(report))
}

// writeNamed replaces a file, but appends to our own stdout or stderr, which may be a job's log.
func (a *app) writeNamed(file string, content []byte) error {
	if stream, ours := streams.Named(file, job.Stdout, a.stdout, a.stderr); ours {
		_, err := [...]*os.File{a.stdout, a.stderr}[stream].Write(content)
		return err
	}
	return os.WriteFile(file, content, 0o666)
}
