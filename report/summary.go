package report

import (
	"cmp"
	"os"
	"slices"
	"time"

	"mpishim/job"
	"mpishim/report/planjson"
)

// The JSON form of a finished job. Scripts depend on these names: add to them, and change none.
type (
	// A summary is a line of the job log, and the head of a report.
	summary struct {
		Time      string          `json:"time"`
		Version   string          `json:"version"`
		User      string          `json:"user"`
		UID       int             `json:"uid"`
		Host      string          `json:"host"`
		Scheduler job.Scheduler   `json:"scheduler"`
		JobID     string          `json:"job_id"`
		Bootstrap string          `json:"bootstrap"`
		Mode      job.Mode        `json:"mode"`
		Dialect   job.Dialect     `json:"dialect"`
		Flavor    planjson.Flavor `json:"flavor"`
		Programs  []string        `json:"programs"`
		RankCount int             `json:"rank_count"`
		HostCount int             `json:"host_count"`
		Status    int             `json:"status"`
		Failure   string          `json:"failure"`
		Seconds   float64         `json:"seconds"`
		Stages    []stageTime     `json:"stages"`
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
func (r *Record) summarise(version string, status int, refusal string, ended time.Time) fullReport {
	full := fullReport{Hosts: []hostUse{}, Outliers: []outlier{}, summary: summary{
		Time: r.Began.Format(time.RFC3339), Version: version, Host: r.Command.Sys.Hostname,
		User: cmp.Or(r.Command.Sys.Env.Get("USER"), r.Command.Sys.Env.Get("LOGNAME")), UID: os.Getuid(),
		Scheduler: cmp.Or(r.Resources.Allocation.Scheduler, job.SchedulerNone), JobID: r.Resources.Allocation.JobID, Bootstrap: r.Resources.Bootstrap.Name,
		Mode: r.Mode, Dialect: r.Command.Request.Dialect, Flavor: planjson.Flavor{Name: job.FlavorUnknown},
		Status: status, Failure: refusal, Seconds: seconds(ended.Sub(r.Began)), Stages: r.stages(r.Began, ended),
	}}
	listed := map[string]bool{}
	for _, program := range r.Command.Request.Programs {
		// Arguments stay out: they may hold secrets, and a site's log has other readers.
		if !listed[program.Argv[0]] {
			listed[program.Argv[0]] = true
			full.Programs = append(full.Programs, program.Argv[0])
		}
	}
	if len(r.Outcome.Failures) > 0 {
		full.Failure = describeFailure(r.Outcome.Failures[0], r.Outcome.Worlds)
	}
	full.Failure = full.Failure[:min(len(full.Failure), maxFailureText)]
	if r.Plan == nil {
		return full
	}
	world := &r.Plan.World
	full.Bootstrap, full.Flavor = r.Plan.Bootstrap, planjson.FlavorOf(world.Flavor)
	full.Hosts, full.Outliers = r.hosts(), findOutliers(world, r.Outcome.Usage)
	full.RankCount, full.HostCount = world.Size(), len(full.Hosts)
	for _, usage := range r.Outcome.Usage {
		full.add(usage)
	}
	return full
}

// stages divides the job's time. The stage in which it failed gets the rest.
func (r *Record) stages(began, ended time.Time) []stageTime {
	var reached time.Time
	// A spawn may reach hosts later.
	for _, at := range r.Timeline.Reached {
		if at.After(reached) && at.Before(r.Planned) {
			reached = at
		}
	}
	marks := []struct {
		name string
		end  time.Time
		// optional stages do not occur in every job that gets past them.
		optional bool
	}{
		{"prepare", r.Prepared, false},
		{"reach", reached, !r.Planned.IsZero()},
		{"plan", r.Planned, false},
		{"start", r.Timeline.Started, true},
		{"init", r.Timeline.Wired, true},
		{"run", r.Timeline.Exited, false},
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
func (r *Record) hosts() []hostUse {
	world := &r.Plan.World
	hosts := make([]hostUse, world.HostCount())
	for number, rank := range world.All() {
		if hosts[rank.Host].Ranks++; number < len(r.Outcome.Usage) {
			hosts[rank.Host].add(r.Outcome.Usage[number])
		}
	}
	for host := range hosts {
		hosts[host].Host = world.Host(host).Name
		if host < len(r.Timeline.Reached) && !r.Timeline.Reached[host].IsZero() {
			hosts[host].ReachedSeconds = seconds(r.Timeline.Reached[host].Sub(r.Prepared))
		}
	}
	return slices.DeleteFunc(hosts, func(host hostUse) bool { return host.Ranks == 0 })
}
