package commands

import (
	"fmt"
	"io"

	"mpishim/job"
)

// drawMap shows the hosts, cores and ranks of a plan.
func drawMap(w io.Writer, plan *job.Plan) {
	for number, rank := range plan.World.Ranks {
		_, _ = fmt.Fprintln(w, number, plan.World.HostOf(number).Name, rank.CPUs)
	}
}
