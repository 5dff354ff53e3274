package mpi

import (
	"net/netip"
	"slices"
	"strings"

	"mpishim/job"
)

// Hydra tells MPICH which network to use: that of -iface, or else the one that the host's name leads to,
// as the user spelt it. The library refuses an interface and a host name together.

const (
	interfaceVariable = "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE"
	hostnameVariable  = "MPIR_CVAR_CH3_INTERFACE_HOSTNAME"
)

// choosesNetwork reports whether a variable is one of the spellings of those two.
func choosesNetwork(entry string) bool {
	if !strings.HasPrefix(entry, "MPI") {
		return false
	}
	name, _, _ := strings.Cut(entry, "=")
	return hasAnyPrefix(name, "MPIR_CVAR_", "MPIR_PARAM_", "MPICH_") &&
		(strings.HasSuffix(name, "_NETWORK_IFACE") || strings.Contains(name, "_INTERFACE_HOSTNAME"))
}

// InterfaceHint returns the variable that -iface gives a rank, unless the rank's own choose a network.
func InterfaceHint(name string, env ...job.Env) job.Env {
	if slices.ContainsFunc(slices.Concat(env...), choosesNetwork) {
		return nil
	}
	return job.Env{interfaceVariable + "=" + name}
}

// networkName returns the name by which a library is to find its network, or "". A device that looks the name
// up would fail on an alias of ssh, and lead its peers astray with a loopback address.
func networkName(s Site) string {
	name, several := s.NamedAs, s.Hosts > 1
	if address, err := netip.ParseAddr(name); several && (name == "localhost" || err == nil && address.IsLoopback()) {
		name = s.HostName
	}
	looksUp := slices.ContainsFunc(s.Programs, func(l job.Linkage) bool { return slices.Contains(l.Components, "netmod/ch3") })
	if looksUp && !slices.ContainsFunc(s.Resolve(name), func(a netip.Addr) bool { return !several || !a.IsLoopback() }) {
		return ""
	}
	return name
}

func (o *Offer) networkHints(env job.Env) job.Env {
	if o.networkName == "" {
		return nil
	}
	hints := job.Env{"PMI_HOSTNAME=" + o.networkName}
	withheld := slices.Contains([]string{"0", "false", "no", "off"}, strings.ToLower(env.Get("HYDRA_HOSTNAME_PROPAGATION")))
	if !o.traits.NoCH3Hostname && !withheld && !slices.ContainsFunc(env, choosesNetwork) {
		hints = append(hints, hostnameVariable+"="+o.networkName)
	}
	return hints
}
