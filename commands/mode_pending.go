package commands

import (
	"errors"

	"mpishim/job"
	"mpishim/launcher/process"
)

const rankEntry = "--shim-rank"

func runRank([]string) int { return job.StatusLaunch }

func planForeign(job.System, *job.Plan, string) error {
	return errors.New("only native mode is built so far")
}

func runForeign(*process.Table, job.System, *job.Plan, string, string) (job.Outcome, error) {
	return job.Outcome{}, errors.New("only native mode is built so far")
}
