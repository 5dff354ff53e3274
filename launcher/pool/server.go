package pool

import (
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/mailbox"
	"mpishim/launcher/process"
	"mpishim/slots"
)

// Sharing is what a Server is handed.
type Sharing struct {
	Welcome link.Welcome
	// Limits are those that the pool's agents take, and Whole all of its own process, as a launch tells of its.
	Limits, Whole process.Limits
	// Changed and Lost are called on the server's goroutine, and must not wait.
	Changed func(Counts)
	Lost    func(hosts []string, why string)
}

// Counts tell how a shared pool's launches stand.
type Counts struct {
	Running, Waiting, Succeeded, Failed int
	// Used of the Slots are held now. SlotSeconds adds up for how long each has been, and OfferedSeconds for how long it was there.
	Used, Slots                 int
	SlotSeconds, OfferedSeconds float64
}

// A Server lets other processes run their jobs on a pool that has reached all its hosts. It owns the
// slots and the queue for them. Each job stays with its own mpirun, which has the job's terminal,
// signals and plan; the server passes its messages on. All state belongs to the server's goroutine.
type Server struct {
	Sharing
	pool   *Pool
	inbox  *mailbox.Box[func()]
	queue  slots.Queue[*guest]
	guests map[*guest]bool
	// seats holds a token for each guest. Any goroutine may use it.
	seats   chan struct{}
	counts  Counts
	counted time.Time
	// cancelled, unless 0, is what every launch is told. drained is closed, and then nil, once the last has left.
	cancelled link.Cancelled
	drained   chan struct{}
	closing   bool
	closed    chan Counts
}

// NewServer starts one. The caller must Close it before the pool.
func NewServer(p *Pool, sharing Sharing) *Server {
	s := &Server{
		Sharing: sharing, pool: p, inbox: mailbox.New[func()](), guests: map[*guest]bool{}, counted: time.Now(), closed: make(chan Counts),
		queue: slots.Queue[*guest]{Ledger: slots.NewLedger(sharing.Welcome.Capacities)},
	}
	localSlots := 0
	for host, has := range sharing.Welcome.Capacities {
		if p.InProcess(host) {
			localSlots += has.Slots
		}
	}
	s.seats = make(chan struct{}, mostGuests(process.SpareFiles(), localSlots))
	p.register(func(m link.Message) {
		if lost, ok := m.Body.(link.Lost); ok {
			s.inbox.Put(func() { s.lose(lost) })
		}
	})
	go s.loop()
	return s
}

// mostGuests leaves enough of the spare open files for the ranks that start in the pool's own process.
func mostGuests(files, localSlots int) int {
	const reserve, perRank, perJob = 32, 6, 14
	files -= reserve + perRank*localSlots
	return max(files-perJob*localSlots, files/(perJob+1), 1)
}

func (s *Server) loop() {
	for s.count(); !s.closing; s.count() {
		<-s.inbox.Ready()
		for act, ok := s.inbox.Take(); ok; act, ok = s.inbox.Take() {
			act()
		}
		if s.cancelled == 0 {
			for _, admitted := range s.queue.Advance() {
				admitted.Launch.admit(admitted.Grant)
			}
		} else if len(s.guests) == 0 && s.drained != nil {
			close(s.drained)
			s.drained = nil
		}
	}
	s.closed <- s.counts
}

func (s *Server) count() {
	passed := time.Since(s.counted)
	s.counted, s.counts.Waiting = s.counted.Add(passed), s.queue.Waiting()
	s.counts.SlotSeconds += float64(s.counts.Used) * passed.Seconds()
	s.counts.OfferedSeconds += float64(s.counts.Slots) * passed.Seconds()
	s.counts.Used, s.counts.Slots = s.queue.Fullness()
	s.Changed(s.counts)
}

// Take serves one mpirun. It waits while there are too many, and so later ones wait in the kernel.
func (s *Server) Take(conn net.Conn) {
	s.seats <- struct{}{}
	g := &guest{Server: s, link: link.New(conn), busy: map[int]bool{}}
	s.inbox.Put(func() {
		s.guests[g] = true
		if g.send(s.Welcome); s.cancelled != 0 {
			g.send(s.cancelled)
		}
	})
	go g.listen()
}

// Cancel passes a signal on to the launches, and admits no more. It returns when they have ended, each
// after its own grace, or when another Ctrl-C is received.
func (s *Server) Cancel(signal syscall.Signal, received <-chan os.Signal) {
	// A SIGINT this soon is a copy of the first.
	const secondPress = 200 * time.Millisecond
	drained, began := make(chan struct{}), time.Now()
	s.inbox.Put(func() {
		s.cancelled, s.drained = link.Cancelled(signal), drained
		for g := range s.guests {
			g.send(s.cancelled)
		}
	})
	for {
		select {
		case <-drained:
			return
		case got := <-received:
			if got == syscall.SIGINT && time.Since(began) > secondPress {
				return
			}
		}
	}
}

// Close ends the launches that are left, which count as failed.
func (s *Server) Close() Counts {
	s.inbox.Put(func() {
		s.closing = true
		for g := range s.guests {
			g.leave()
		}
	})
	return <-s.closed
}

func (s *Server) lose(lost link.Lost) {
	// The Welcomes on their way share these lists.
	shares, capacities := slices.Clone(s.Welcome.Allocation.Shares), slices.Clone(s.Welcome.Capacities)
	var names []string
	for _, host := range lost.Hosts {
		s.queue.Lose(host)
		shares[host], capacities[host] = job.Share{Host: shares[host].Host}, slots.Capacity{}
		names = append(names, shares[host].Host)
	}
	s.Welcome.Allocation.Shares, s.Welcome.Capacities, s.Welcome.Allocation.Ranks = shares, capacities, 0
	s.Lost(names, lost.Text)
	for _, g := range s.queue.RemoveUnfit() {
		g.send(s.Welcome)
	}
}
