package rules

import (
	"regexp"
	"slices"

	"mpishim/job"
)

// An Explanation is the cause of a failure and its remedy.
type Explanation struct {
	ID, Cause, Remedy, Source string
}

// Explain matches a failed job against the signatures. Each is given once, however many ranks met it.
func (s *Set) Explain(situation Situation, outcome job.Outcome) []Explanation {
	// Signatures ask what the ranks got, whoever set it.
	verdict, _ := s.Apply(situation)
	for _, a := range verdict.Env {
		situation.Env = situation.Env.With(a.Name + "=" + a.Value)
	}
	scene := newScene(situation, &s.account)
	scene.outcome = &outcome
	var explanations []Explanation
	for _, signature := range inForce[*signature](s, []string{"signatures"}) {
		if m := scene.fires(&signature.entry); m != nil {
			explanations = append(explanations, Explanation{
				ID: signature.ID, Source: signature.Source, Cause: m.fill(signature.Cause), Remedy: m.fill(signature.Remedy),
			})
		}
	}
	return explanations
}

func (m *match) holdsForFailure(c *failureConditions) bool {
	return (c.Stage == nil || m.stoppedAt(c.Stage)) &&
		(c.Signal == nil || m.failedWith(job.FailedSignal, c.Signal)) &&
		(c.ExitStatus == nil || m.failedWith(job.FailedExit, c.ExitStatus)) &&
		(c.TimedOut == nil || *c.TimedOut == m.timedOut()) &&
		(c.Printed == nil || m.printed(c.Printed)) &&
		(c.Stack == nil || m.onStack(c.Stack))
}

// printed also notes the pattern's named groups as placeholders.
func (m *match) printed(patterns words) bool {
	for _, pattern := range patterns {
		compiled := regexp.MustCompile(pattern) // It was checked when it was read.
		groups := compiled.FindSubmatch(m.outcome.Printed)
		if groups == nil {
			continue
		}
		for i, name := range compiled.SubexpNames() {
			if name != "" {
				m.note(name, string(groups[i]))
			}
		}
		return true
	}
	return false
}

func (m *match) onStack(patterns words) bool {
	var frames []string
	for _, stack := range m.outcome.Stacks {
		for _, frame := range stack.Frames {
			frames = append(frames, frame.Function)
		}
	}
	frames = distinct(frames)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(frames, regexp.MustCompile(pattern).MatchString)
	})
}

// stoppedAt asks about the rank that failed first, or else the one that came least far.
func (m *match) stoppedAt(want words) bool {
	if len(m.outcome.Progress) == 0 {
		return false
	}
	if failures := m.outcome.Failures; len(failures) > 0 && failures[0].Kind <= job.FailedDeserted {
		if i := slices.IndexFunc(m.outcome.Progress, func(p job.Progress) bool { return p.ID == failures[0].Rank }); i >= 0 {
			return want.admit(stages[m.outcome.Progress[i].Stage])
		}
	}
	last := slices.MinFunc(m.outcome.Progress, func(a, b job.Progress) int { return int(a.Stage - b.Stage) })
	return want.admit(stages[last.Stage])
}

func (m *match) failedWith(kind job.FailureKind, codes numbers) bool {
	return slices.ContainsFunc(m.outcome.Failures, func(f job.Failure) bool { return f.Kind == kind && slices.Contains(codes, uint32(f.Code)) })
}

func (m *match) timedOut() bool {
	return slices.ContainsFunc(m.outcome.Failures, func(f job.Failure) bool { return f.Kind == job.FailedTimeout })
}
