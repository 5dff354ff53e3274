package plan

import (
	"fmt"
	"slices"
	"strconv"

	"mpishim/job"
	"mpishim/placement"
)

// A rule's default binding or mapping acts as if the user had typed it, unless the user has made that choice.

// defaultOptions are spelt as every dialect heeds them; Intel's passes over -map-by and -bind-to.
func defaultOptions(defaults []job.Effect) (options []string) {
	for _, offer := range defaults {
		options = append(options, map[job.EffectKind]string{job.EffectMapBy: "--mapby", job.EffectBindTo: "--bindto"}[offer.Kind], offer.Value)
	}
	return options
}

// openDefaults picks the offers for which the layout, as the user asked for it, leaves room.
func (d *Draft) openDefaults(offers []job.Effect, asked job.Layout) []job.Effect {
	if d.Allocation.Task != nil || d.misfit != "" {
		return nil
	}
	policy := asked.Policy
	both := policy.CPUsPerRank > 0 || policy.CPUSet != nil || asked.RankFile != nil || asked.Pin.Chosen || asked.Hydra.User != nil ||
		d.Allocation.RankCPUs != nil || slices.ContainsFunc(asked.Hosts.Entries, func(e job.HostEntry) bool { return e.Binding != nil })
	open := map[job.EffectKind]bool{
		job.EffectBindTo: !both && policy.BindTo == "" && !asked.Hydra.IsSet(),
		job.EffectMapBy: !both && policy.MapBy == "" && policy.RankBy == "" && asked.Hydra.By == "" && asked.PerHost == 0 &&
			asked.RankMap == nil && asked.Hosts.Kind != job.HostsMachineFile,
	}
	return slices.DeleteFunc(slices.Clone(offers), func(offer job.Effect) bool { return !open[offer.Kind] })
}

// placeWithDefaults withdraws defaults that would fail a job which works without them, or squeeze its threads.
func (d *Draft) placeWithDefaults(surveys []*job.Survey) (*Plan, error) {
	p, err := d.place(surveys)
	if len(d.defaults) == 0 {
		return p, err
	}
	wanted := d.Allocation.CPUsPerRank
	if threads, _ := strconv.Atoi(d.placementInput().Env.Get(placement.ThreadsVariable)); !d.Allocation.ThreadsUnasked {
		wanted = max(wanted, threads)
	}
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
