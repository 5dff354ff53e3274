package plan

import (
	"slices"

	"mpishim/config"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/rules"
	"mpishim/schedulers"
)

// Resources are the hosts that a job was given, and the way to reach them.
type Resources struct {
	Allocation job.Allocation
	Bootstrap  job.Bootstrap
}

// Allocate asks the scheduler. Beside an error it returns what it had found by then.
func (c *Command) Allocate() (r Resources, err error) {
	reach := c.Request.Reach
	scheduler, origin := c.choose("scheduler", c.Settings.Scheduler, reach.Scheduler)
	if r.Allocation, err = schedulers.Detect(c.Sys, scheduler); err != nil {
		return r, withOrigin(err, origin)
	}
	r.Allocation = schedulers.ForRequest(r.Allocation, c.Request)
	bootstrap, origin := c.choose("bootstrap", c.Settings.Bootstrap, reach.Bootstrap)
	if r.Bootstrap, err = schedulers.Bootstrap(c.Sys, r.Allocation, bootstrap, reach); err != nil {
		return r, withOrigin(err, origin)
	}
	r.Bootstrap.Wrap = slices.Concat(r.Bootstrap.Wrap, reach.Wrap)
	return r, nil
}

// choose lets a vendor's option beat our variables and files, but not our own flag.
func (c *Command) choose(setting, ours, vendors string) (choice, origin string) {
	if _, flagged := c.Request.Settings[setting]; !flagged && vendors != "" {
		return vendors, ""
	}
	return ours, c.Settings.Given(setting).Origin
}

// LoadRules reads the built-in rules, and those of the files that the settings lead to.
func LoadRules(sys machine.System, settings *config.Settings) (*rules.Set, error) {
	files, err := settings.RuleFiles(sys)
	if err != nil {
		return nil, err
	}
	return rules.Load(sys, files)
}
