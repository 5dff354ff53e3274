package report

import (
	"cmp"
	"fmt"
	"slices"
)

// maxHostRows bounds the report's table. The JSON form has every host.
const maxHostRows = 16

var stageMeanings = [][2]string{
	{"prepare", "command line, allocation and this host's survey"},
	{"reach", "starting agents, and their surveys"},
	{"plan", "placement, rules and hook"},
	{"start", "until the last rank had started"},
	{"init", "until the last rank had wired up, in MPI_Init"},
	{"run", "until the last rank had ended"},
	{"clean-up", "ending agents and what the ranks left"},
}

func (r fullReport) text() string {
	text := fmt.Sprintf("report: %s on %s, status %d, %s\n",
		countOf(r.RankCount, "rank"), countOf(r.HostCount, "host"), r.Status, showSeconds(r.Seconds))
	rows := [][]string{{"STAGE", "TIME", "COVERS"}}
	for _, stage := range r.Stages {
		place := slices.IndexFunc(stageMeanings, func(meaning [2]string) bool { return meaning[0] == stage.Name })
		rows = append(rows, []string{stage.Name, showSeconds(stage.Seconds), stageMeanings[place][1]})
	}
	text += columns(rows)
	if r.PeakBytes == 0 {
		return text
	}
	text += r.hostTable()
	for _, o := range r.Outliers {
		m := measures[slices.IndexFunc(measures, func(m measure) bool { return m.name == o.Measure })]
		text += fmt.Sprintf("outlier: rank %d on %s, %s %s; the median is %s\n", o.Rank, o.Host, m.label, m.show(o.Value), m.show(o.Median))
	}
	return text
}

func (r fullReport) hostTable() string {
	row := func(name string, ranks int, reached string, u use) []string {
		return []string{
			name, fmt.Sprint(ranks), reached, showSeconds(u.UserSeconds), showSeconds(u.SystemSeconds),
			showBytes(float64(u.PeakBytes)), showBytes(float64(u.RankPeakBytes)),
		}
	}
	rows := [][]string{{"HOST", "RANKS", "REACHED", "USER", "SYSTEM", "PEAK MEMORY", "LARGEST RANK"}}
	hosts := notableHosts(r.Hosts)
	for _, host := range hosts {
		rows = append(rows, row(host.Host, host.Ranks, showSeconds(host.ReachedSeconds), host.use))
	}
	if len(r.Hosts) > 1 {
		rows = append(rows, row("all", r.RankCount, "-", r.use))
	}
	if len(hosts) < len(r.Hosts) {
		return columns(rows) + fmt.Sprintf("these are the extremes of %d hosts; --shim-report=FILE.json lists all\n", len(r.Hosts))
	}
	return columns(rows)
}

// notableHosts keeps a short list whole, and of a long one the two highest and lowest by each column.
func notableHosts(hosts []hostUse) []hostUse {
	if len(hosts) <= maxHostRows {
		return hosts
	}
	notable := map[string]bool{}
	for _, column := range []func(hostUse) float64{
		func(h hostUse) float64 { return h.ReachedSeconds },
		func(h hostUse) float64 { return h.UserSeconds },
		func(h hostUse) float64 { return h.SystemSeconds },
		func(h hostUse) float64 { return float64(h.PeakBytes) },
	} {
		sorted := slices.SortedStableFunc(slices.Values(hosts), func(a, b hostUse) int { return cmp.Compare(column(a), column(b)) })
		for _, host := range slices.Concat(sorted[:2], sorted[len(sorted)-2:]) {
			notable[host.Host] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(hosts), func(host hostUse) bool { return !notable[host.Host] })
}

func showSeconds(seconds float64) string {
	if seconds < 1 {
		return fmt.Sprintf("%.1f ms", seconds*1000)
	}
	return fmt.Sprintf("%.2f s", seconds)
}

func showBytes(bytes float64) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%.1f MiB", bytes/(1<<20))
	}
	return fmt.Sprintf("%.2f GiB", bytes/(1<<30))
}
