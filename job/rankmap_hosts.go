package job

import (
	"sort"
	"strconv"
	"strings"
)

// A hostRun is Count hosts, from the index First on, that differ only in a number which rises by one.
type hostRun struct {
	First, Count int
	// Host is the first of them. The number is the Width digits of its name from the offset At on.
	Host      Host
	At, Width int
}

func (r hostRun) host(index int) Host {
	host, name := r.Host, r.Host.Name
	if index > r.First {
		first, _ := strconv.ParseInt(name[r.At:r.At+r.Width], 10, 32) // with too many digits, no name matches and the run ends
		digits := strconv.FormatInt(first+int64(index-r.First), 10)
		host.Name = name[:r.At] + strings.Repeat("0", max(0, r.Width-len(digits))) + digits + name[r.At+r.Width:]
	}
	return host
}

func hostRuns(hosts []Host) []hostRun {
	var all []hostRun
	for first := 0; first < len(hosts); {
		r := hostRun{First: first, Count: 1, Host: hosts[first]}
		if first+1 < len(hosts) {
			r.At, r.Width = changingNumber(r.Host.Name, hosts[first+1].Name)
		}
		for r.Width > 0 && first+r.Count < len(hosts) && r.host(first+r.Count) == hosts[first+r.Count] {
			r.Count++
		}
		all, first = append(all, r), first+r.Count
	}
	return all
}

// changingNumber finds the digits of a name around the first place at which the next name differs.
func changingNumber(name, next string) (at, width int) {
	const digits = "0123456789"
	same := 0
	for same < min(len(name), len(next)) && name[same] == next[same] {
		same++
	}
	at = len(strings.TrimRight(name[:same], digits))
	return at, len(name[at:]) - len(strings.TrimLeft(name[at:], digits))
}

// Host returns the host with an index.
func (m *RankMap) Host(index int) Host {
	return m.Names[sort.Search(len(m.Names), func(i int) bool { return m.Names[i].First > index })-1].host(index)
}

// HostOf returns the host of a rank.
func (m *RankMap) HostOf(rank int) Host { return m.Host(m.HostIndex(rank)) }

// Hosts lists the hosts.
func (m *RankMap) Hosts() []Host {
	hosts := make([]Host, m.HostCount())
	for index := range hosts {
		hosts[index] = m.Host(index)
	}
	return hosts
}

// HostCount returns the number of hosts, with or without ranks.
func (m *RankMap) HostCount() int {
	if len(m.Names) == 0 {
		return 0
	}
	last := m.Names[len(m.Names)-1]
	return last.First + last.Count
}
