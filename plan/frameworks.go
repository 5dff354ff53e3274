package plan

import (
	"net/netip"
	"strconv"

	"mpishim/job"
	"mpishim/rules"
)

// Frameworks for machine learning bring their own transport, and meet at a port on the host of rank 0.

const (
	torchSetting = "torch-env"
	// usualTorchPort stands in for a free one in a dry run.
	usualTorchPort = 29500
)

// firstHost gives a name by which all ranks can reach the host of rank 0.
func (d *Draft) firstHost(p *Plan) string {
	host := p.World.HostOf(0)
	address, err := netip.ParseAddr(host.Name)
	switch {
	case len(p.used) == 1:
		return "127.0.0.1"
	case host.Name == "localhost" || err == nil && address.IsLoopback():
		return d.Sys.Hostname
	}
	return host.Name
}

// giveTorchPlaces tells each rank its place in torch's words.
func giveTorchPlaces(ranks []job.Rank) {
	sizes, next := map[int]int{}, map[int]int{}
	for _, rank := range ranks {
		sizes[rank.Host]++
	}
	for i, rank := range ranks {
		ranks[i].Env = rank.Env.With("RANK="+strconv.Itoa(i), "WORLD_SIZE="+strconv.Itoa(len(ranks)),
			"LOCAL_RANK="+strconv.Itoa(next[rank.Host]), "LOCAL_WORLD_SIZE="+strconv.Itoa(sizes[rank.Host]))
		next[rank.Host]++
	}
}

// giveTorchAddress says where the ranks meet, unless the user has.
func (p *Plan) giveTorchAddress(surveys []*job.Survey) {
	port := usualTorchPort
	if surveys != nil && surveys[p.World.HostIndex(0)].FreePort > 0 {
		port = surveys[p.World.HostIndex(0)].FreePort
	}
	var verdict rules.Verdict
	for _, a := range []job.Assignment{{Name: "MASTER_ADDR", Value: p.World.FirstHost}, {Name: "MASTER_PORT", Value: strconv.Itoa(port)}} {
		if a.Rule, a.Reason = torchSetting, "where torch's ranks meet"; !p.situation.Env.Has(a.Name) {
			verdict.Env = append(verdict.Env, a)
		}
	}
	p.amend(verdict)
}
