package plan

import (
	"net"
	"net/netip"
	"slices"
)

// isOwnAddress reports whether one of this host's interfaces has the address.
func isOwnAddress(address netip.Addr) bool {
	networks, _ := net.InterfaceAddrs() // without them the host is merely reached like any other
	return slices.ContainsFunc(networks, func(network net.Addr) bool {
		prefix, err := netip.ParsePrefix(network.String())
		return err == nil && prefix.Addr() == address
	})
}
