package commands

import (
	"cmp"
	"os"
	"slices"
	"time"

	"mpishim/job"
	"mpishim/launcher"
)

// The JSON form of a finished job. Scripts depend on these names: add to them, and change none.
type (
	// A summary is a line of the job log, and the head of a report.
	summary struct {
		Time      string        `json:"time"`
		Version   string        `json:"version"`
		User      string        `json:"user"`
		UID       int           `json:"uid"`
		Host      string        `json:"host"`
		Scheduler job.Scheduler `json:"scheduler"`
		JobID     string        `json:"job_id"`
		Bootstrap string        `json:"bootstrap"`
		Mode      job.Mode      `json:"mode"`
		Dialect   job.Dialect   `json:"dialect"`
		Flavor    jsonFlavor    `json:"flavor"`
		Programs  []string      `json:"programs"`
		RankCount int           `json:"rank_count"`
		HostCount int           `json:"host_count"`
		Status    int           `json:"status"`
		Failure   string        `json:"failure"`
		Seconds   float64       `json:"seconds"`
		Stages    []stageTime   `json:"stages"`
		use
	}
	stageTime struct {
		Name    string  `json:"name"`
		Seconds float64 `json:"seconds"`
	}
	// use adds up what some ranks used.
	use struct {
		UserSeconds   float64 `json:"user_seconds"`
		SystemSeconds float64 `json:"system_seconds"`
		PeakBytes     int64   `json:"peak_bytes"`
		RankPeakBytes int64   `json:"rank_peak_bytes"`
	}
	fullReport struct {
		summary
		Hosts    []hostUse `json:"hosts"`
		Outliers []outlier `json:"outliers"`
	}
	hostUse struct {
		Host           string  `json:"host"`
		Ranks          int     `json:"ranks"`
		ReachedSeconds float64 `json:"reached_seconds"`
		use
	}
)

// maxFailureText keeps a line of the job log within what syslog daemons take.
const maxFailureText = 500

// A history is what a launch remembers of itself for the summary.
type history struct {
	// prepared is when the hosts were known, and planned when the plan was.
	prepared, planned time.Time
	timeline          launcher.Timeline
	decision          *decision
	outcome           job.Outcome
}

func (u *use) add(usage job.Usage) {
	u.UserSeconds = seconds(asDuration(u.UserSeconds) + usage.User)
	u.SystemSeconds = seconds(asDuration(u.SystemSeconds) + usage.System)
	u.PeakBytes += usage.PeakMemory
	u.RankPeakBytes = max(u.RankPeakBytes, usage.PeakMemory)
}

// seconds rounds to microseconds, so that JSON shows no more digits than mean something.
func seconds(d time.Duration) float64 { return float64(d.Round(time.Microsecond).Microseconds()) / 1e6 }

func asDuration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// summarise describes a launch that has ended with status, for the given reason if it never ran.
func (l *launch) summarise(status int, refusal string, ended time.Time) fullReport {
	h := &l.history
	r := fullReport{Hosts: []hostUse{}, Outliers: []outlier{}, summary: summary{
		Time: l.began.Format(time.RFC3339), Version: version(), Host: l.sys.Hostname,
		User: cmp.Or(l.sys.Env.Get("USER"), l.sys.Env.Get("LOGNAME")), UID: os.Getuid(),
		Scheduler: cmp.Or(l.allocation.Scheduler, job.SchedulerNone), JobID: l.allocation.JobID, Bootstrap: l.bootstrap.Name,
		Mode: l.mode, Dialect: l.request.Dialect, Flavor: jsonFlavor{Name: job.FlavorUnknown},
		Status: status, Failure: refusal, Seconds: seconds(ended.Sub(l.began)), Stages: h.stages(l.began, ended),
	}}
	for _, program := range l.request.Programs {
		// Arguments stay out: they may hold secrets, and a site's log has other readers.
		if !slices.Contains(r.Programs, program.Argv[0]) {
			r.Programs = append(r.Programs, program.Argv[0])
		}
	}
	if len(h.outcome.Failures) > 0 {
		r.Failure = describeFailure(h.outcome.Failures[0], h.outcome.Worlds)
	}
	r.Failure = r.Failure[:min(len(r.Failure), maxFailureText)]
	if h.decision == nil {
		return r
	}
	world := &h.decision.World
	r.Bootstrap, r.Flavor = h.decision.Bootstrap, jsonFlavor{world.Flavor.Name, world.Flavor.Version, world.Flavor.Library}
	r.Hosts, r.Outliers = h.hosts(), findOutliers(world, h.outcome.Usage)
	r.RankCount, r.HostCount = world.Size(), len(r.Hosts)
	for _, usage := range h.outcome.Usage {
		r.add(usage)
	}
	return r
}

// stages divides the job's time. The stage in which it failed gets the rest.
func (h *history) stages(began, ended time.Time) []stageTime {
	var reached time.Time
	// A spawn may reach hosts later.
	for _, at := range h.timeline.Reached {
		if at.After(reached) && at.Before(h.planned) {
			reached = at
		}
	}
	marks := []struct {
		name string
		end  time.Time
		// optional stages do not occur in every job that gets past them.
		optional bool
	}{
		{"prepare", h.prepared, false},
		{"reach", reached, !h.planned.IsZero()},
		{"plan", h.planned, false},
		{"start", h.timeline.Started, true},
		{"init", h.timeline.Wired, true},
		{"run", h.timeline.Exited, false},
		{"clean-up", ended, false},
	}
	var stages []stageTime
	for _, mark := range marks {
		switch {
		case !mark.end.IsZero():
			stages = append(stages, stageTime{mark.name, seconds(max(mark.end.Sub(began), 0))})
			if mark.end.After(began) {
				began = mark.end
			}
		case !mark.optional:
			return append(stages, stageTime{mark.name, seconds(ended.Sub(began))})
		}
	}
	return stages
}

// hosts lists those that had ranks of the first world.
func (h *history) hosts() []hostUse {
	world := &h.decision.World
	hosts := make([]hostUse, world.HostCount())
	for number, rank := range world.All() {
		if hosts[rank.Host].Ranks++; number < len(h.outcome.Usage) {
			hosts[rank.Host].add(h.outcome.Usage[number])
		}
	}
	for host := range hosts {
		hosts[host].Host = world.Host(host).Name
		if host < len(h.timeline.Reached) && !h.timeline.Reached[host].IsZero() {
			hosts[host].ReachedSeconds = seconds(h.timeline.Reached[host].Sub(h.prepared))
		}
	}
	return slices.DeleteFunc(hosts, func(host hostUse) bool { return host.Ranks == 0 })
}
