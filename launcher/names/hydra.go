package names

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"mpishim/pmi"
)

const (
	hydraPort    = "6392"
	hydraTimeout = 5 * time.Second
	maxReply     = 1 << 16
)

// A Server is a pmi.Registry that asks a hydra_nameserver, at HOST[:PORT]. That holds only text, and keeps a
// name until it is withdrawn.
//
// A request is a count of strings and then the strings, and a reply is one string. Each has its length
// before it and a NUL after. Numbers are C ints in the host's order.
type Server string

func (s Server) ask(words ...string) (string, error) {
	address := string(s)
	if !strings.Contains(address, ":") {
		address = net.JoinHostPort(address, hydraPort)
	}
	conn, err := net.DialTimeout("tcp", address, hydraTimeout)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(hydraTimeout))
	request := binary.NativeEndian.AppendUint32(nil, uint32(len(words)))
	for _, word := range words {
		request = append(binary.NativeEndian.AppendUint32(request, uint32(len(word)+1)), word+"\x00"...)
	}
	if _, err := conn.Write(request); err != nil {
		return "", err
	}
	var length uint32
	if err := binary.Read(conn, binary.NativeEndian, &length); err != nil {
		return "", err
	}
	reply := make([]byte, min(length, maxReply))
	_, err = io.ReadFull(conn, reply)
	return strings.TrimSuffix(string(reply), "\x00"), err
}

// Add implements pmi.Registry.
func (s Server) Add(name pmi.Name) error {
	if name.Typed || name.Once {
		return fmt.Errorf("%s holds only plain names", s)
	}
	switch reply, err := s.ask("PUBLISH", name.Key, name.Value); {
	case err != nil:
		return fmt.Errorf("%w: %w; start hydra_nameserver there, or leave out -nameserver", pmi.ErrUnreachable, err)
	case reply != "SUCCESS":
		return pmi.ErrTaken
	}
	return nil
}

// Find implements pmi.Registry.
func (s Server) Find(key string) (pmi.Name, bool) {
	value, err := s.ask("LOOKUP", key)
	return pmi.Name{Key: key, Value: value}, err == nil && value != ""
}

// Remove implements pmi.Registry.
func (s Server) Remove(key string) bool {
	reply, _ := s.ask("UNPUBLISH", key)
	return reply == "SUCCESS"
}

// Unread implements pmi.Registry.
func (Server) Unread(string) int { return 0 }

// Runs implements pmi.Registry.
func (Server) Runs(string) bool { return false }
