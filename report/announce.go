package report

import (
	"fmt"
	"strings"

	"mpishim/job"
)

// Announce shows what must be seen before the ranks start.
func (c *Console) Announce(p *job.Plan) {
	if task := p.Allocation.Task; task != nil && task.Rank != 0 {
		return // every task has the same to say
	}
	for _, warning := range p.Warnings {
		c.Say("warning: " + warning)
	}
	if p.Request.DisplayMap {
		drawMap(c.Stdout, p)
	}
	if p.Request.PrintRankMap {
		_ = c.Print(byHost(&p.World, func(host string, ranks []string) string {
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
