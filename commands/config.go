package commands

import (
	"github.com/urfave/cli/v2"

	"mpishim/config"
	"mpishim/job"
	"mpishim/plan"
	"mpishim/report"
)

func (a *app) configCommand(c *cli.Context) error {
	switch {
	case c.Args().Present():
		return job.Usagef("config takes no argument such as %q; it shows all settings", c.Args().First())
	case c.Bool("sample") && c.Bool("json"):
		return job.Usagef("the sample is TOML; drop --json")
	case c.Bool("sample"):
		return a.Print(config.Sample())
	}
	return a.printSettings(func(settings *config.Settings) string { return report.Config(settings, c.Bool("json")) })
}

func (a *app) printSettings(text func(*config.Settings) string) error {
	settings, err := config.Load(a.sys, nil)
	if err != nil {
		return err
	}
	for _, warning := range settings.Warnings {
		a.Say("warning: " + warning)
	}
	return a.Print(text(settings))
}

func (a *app) rulesCommand(c *cli.Context) error {
	settings, err := config.Load(a.sys, nil)
	if err != nil {
		return err
	}
	set, err := plan.LoadRules(a.sys, settings)
	if err != nil {
		return err
	}
	if err := plan.CheckDefaults(a.sys, set); err != nil {
		return err
	}
	return a.Print(report.Rules(set, c.Bool("json")))
}
