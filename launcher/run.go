package launcher

import (
	"time"

	"mpishim/job"
	"mpishim/launcher/lifecycle"
	"mpishim/launcher/link"
	"mpishim/launcher/mpir"
	"mpishim/launcher/names"
	"mpishim/pmi"
)

const (
	// stuckPoll is how often an interrupted job checks whether its output's reader has stalled.
	stuckPoll = 100 * time.Millisecond
	// awaitedGather is how long other hosts get to say the same, so that one message names them all.
	awaitedGather = time.Second
)

// Run starts the world's ranks, and returns when the job is over.
func (j *Job) Run(world *job.World, spawner Spawner) (job.Outcome, error) {
	if from, to, hosts := j.pool.FellBack(); len(hosts) > 0 {
		j.writer.Note(job.Stderr, j.Notices.FellBack(from, to, hosts))
	}
	j.spawner = spawner
	registry, withdraw := names.Open(j.Request.Names, world.Name, j.System)
	defer withdraw()
	j.hub = pmi.NewHub(pmi.HubOutput{
		Send: func(host int, m *pmi.Down) { j.send(host, m) }, Spawn: j.queueSpawn, Registry: registry, After: j.after,
	})
	if j.Request.ProcessTable != "" || j.Request.StateAtTimeout {
		j.processes = make([]job.Process, world.Size())
	}
	j.input = j.newInput(world)
	debugged := mpir.BeingDebugged()
	start := link.Start{Stdin: j.Request.Stdin, OwnStdin: j.input.own, Tools: j.Request.Tools, Hold: debugged || j.Request.StopOnExec}
	if err := j.startWorld(world, start); err != nil {
		return job.Outcome{}, err
	}
	j.serveDebuggers(debugged)
	j.input.start(j.Stdin)
	j.until(j.life.Over)
	outcome := j.life.Outcome()
	outcome.Printed, outcome.Processes = j.writer.Sample(), j.processes
	if len(outcome.Failures) > 0 {
		outcome.Crash = j.locateCrash(outcome.Failures[0])
	}
	return outcome, nil
}

func (j *Job) startWorld(world *job.World, start link.Start) error {
	if err := j.writer.AddWorld(world); err != nil {
		return err
	}
	start.World, start.Report = world, j.Request.ReportBindings || j.processes != nil
	j.chooseStreams(&start)
	j.worlds, j.starts = append(j.worlds, world), append(j.starts, start)
	j.send(link.AllHosts, start)
	j.step(lifecycle.WorldStarted{World: world})
	j.hub.AddWorld(start.World)
	return nil
}

func (j *Job) noteStarted(host int, started link.Started) {
	world := j.worlds[started.ID.World]
	if j.Request.ReportBindings {
		j.writer.Note(j.Notices.Started(world, j.hosts[host].greeting.Facts, started))
	}
	if world.ID > 0 || j.processes == nil {
		return
	}
	process := &j.processes[started.ID.Rank]
	process.PID, process.Path = started.PID, started.Path
	if j.known++; j.known == world.Size() && j.Request.ProcessTable != "" {
		j.writer.Note(j.Notices.ProcessTable(j.Request.ProcessTable, world, j.processes))
	}
}

func (j *Job) flushOutput() {
	j.nameAwaited()
	closed := j.writer.Close()
	go func() {
		<-closed
		j.inbox.Put(lifecycle.OutputFlushed{})
	}()
}

func (j *Job) watchReader() {
	j.step(lifecycle.ReaderStalled(j.writer.StuckFor()))
	j.after(stuckPoll, j.watchReader)
}

// awaitedState gathers what the hosts wait for, by the reason.
type awaitedState map[link.Reason]*awaitedPrograms

type awaitedPrograms struct {
	hosts, programs []string
}

func (j *Job) noteAwaited(host int, awaited link.Awaited) {
	if j.awaited == nil {
		j.awaited = awaitedState{}
		j.after(awaitedGather, j.nameAwaited)
	}
	if j.awaited[awaited.Reason] == nil {
		j.awaited[awaited.Reason] = &awaitedPrograms{}
	}
	all := j.awaited[awaited.Reason]
	all.hosts, all.programs = append(all.hosts, j.Hosts[host].Name), append(all.programs, awaited.Programs...)
}

func (j *Job) nameAwaited() {
	for reason, all := range j.awaited {
		j.writer.Note(job.Stderr, j.Notices.Awaited(all.hosts, link.Awaited{Programs: all.programs, Reason: reason}))
	}
	j.awaited = nil
}
