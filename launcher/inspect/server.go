package inspect

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"mpishim/launcher/owner"
)

const (
	// listenDelay spares the shortest launches the cost of a socket.
	listenDelay = 100 * time.Millisecond
	maxQuestion = 1 << 10
)

// An Answerer fills in what it knows. It is called on any goroutine, and may wait.
type Answerer func(Question, *Launch)

// A Server answers for this process until it ends.
type Server struct {
	known    Launch
	began    time.Time
	answerer atomic.Pointer[Answerer]
}

// Serve begins with what is known from the start. If the socket cannot be had, the launch is not listed.
func Serve(known Launch, began time.Time) *Server {
	s := &Server{known: known, began: began}
	s.known.PID = os.Getpid()
	time.AfterFunc(listenDelay, func() {
		// Nobody can take a name with a random part before us.
		if listener, err := owner.Listen(namePrefix() + strconv.Itoa(s.known.PID) + "/" + rand.Text()); err == nil {
			listener.Serve(func(conn net.Conn) { go s.answer(conn) })
		}
	})
	return s
}

// AnswerWith replaces the Answerer, as the launch passes from one stage to the next.
func (s *Server) AnswerWith(answerer Answerer) { s.answerer.Store(&answerer) }

func (s *Server) answer(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	var question Question
	if json.NewDecoder(io.LimitReader(conn, maxQuestion)).Decode(&question) != nil {
		return
	}
	launch := s.known
	if answerer := s.answerer.Load(); answerer != nil {
		(*answerer)(question, &launch)
	}
	launch.Seconds = time.Since(s.began).Round(time.Millisecond).Seconds()
	_ = json.NewEncoder(conn).Encode(launch) // the caller may have left
}
