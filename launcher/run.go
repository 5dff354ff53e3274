package launcher

import (
	"cmp"
	"time"

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/pmi"
)

const (
	// stuckPoll is how often an interrupted job checks whether its output's reader has stalled.
	stuckPoll = 100 * time.Millisecond
	// leastPatience is how long a stalled reader holds up an interrupted job whose ranks have gone.
	leastPatience = 2 * time.Second
)

// worldState follows one world's ranks.
type worldState struct {
	*job.World
	start    link.Start
	statuses []int
	usage    []job.Usage
	exited   []bool
	// waiting says that a rank has entered a fence.
	waiting bool
	// deserter is the first rank that left before its first fence, and so never joins one.
	deserter *job.Failure
}

// endState is how far the job has come towards its end.
type endState struct {
	running int
	// stopping says that the ranks have been told to end, and sent that the agents have.
	stopping, sent bool
	// interruptedAt is when the first signal to end came, and failedAt when the first failure did.
	interruptedAt, failedAt time.Time
	// earlyResumeAt is when a SIGCONT last found the job running. suspensions counts the Ctrl-Zs.
	earlyResumeAt time.Time
	suspensions   int
	// stops holds those that have been sent.
	stops []link.Stop
	// impatient says that a stalled reader must not keep us, and discarding that it has not.
	impatient, discarding bool
	leftOn, leftovers     []string
}

// Run starts the world's ranks, and returns when every process of the job has ended.
func (j *Job) Run(world *job.World, spawner Spawner) (job.Outcome, error) {
	if len(j.reach.fellBack) > 0 {
		j.writer.Note(job.Stderr, j.Voice.FellBack(j.Bootstrap.Name, j.Bootstrap.Fallback.Name, j.reach.fellBack))
	}
	j.spawner = spawner
	j.hub = pmi.NewHub(pmi.HubOutput{Send: func(host int, m *pmi.Down) { j.send(host, m) }, Spawn: j.queueSpawn})
	j.input = j.newInput(world)
	if err := j.startWorld(world, link.Start{Stdin: j.Request.Stdin, OwnStdin: j.input.own}); err != nil {
		return job.Outcome{}, err
	}
	j.input.start(j.Stdin)
	j.until(func() bool { return j.ending.running == 0 })
	j.blameEcho()

	j.ending.sent = true
	j.send(link.AllHosts, link.End(true))
	for host := range j.hosts {
		j.until(func() bool { return !j.hosts[host].live() })
	}
	if len(j.ending.leftOn) > 0 {
		j.writer.Note(job.Stderr, j.Voice.Leftovers(j.ending.leftOn, j.ending.leftovers))
	}
	j.flushOutput()
	j.outcome.Statuses, j.outcome.Usage = j.worlds[0].statuses, j.worlds[0].usage
	return j.outcome, nil
}

func (j *Job) startWorld(world *job.World, start link.Start) error {
	if err := j.writer.AddWorld(world); err != nil {
		return err
	}
	start.World, start.Report = world.Folded(), j.Request.ReportBindings
	j.chooseStreams(&start)
	count := len(world.Ranks)
	j.worlds = append(j.worlds, &worldState{
		World: world, start: start, statuses: make([]int, count), usage: make([]job.Usage, count), exited: make([]bool, count),
	})
	j.outcome.Worlds = append(j.outcome.Worlds, world)
	j.ending.running += count
	j.send(link.AllHosts, start)
	j.hub.AddWorld(start.World)
	return nil
}

func (j *Job) flushOutput() {
	flushed, closed := false, j.writer.Close()
	go func() {
		<-closed
		j.inbox.Put(func() { flushed = true })
	}()
	j.until(func() bool { return flushed || j.ending.discarding })
	if flushed {
		j.outcome.Printed = j.writer.Sample()
	}
}

func (j *Job) hostDone(host int, done link.Done) {
	j.hosts[host].gone = true
	j.outcome.Progress = append(j.outcome.Progress, done.Progress...)
	j.outcome.Sighting = cmp.Or(j.outcome.Sighting, done.Sighting)
	if len(done.Ended) > 0 {
		j.ending.leftOn = append(j.ending.leftOn, j.Hosts[host].Name)
		j.ending.leftovers = append(j.ending.leftovers, done.Ended...)
	}
}

// losePatience makes sure that the job ends even if nobody reads its output, as behind a paused pager.
func (j *Job) losePatience() {
	if j.ending.impatient {
		return
	}
	j.ending.impatient = true
	var check func()
	check = func() {
		patience := leastPatience
		if j.ending.running > 0 {
			patience = max(patience, j.Setup.Timing.Grace)
		}
		if j.writer.StuckFor() < patience {
			j.after(stuckPoll, check)
			return
		}
		j.discardOutput()
	}
	check()
}

func (j *Job) discardOutput() {
	j.ending.discarding = true
	j.send(link.AllHosts, link.Discard(true))
}
