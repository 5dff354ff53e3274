// Delay runs a command on a host of the test cluster while every frame to and from that host is late, as
// on a real network. It stands in for netem, which not every kernel has. The host stays rewired.
package main

import (
	"encoding/binary"
	"log"
	"net"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"
)

// rewire moves the host's address behind a pair of its own, and leaves the frames between far and eth0 to us.
const rewire = `set -e
address=$(ip -4 -brief addr show eth0 | awk '{ print $3 }')
ip addr flush eth0
echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
ip link add near type veth peer name far
ip addr add "$address" dev near
ip link set near up
ip link set far up promisc on
ip link set eth0 promisc on`

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: delay TIME COMMAND...")
	}
	delay, err := time.ParseDuration(os.Args[1])
	check(err)
	run("sh", "-c", rewire)
	inner, outer := open("far"), open("eth0")
	go pass(inner, outer, delay)
	go pass(outer, inner, delay)
	run(os.Args[2:]...)
}

func run(argv ...string) {
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	check(command.Run())
}

func open(name string) int {
	device, err := net.InterfaceByName(name)
	check(err)
	all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	check(err)
	// The header carries what is still to be done for a frame: its checksum, and cutting it to size.
	check(unix.SetsockoptInt(socket, unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1))
	check(unix.SetsockoptInt(socket, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1))
	check(unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 32<<20))
	check(unix.Bind(socket, &unix.SockaddrLinklayer{Protocol: all, Ifindex: device.Index}))
	return socket
}

func pass(from, to int, delay time.Duration) {
	type frame struct {
		data []byte
		due  time.Time
	}
	line := make(chan frame, 4096)
	go func() {
		for next := range line {
			time.Sleep(time.Until(next.due))
			_, _ = unix.Write(to, next.data) // TCP sends it again
		}
	}()
	for buffer := make([]byte, 128<<10); ; {
		if size, err := unix.Read(from, buffer); err == nil {
			line <- frame{append([]byte(nil), buffer[:size]...), time.Now().Add(delay)}
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
