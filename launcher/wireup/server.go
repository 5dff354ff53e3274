// Package wireup owns the PMI and PMIx sockets of one host, and the files that MPI libraries leave on it.
package wireup

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"sync"
	"time"

	"mpishim/job"
	"mpishim/launcher/poll"
	"mpishim/launcher/trace"
	"mpishim/mpi"
	"mpishim/pmi"
	"mpishim/pmi/pmix"
)

// Config is what a Server needs. Its callbacks must not block or call the Server, and may be called
// from any goroutine.
type Config struct {
	Host  int
	Facts *job.Facts
	// Env is this host's environment, for TMPDIR.
	Env    job.Env
	Log    *trace.Log
	Poller *poll.Loop
	Send   func(*pmi.Up)
	Abort  func(id job.RankID, code int, text string)
	// Print carries a library's message to the job's stderr, and Warn a sentence of ours about a rank.
	Print, Warn func(id job.RankID, text string)
	// Waiting is called when somebody first waits for all the ranks of a world; it may be called again.
	Waiting func(world int)
	// PeerFailed is as in pmi.HostOutput.
	PeerFailed func()
}

// A Server serves the ranks of one host. It is safe for concurrent use.
type Server struct {
	config  Config
	running sync.WaitGroup

	// mu guards all below. Every read and write under it is one that cannot block.
	mu         sync.Mutex
	host       *pmi.Host
	pmix       *pmix.Server
	offers     map[int]*offer
	listener   *net.TCPListener
	throttle   throttle
	conns      map[int]*conn // by socket
	connsOf    map[*pmi.Rank][]*conn
	initiators map[*pmi.Rank]initiator
	files      jobFiles
	buffer     []byte // for every connection's reads
	closed     bool
	// milestones are those of the first world.
	milestones job.Milestones
	began      time.Time
}

// New returns a Server that knows no world yet.
func New(config Config) *Server {
	s := &Server{config: config, began: time.Now(), offers: map[int]*offer{}, conns: map[int]*conn{}, connsOf: map[*pmi.Rank][]*conn{}}
	s.initiators = map[*pmi.Rank]initiator{}
	s.files = jobFiles{log: config.Log, parents: scratchParents(config.Env)}
	s.throttle.width = 2 * runtime.NumCPU()
	s.host = pmi.NewHost(config.Host, pmi.HostOutput{
		Send: config.Send, Abort: config.Abort, Print: config.Print, Warn: config.Warn, Waiting: config.Waiting, PeerFailed: config.PeerFailed,
		Stored: s.noteSegments, Reached: s.noteStage,
	})
	s.pmix = pmix.NewServer(s.host, site{s})
	config.Poller.AddChore(s.advanceThrottle)
	return s
}

// AddWorld makes a world known, whether or not it has ranks here. Worlds must come in order.
func (s *Server) AddWorld(plan *job.World) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	world := s.host.AddWorld(plan)
	if len(world.Local) == 0 {
		return nil
	}
	if err := s.listen(); err != nil {
		return fmt.Errorf("cannot serve PMIx on the loopback interface: %w", err)
	}
	s.offers[plan.ID] = s.newOffer(world)
	if mpi.HasWaitingParent(plan) {
		site{s}.After(lingerTime, func() { s.config.Waiting(plan.ID) })
	}
	return nil
}

// Attach adds to a rank's environment what leads it here. It also returns the rank's end of the PMI
// socket, if it gets one, which the caller passes on as Descriptor and closes.
func (s *Server) Attach(id job.RankID, env job.Env) (job.Env, *os.File, error) {
	s.mu.Lock()
	rank, offer := s.host.Rank(id), s.offers[id.World]
	s.mu.Unlock()
	if rank == nil || offer == nil {
		return nil, nil, fmt.Errorf("rank %d of world %d is not on this host", id.Rank, id.World)
	}
	env = offer.Environment(numbersOf(rank), env)
	if !offer.HasSocket(rank.Program()) {
		return env, nil, nil
	}
	theirs, err := s.pair(rank)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot make a PMI socket: %w", err)
	}
	return env, theirs, nil
}

// Deliver takes a message from the Hub.
func (s *Server) Deliver(m *pmi.Down) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.host.Deliver(m)
}

// Exited takes in what a reaped rank last sent, releases its things and says how far it came.
func (s *Server) Exited(id job.RankID) job.Stage {
	s.mu.Lock()
	defer s.mu.Unlock()
	rank := s.host.Rank(id)
	if rank == nil {
		return job.StageStarted
	}
	for _, c := range s.connsOf[rank] {
		c.finish()
	}
	delete(s.connsOf, rank)
	rank.Exit()
	s.files.removeFilesOf(id)
	return rank.Progress().Stage
}

// Folder returns the job's scratch folder, or "" when there can be none.
func (s *Server) Folder() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.files.scratch()
}

// Progress tells where each local rank stands.
func (s *Server) Progress() []job.Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []job.Progress
	for _, rank := range s.host.Ranks() {
		all = append(all, rank.Progress())
	}
	return all
}

// Milestones tells how far this host's ranks of the first world have come, and when.
func (s *Server) Milestones() job.Milestones {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.milestones
}

func (s *Server) noteStage(id job.RankID, stage job.Stage) {
	if id.World == 0 {
		s.milestones[stage] = job.Milestone{Ranks: s.milestones[stage].Ranks + 1, Last: time.Now()}
	}
}

// HasFiles reports whether Close would have anything to remove.
func (s *Server) HasFiles() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.files.folder != "" || s.milestones[job.StageInit].Ranks > 0
}

// Close ends all connections and removes all that the Server and its ranks left behind.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	if s.listener != nil {
		_ = s.listener.Close() // it holds no data
	}
	for _, c := range s.conns {
		c.hangUp()
	}
	s.mu.Unlock()
	s.running.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	cutShort := map[*pmi.World]bool{}
	for _, rank := range s.host.Ranks() {
		if stage := rank.Progress().Stage; (stage == job.StageInit || stage == job.StageWired) && !cutShort[rank.World] {
			cutShort[rank.World] = true
			s.files.owned = append(s.files.owned, worldSegments(rank)...)
		}
	}
	if len(cutShort) > 0 {
		s.files.owned = append(s.files.owned, abandonedSegments(sharedMemory, s.began)...)
	}
	s.files.removeAll()
}
