package plan

import (
	"errors"
	"fmt"

	"mpishim/dialect"
	"mpishim/job"
)

// Untouched plans to give the command line, as it was typed, to the vendor's launcher in place of a refusal. It
// does so for a dialect.Unsupported, and for any command line when the settings ask for vendor mode. Otherwise,
// or where there is no such launcher, it returns the refusal.
func (c *Command) Untouched(refusal error) (*job.Plan, error) {
	if _, lacked := errors.AsType[*dialect.Unsupported](refusal); c == nil || !lacked && c.Settings.Mode != job.ModeVendor {
		return nil, refusal
	}
	if mode := c.Settings.Mode; mode != "" && mode != job.ModeVendor || c.Sys.Env.Has(vendorGuard) {
		return nil, refusal
	}
	library, launcher, err := c.vendorsOwn()
	if err != nil || !library.Known() || !dialect.Speaks(library, c.Request.Dialect) {
		return nil, refusal
	}
	return &job.Plan{
		Request: c.Request, Allocation: job.Allocation{Scheduler: job.SchedulerNone}, Mode: job.ModeVendor, ModeReason: refusal.Error(),
		World: job.World{Dialect: c.Request.Dialect, Flavor: library}, FlavorGuessed: c.isGuess(library),
		Command: job.Command{
			Argv: append([]string{launcher}, dialect.VendorWords(c.Request.Dialect, c.args, c.Sys)...),
			Env:  c.Sys.Env.With(vendorEnv(c.Sys, launcher)...),
		},
	}, nil
}

// Unsupported returns a dialect.Unsupported if the draft's mode cannot carry out one of the options.
func (d *Draft) Unsupported() error {
	if d.Mode != job.ModeVendor || d.Request.OnlyNative == "" {
		return nil
	}
	return &dialect.Unsupported{Err: fmt.Errorf("vendor mode cannot pass on %s by itself", d.Request.OnlyNative)}
}
