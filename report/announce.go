package report

import (
	"fmt"
	"os"
	"strings"

	"mpishim/job"
)

// Announce shows what must be seen before the ranks start.
func (c *Console) Announce(p *job.Plan) error {
	if task := p.Allocation.Task; task != nil && task.Rank != 0 {
		return nil // every task has the same to say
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
	if target := p.Request.PIDFile; target != "" {
		if err := c.writeTo(target, fmt.Sprintln(os.Getpid())); err != nil {
			return job.Usagef("--report-pid: %w", err)
		}
	}
	return nil
}

// HandedOver says why the vendor's launcher takes the job.
func (c *Console) HandedOver(p *job.Plan) {
	c.Say(fmt.Sprintf("handing the job to %s, since %s", p.Command.Argv[0], strings.ReplaceAll(p.ModeReason, "\n", " ")))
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
