package commands

import (
	"fmt"
	"strings"
	"time"

	"mpishim/job"
)

// announce shows what must be seen before the ranks start.
func (l *launch) announce(d *decision) {
	l.history.decision, l.history.planned = d, time.Now()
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
	var text strings.Builder
	for host, ranks := range world.RanksByHost() {
		var values []string
		for _, rank := range ranks {
			values = append(values, fmt.Sprint(value(rank)))
		}
		if len(values) > 0 {
			text.WriteString(line(world.Host(host).Name, values))
		}
	}
	return text.String()
}
