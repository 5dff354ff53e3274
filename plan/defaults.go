package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mpishim/dialect"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/placement"
	"mpishim/rules"
)

// A rule's default binding or mapping acts as if the user had typed it, unless the user has made that choice.

// defaultOptions are spelt as every dialect heeds them; Intel's passes over -map-by and -bind-to.
func defaultOptions(defaults []job.Effect) (options []string) {
	for _, offer := range defaults {
		options = append(options, map[job.EffectKind]string{job.EffectMapBy: "--mapby", job.EffectBindTo: "--bindto"}[offer.Kind], offer.Value)
	}
	return options
}

// CheckDefaults finds a default that no dialect can read. A launch meets it only when its rule fires.
func CheckDefaults(sys machine.System, set *rules.Set) error {
	sys.Env = nil
	for _, offer := range set.LayoutDefaults() {
		var err error
		if !slices.ContainsFunc(job.Dialects(), func(name string) bool {
			_, err = dialect.Parse(job.Dialect(name), append(defaultOptions([]job.Effect{offer}), "true"), sys)
			return err == nil
		}) {
			return faultyDefault(offer, err)
		}
	}
	return nil
}

func faultyDefault(offer job.Effect, err error) error {
	return job.Usagef("rule %s: default.%s: %w", offer.Rule, offer.Kind, err)
}

// openDefaults picks the offers for which the layout, as the user asked for it, leaves room.
func (d *Draft) openDefaults(offers []job.Effect, asked job.Layout) []job.Effect {
	if d.Allocation.Task != nil || d.misfit != "" {
		return nil
	}
	policy := asked.Policy
	both := policy.CPUsPerRank > 0 || policy.CPUSet != nil || asked.RankFile != nil || asked.PinChosen() || asked.Hydra.User != nil ||
		d.Allocation.RankCPUs != nil || slices.ContainsFunc(asked.Hosts.Entries, func(e job.HostEntry) bool { return e.Binding != nil })
	open := map[job.EffectKind]bool{
		job.EffectBindTo: !both && policy.BindTo == "" && !asked.Hydra.IsSet(),
		job.EffectMapBy: !both && policy.MapBy == "" && policy.RankBy == "" && asked.Hydra.By == "" && asked.PerHost == 0 &&
			asked.RankMap == nil && asked.Hosts.Kind != job.HostsMachineFile,
	}
	return slices.DeleteFunc(slices.Clone(offers), func(offer job.Effect) bool {
		return !open[offer.Kind] || slices.Contains(d.Request.ChosenInVain, offer.Kind)
	})
}

// mostThreads is the largest number of threads that the user has asked for in any program.
func (d *Draft) mostThreads() (most int) {
	inherited := d.placementInput().Env.Get(placement.ThreadsVariable)
	if d.Allocation.ThreadsUnasked {
		inherited = ""
	}
	for _, program := range d.Request.Programs {
		outer, _, _ := strings.Cut(cmp.Or(program.Env.Get(placement.ThreadsVariable), inherited), ",")
		threads, _ := strconv.Atoi(strings.TrimSpace(outer))
		most = max(most, threads)
	}
	return most
}

// placeWithDefaults withdraws defaults that would fail a job which works without them, or squeeze its threads.
func (d *Draft) placeWithDefaults(surveys []*job.Survey) (*Plan, error) {
	p, err := d.place(surveys)
	if len(d.defaults) == 0 {
		return p, err
	}
	wanted := max(d.Allocation.CPUsPerRank, d.mostThreads())
	if err == nil && p.World.AnyBinding(func(b job.Binding) bool { return len(b.CPUs) > 0 && len(b.CPUs) < wanted }) {
		err = fmt.Errorf("each rank is to have %d CPUs", wanted)
	}
	if err == nil {
		// The user chose no CPUs, so launches beside each other may still keep apart.
		p.World.Movable = p.World.Movable || d.movable
		return p, nil
	}
	d.misfit = fmt.Sprintf("the default layout does not fit this job, and is left out: %v [rule %s]", err, d.defaults[0].Rule)
	d.Request.Layout, d.defaults, d.laidOutAgain = d.asked, nil, false
	return d.place(surveys)
}

// takeDefaults adds the default tool to the plan, and says which defaults are in force.
func (p *Plan) takeDefaults() {
	d := p.draft
	if p.Effects = append(p.Effects, d.defaults...); d.misfit != "" {
		p.Warnings = append(p.Warnings, d.misfit)
	}
	for _, offer := range p.offers {
		if offer.Kind == job.EffectTool && len(p.Request.Tools) == 0 && d.Settings.Given("tool").Origin == "" {
			p.Request.Tools, _ = job.ParseTools(offer.Value) // It was checked with its file.
			p.Effects = append(p.Effects, offer)
		}
	}
}
