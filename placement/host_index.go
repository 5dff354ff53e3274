package placement

import (
	"net/netip"
	"strings"

	"mpishim/internal/hostlist"
	"mpishim/job"
)

// A hostIndex lists hosts once each, whichever of their names is used.
type hostIndex struct {
	hosts []job.Host
	// byShortName holds the index of the first host of each short name, and byFullName those of the others.
	byShortName, byFullName map[string]int
	// ownNames are the launcher's host's, the first being its host name.
	ownNames   []string
	ownAddress func(netip.Addr) bool
	local      int
}

func newHostIndex(in Input) *hostIndex {
	expected := max(len(in.Request.Layout.Hosts.Entries), len(in.Request.Programs[0].Hosts.Entries), len(in.Allocation.Shares))
	r := &hostIndex{
		hosts: make([]job.Host, 0, expected), byShortName: make(map[string]int, expected), byFullName: map[string]int{},
		ownNames: []string{in.Hostname}, ownAddress: in.OwnAddress, local: -1,
	}
	if node := in.Allocation.OwnName; node != "" {
		r.ownNames = append(r.ownNames, node)
	}
	return r
}

// splitName gives a name's first label and its domain. An address is all label.
func splitName(name string) (short, domain string) {
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if _, isAddress := parseAddress(name); isAddress {
		return name, ""
	}
	short, domain, _ = strings.Cut(name, ".")
	return short, domain
}

// parseAddress spares a plain name the cost of an error.
func parseAddress(name string) (netip.Addr, bool) {
	if name == "" || (name[0] < '0' || name[0] > '9') && !strings.Contains(name, ":") {
		return netip.Addr{}, false
	}
	address, err := netip.ParseAddr(name)
	return address, err == nil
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

func (r *hostIndex) isOwn(name string) bool {
	for _, own := range r.ownNames {
		if sameHost(own, name) {
			return true
		}
	}
	address, isAddress := parseAddress(name)
	return isLoopback(name) || isAddress && r.ownAddress != nil && r.ownAddress(address)
}

func (r *hostIndex) find(name string) (index int, found bool) {
	short, domain := splitName(name)
	index, namesake := r.byShortName[short]
	if namesake && sameHost(r.hosts[index].Name, name) {
		return index, true
	}
	if index, found := r.byFullName[short+"."+domain]; found {
		return index, true
	}
	return r.local, r.local >= 0 && r.isOwn(name) && (isLoopback(name) || !namesake)
}

func (r *hostIndex) add(name string) (int, error) {
	if index, found := r.find(name); found {
		return index, nil
	}
	return r.addNew(name)
}

func (r *hostIndex) addNew(name string) (int, error) {
	if name == "" || name[0] == '-' {
		return 0, job.Usagef("%q is not a host name", name)
	}
	host := job.Host{Name: name, Local: r.local < 0 && r.isOwn(name)}
	if host.Local && isLoopback(name) {
		host.Name = r.ownNames[0]
	}
	return r.enter(host), nil
}

func (r *hostIndex) enter(host job.Host) int {
	index := len(r.hosts)
	if r.hosts = append(r.hosts, host); host.Local {
		r.local = index
	}
	short, domain := splitName(host.Name)
	if _, namesake := r.byShortName[short]; namesake {
		r.byFullName[short+"."+domain] = index
	} else {
		r.byShortName[short] = index
	}
	return index
}

func (r *hostIndex) fold(indexes []int) string {
	names := make([]string, len(indexes))
	for i, index := range indexes {
		names[i] = r.hosts[index].Name
	}
	return hostlist.Fold(names)
}
