package survey

import (
	"math/rand/v2"
	"net"
)

// freePort returns a TCP port that nobody listens on, or 0. It lies below the range that the kernel hands to
// outgoing connections, one of which could take it before a rank does.
func freePort() int {
	const lowest, highest, tries = 20000, 32767, 100
	for range tries {
		port := lowest + rand.IntN(highest-lowest+1) //nolint:gosec // it only keeps jobs apart
		if listener, err := net.ListenTCP("tcp", &net.TCPAddr{Port: port}); err == nil {
			_ = listener.Close()
			return port
		}
	}
	return 0
}
