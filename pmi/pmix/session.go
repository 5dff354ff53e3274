package pmix

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"mpishim/job"
	"mpishim/pmi"
)

const (
	headerSize   = 16
	maxHandshake = 64 << 10
	maxMessage   = 64 << 20
	// maxOpen bounds the requests of one connection that wait for their replies.
	maxOpen = 1 << 16
	// maxCopied is the longest body that is joined to its header. All clients share a large job's data.
	maxCopied = 64 << 10
	// eventTag marks a message that answers no request.
	eventTag = 0
)

// A Site is what PMIx needs of the host beyond the store.
type Site interface {
	// Describe is called once for each world that a client asks about.
	Describe(world *pmi.World) Description
	// RemoveFile deletes a file once the rank is done, and RemoveFolder a folder once the job is.
	RemoveFile(rank job.RankID, path string)
	RemoveFolder(path string, recursive bool)
	// Finalized says that a rank's program is done with its files.
	Finalized(rank job.RankID)
	// After calls expire later, as one more call on the Server, unless stop is called first.
	After(delay time.Duration, expire func()) (stop func())
}

// A Server holds what the PMIx connections of one host share. Like its Host, it does no I/O and is not
// safe for concurrent use.
type Server struct {
	host      *pmi.Host
	site      Site
	described map[int]*description
}

// NewServer returns a Server for the ranks of a host.
func NewServer(host *pmi.Host, site Site) *Server {
	return &Server{host: host, site: site, described: map[int]*description{}}
}

// Begins reports whether a connection that starts with this byte is PMIx's.
func Begins(first byte) bool { return first == 0xff }

// A Wire is the way back to a client.
type Wire interface {
	// Write may keep the slice, which nobody changes afterwards.
	Write(data []byte)
	// Acknowledge has TCP confirm what has arrived. Clients leave Nagle's algorithm on, so after a request
	// with no reply their next would wait 40 ms for a delayed ACK.
	Acknowledge()
}

// A Session is one client's connection.
type Session struct {
	*Server
	wire     Wire
	rank     *pmi.Rank
	version  [3]int // of the client's library
	listener *pmi.Listener
	open     int
	// groups holds, by a group's name, the key under which the rank offers what it brought to it.
	groups map[string]string
}

// Open starts a session.
func (s *Server) Open(wire Wire) *Session {
	return &Session{Server: s, wire: wire, groups: map[string]string{}}
}

// Rank returns the client's rank, or nil before the handshake.
func (s *Session) Rank() *pmi.Rank { return s.rank }

// Close ends the session.
func (s *Session) Close() {
	if s.listener != nil {
		s.listener.Stop()
	}
}

// Serve handles the first message in data and returns its length, or 0 when it is not all there yet.
// It keeps no part of data. After an error the connection is of no more use.
func (s *Session) Serve(data []byte) (int, error) {
	if len(data) < headerSize {
		return 0, nil
	}
	length, limit := binary.BigEndian.Uint32(data[8:]), uint32(maxMessage)
	if s.rank == nil {
		length, limit = binary.NativeEndian.Uint32(data[8:]), maxHandshake
	}
	if length > limit {
		return 0, fmt.Errorf("a PMIx message has %d bytes, and the limit is %d", length, limit)
	}
	size := headerSize + int(length)
	if len(data) < size {
		return 0, nil
	}
	body := decoder{data: data[headerSize:size]}
	if s.rank == nil {
		return size, s.handshake(&body)
	}
	if length == 0 { // a heartbeat
		return size, nil
	}
	if s.open++; s.open > maxOpen {
		return 0, fmt.Errorf("more than %d PMIx requests are open", maxOpen)
	}
	return size, (&request{Session: s, decoder: body, tag: binary.BigEndian.Uint32(data[4:])}).serve()
}

func (s *Session) handshake(d *decoder) error {
	d.terminated()    // the security mode
	d.take(d.uint(4)) // a credential, which is only a claim: the listener has asked the kernel
	if kind := d.uint(1); kind != 0 {
		return s.refuse(statusNotSupported, errors.New("PMIx tools are not served"))
	}
	client := d.terminated()
	number, version, dialect, described := d.uint32(), d.terminated(), d.terminated(), d.uint(1) == 2
	if d.err != nil {
		return d.err
	}
	var rank *pmi.Rank
	if world := s.host.Named(client); world != nil {
		rank = s.host.Rank(job.RankID{World: world.ID, Rank: int(number)})
	}
	if rank == nil || rank.Exited() {
		return s.refuse(statusBadCredential, fmt.Errorf("rank %d of %.40q does not run here", number, client))
	}
	err := checkEncoding(version, dialect, described)
	if err == nil {
		err = rank.Init()
	}
	if err != nil {
		rank.Warn(err.Error())
		return s.refuse(statusBadCredential, err)
	}
	// What does not parse stays 0, as for the oldest clients.
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &s.version[0], &s.version[1], &s.version[2])
	s.rank, s.listener = rank, rank.Listen(s.sendEvent)
	s.wire.Write(message(nil).uint32(uint32(statusOK)).uint32(number))
	return nil
}

func checkEncoding(version, dialect string, described bool) error {
	if described || dialect == "v12" || dialect == "v20" {
		return fmt.Errorf("its PMIx library (%.20s) uses an old or a debugging encoding; try --shim-mode vendor", version)
	}
	return nil
}

func (s *Session) refuse(code status, reason error) error {
	s.wire.Write(message(nil).uint32(uint32(code)))
	return reason
}

func (s *Session) send(tag uint32, body message) {
	header := make(message, 0, headerSize+min(len(body), maxCopied)).uint32(0).uint32(tag).uint32(uint32(len(body))).uint32(0)
	if len(body) <= maxCopied {
		s.wire.Write(append(header, body...))
		return
	}
	s.wire.Write(header)
	s.wire.Write(body)
}
