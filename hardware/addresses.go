package hardware

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// hasAddress reports whether an interface of an adapter's port has an IP address, itself or through a bond
// or VLAN above it.
func hasAddress(root fs.FS, adapter string, port int) bool {
	addressed := addressedInterfaces(root)
	var queue []string
	for _, name := range entryNames(root, adapter+"/device/net") {
		if number, _ := strconv.Atoi(attribute(root, adapter+"/device/net/"+name+"/dev_port")); number+1 == port {
			queue = append(queue, name)
		}
	}
	for i := 0; i < len(queue); i++ {
		if slices.Contains(addressed, queue[i]) {
			return true
		}
		for _, link := range entriesLike(root, "sys/class/net/"+queue[i], "upper_") {
			if name := strings.TrimPrefix(link, "upper_"); !slices.Contains(queue, name) {
				queue = append(queue, name)
			}
		}
	}
	return false
}

// addressedInterfaces lists those with a route of IPv4, or an address of IPv6 that reaches beyond the link.
func addressedInterfaces(root fs.FS) []string {
	const linkScope = "20"
	var names []string
	for line := range strings.Lines(attribute(root, "proc/net/route")) {
		name, _, _ := strings.Cut(line, "\t")
		names = append(names, name)
	}
	for line := range strings.Lines(attribute(root, "proc/net/if_inet6")) {
		if fields := strings.Fields(line); len(fields) == 6 && fields[3] != linkScope {
			names = append(names, fields[5])
		}
	}
	return names
}
