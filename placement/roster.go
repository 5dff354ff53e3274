package placement

import (
	"net/netip"
	"strings"

	"mpishim/job"
)

// A roster lists hosts once each, whichever of their names is used.
type roster struct {
	hosts []job.Host
	// byShortName holds indexes in hosts.
	byShortName map[string][]int
	// ownNames are the launcher's host's, the first being its host name.
	ownNames   []string
	ownAddress func(netip.Addr) bool
	local      int
}

func newRoster(in Input) *roster {
	r := &roster{byShortName: map[string][]int{}, ownNames: []string{in.Hostname}, ownAddress: in.OwnAddress, local: -1}
	if node := in.Allocation.OwnName; node != "" {
		r.ownNames = append(r.ownNames, node)
	}
	return r
}

// splitName gives a name's first label and its domain. An address is all label.
func splitName(name string) (short, domain string) {
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if name != "" && name[0] >= '0' && name[0] <= '9' {
		if _, err := netip.ParseAddr(name); err == nil {
			return name, ""
		}
	}
	short, domain, _ = strings.Cut(name, ".")
	return short, domain
}

// sameHost holds for a short and a full name, but not for two full names in different domains.
func sameHost(a, b string) bool {
	shortA, domainA := splitName(a)
	shortB, domainB := splitName(b)
	return shortA == shortB && (domainA == domainB || domainA == "" || domainB == "")
}

func isLoopback(name string) bool {
	short, _ := splitName(name)
	return short == "localhost" || short == "127.0.0.1" || short == "::1"
}

func (r *roster) isOwn(name string) bool {
	for _, own := range r.ownNames {
		if sameHost(own, name) {
			return true
		}
	}
	address, err := netip.ParseAddr(name)
	return isLoopback(name) || err == nil && r.ownAddress != nil && r.ownAddress(address)
}

func (r *roster) find(name string) (index int, found bool) {
	short, _ := splitName(name)
	for _, index := range r.byShortName[short] {
		if sameHost(r.hosts[index].Name, name) {
			return index, true
		}
	}
	return r.local, r.local >= 0 && r.isOwn(name) && (isLoopback(name) || len(r.byShortName[short]) == 0)
}

func (r *roster) add(name string) (int, error) {
	if index, found := r.find(name); found {
		return index, nil
	}
	if name == "" || name[0] == '-' {
		return 0, job.Usagef("%q is not a host name", name)
	}
	host := job.Host{Name: name, Local: r.local < 0 && r.isOwn(name)}
	if isLoopback(name) {
		host.Name = r.ownNames[0]
	}
	return r.enter(host), nil
}

func (r *roster) enter(host job.Host) int {
	index := len(r.hosts)
	if r.hosts = append(r.hosts, host); host.Local {
		r.local = index
	}
	short, _ := splitName(host.Name)
	r.byShortName[short] = append(r.byShortName[short], index)
	return index
}

func (r *roster) fold(indexes []int) string {
	names := make([]string, len(indexes))
	for i, index := range indexes {
		names[i] = r.hosts[index].Name
	}
	return job.FoldHosts(names)
}
