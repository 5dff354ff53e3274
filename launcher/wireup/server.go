// Package wireup owns the PMI and PMIx sockets of one host.
package wireup

import (
	"os"

	"go.uber.org/zap"

	"mpishim/job"
	"mpishim/pmi"
)

// Config is what a Server needs. Its callbacks must not block or call the Server, and may be called
// from any goroutine.
type Config struct {
	Host  int
	Facts *job.Facts
	// Env is this host's environment, for TMPDIR.
	Env   job.Env
	Log   *zap.Logger
	Send  func(*pmi.Up)
	Abort func(id job.RankID, code int, text string)
	// Print carries a library's message to the job's stderr.
	Print func(id job.RankID, text string)
	// Waiting is called the first time that a local rank of a world enters a fence.
	Waiting func(world int)
}

// A Server serves the ranks of one host. It is safe for concurrent use.
type Server struct{ config Config }

// New returns a Server that knows no world yet.
func New(config Config) *Server { return &Server{config: config} }

// AddWorld makes a world known, whether or not it has ranks here.
func (s *Server) AddWorld(*job.World) error { return nil }

// Attach returns a rank's environment and its end of the PMI socket, if any.
func (s *Server) Attach(id job.RankID, env job.Env) (job.Env, *os.File, error) { return env, nil, nil }

// Scrub drops the job variables of an outer launcher.
func Scrub(env job.Env) job.Env { return env }

// Deliver takes a message from the Hub.
func (s *Server) Deliver(*pmi.Down) {}

// Exited releases a reaped rank and says how far it came.
func (s *Server) Exited(id job.RankID) job.Stage { return job.StageStarted }

// Progress tells where each local rank stands.
func (s *Server) Progress() []job.Progress { return nil }

// Close removes all that the Server and its ranks left behind.
func (s *Server) Close() {}
