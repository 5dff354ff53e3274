// Package rules turns the facts of a job into environment, warnings and refusals, and the text of
// a failure into its cause and remedy.
package rules

import "mpishim/job"

// A Set holds the rules and signatures in force.
type Set struct{}

// A Situation is all that rules may ask about a job.
type Situation struct {
	Scheduler job.Scheduler
	Mode      job.Mode
	Dialect   job.Dialect
	Flavor    job.Flavor
	// Hosts names the hosts that have ranks, and Facts has an entry for each. For Mode, the
	// launcher's own host alone will do.
	Hosts []string
	Facts []*job.Facts
	// Env is the user's: the launcher's environment with the command line's variables.
	Env job.Env
	Sys job.System
}

// A Verdict is what the rules ask for.
type Verdict struct {
	Env      []job.Assignment
	Warnings []string
}

// An Explanation is the cause of a failure and its remedy.
type Explanation struct {
	ID, Cause, Remedy, Source string
}

// Load returns the built-in rules, amended by files in order.
func Load(_ job.System, _ []string) (*Set, error) { return &Set{}, nil }

// Mode returns the mode that the rules ask for and why, or "".
func (s *Set) Mode(Situation) (mode job.Mode, reason string) { return "", "" }

// Apply returns the job's environment and warnings. A refusal is the error.
func (s *Set) Apply(Situation) (Verdict, error) { return Verdict{}, nil }

// Explain matches a failed job against the signatures.
func (s *Set) Explain(Situation, job.Outcome) []Explanation { return nil }

// RunHook hands the plan to the site's program and returns what it asks for.
func RunHook(_ job.System, _ string, _ []byte) (Verdict, error) { return Verdict{}, nil }
