package job

import "time"

// A Milestone counts the ranks that have come to a stage, and holds when the last of them did, by the
// clock of its host.
type Milestone struct {
	Ranks int
	Last  time.Time
}

// Milestones has an entry for each Stage but StageStarted, whose entry stays empty. A rank counts once
// for each, however many programs it runs. It may finalize without having passed a fence.
type Milestones [StageFinalized + 1]Milestone
