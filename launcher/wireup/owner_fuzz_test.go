package wireup

import (
	"encoding/binary"
	"fmt"
	"net"
	"strings"
	"testing"
)

// FuzzSocketTable shows that a connection's owner is read from its own row of /proc/net/tcp, and from no other.
func FuzzSocketTable(f *testing.F) {
	f.Add("  sl  local_address rem_address   st", uint16(40000), uint16(41000), uint16(40001), uint8(6), uint32(1000))
	f.Fuzz(func(t *testing.T, junk string, fromPort, toPort, otherPort uint16, otherState uint8, owner uint32) {
		loopback := net.IPv4(127, 0, 0, 1).To4()
		from, to := &net.TCPAddr{IP: loopback, Port: int(fromPort)}, &net.TCPAddr{IP: loopback, Port: int(toPort)}
		_, _ = numberIn(strings.NewReader(junk), from, to, ownerColumn)
		if fromPort == toPort || otherPort == fromPort || otherPort == toPort || otherState == tcpEstablished {
			return
		}
		row := func(local, remote uint16, state uint8, user uint32) string {
			return fmt.Sprintf("   0: %08[1]X:%04[2]X %08[1]X:%04[3]X %02X 00000000:00000000 00:00000000 00000000 %5d        0 123 1\n",
				binary.NativeEndian.Uint32(loopback), local, remote, state, user)
		}
		others := row(toPort, fromPort, tcpEstablished, ^owner) + row(fromPort, toPort, otherState, ^owner) +
			row(otherPort, toPort, tcpEstablished, ^owner) + row(fromPort, otherPort, tcpEstablished, ^owner)
		if got, err := numberIn(strings.NewReader(others), from, to, ownerColumn); err == nil {
			t.Errorf("user %d owns a connection that is not in\n%s", got, others)
		}
		if got, err := numberIn(strings.NewReader(others+row(fromPort, toPort, tcpEstablished, owner)), from, to, ownerColumn); err != nil || got != owner {
			t.Errorf("got user %d, %v; want %d", got, err, owner)
		}
	})
}
