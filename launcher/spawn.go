package launcher

import (
	"errors"
	"slices"
	"time"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/lifecycle"
	"mpishim/launcher/link"
)

// A Spawner lays out the world that a spawn asks for, beside the ranks that run. Hosts that have no
// agent yet have no greeting. It also returns the job's hosts, to which a spawn may add.
type Spawner func(spawn job.Spawn, worlds []*job.World, running []job.Rank, greetings []*link.Greeting) (*job.World, []job.Host, error)

type pendingSpawn struct {
	job.Spawn
	done func(*job.World, error)
	// patience is when it stops waiting for slots; zero until it first has to.
	patience time.Time
}

// slotWait is how long a spawn waits for the slots of earlier children. Those have often
// disconnected from their parent and are only still exiting.
const slotWait = 5 * time.Second

func (j *Job) queueSpawn(spawn job.Spawn, done func(*job.World, error)) {
	j.spawns = append(j.spawns, pendingSpawn{Spawn: spawn, done: done})
	j.inbox.Put(j.advanceSpawns) // the hub is in mid-call
}

// advanceSpawns serves spawns in order. One that needs new hosts waits until they are reached, and
// is then laid out again on their real cores.
func (j *Job) advanceSpawns() {
	for len(j.spawns) > 0 && !j.reaching && !j.life.Suspended() {
		next := j.spawns[0]
		world, err := j.layOut(next.Spawn)
		if err != nil && j.awaitSlots(&j.spawns[0]) {
			return
		}
		if err == nil {
			if unreached := j.unreachedHosts(world); len(unreached) > 0 {
				j.reach(unreached)
				return
			}
			err = j.startWorld(world, link.Start{})
		}
		j.spawns = j.spawns[1:]
		if err != nil {
			world = nil
		}
		next.done(world, err)
	}
}

// awaitSlots reports whether a spawn that found no place should be tried again when a child exits.
func (j *Job) awaitSlots(spawn *pendingSpawn) bool {
	if len(j.runningRanks(j.worlds[1:])) == 0 || j.life.Ending() {
		return false
	}
	if spawn.patience.IsZero() {
		spawn.patience = time.Now().Add(slotWait)
		j.after(slotWait, j.advanceSpawns)
	}
	return time.Now().Before(spawn.patience)
}

func (j *Job) layOut(spawn job.Spawn) (*job.World, error) {
	if j.life.Ending() {
		return nil, errors.New("the job is ending")
	}
	if j.reachErr != nil {
		return nil, j.reachErr
	}
	world, hosts, err := j.spawner(spawn, j.worlds, j.runningRanks(j.worlds), j.greetings())
	if added := len(hosts) - len(j.hosts); added > 0 {
		j.pool.AddHosts(hosts)
		j.Hosts, j.hosts = hosts, append(j.hosts, make([]hostState, added)...)
		j.step(lifecycle.HostsAdded(hosts))
	}
	return world, err
}

func (j *Job) runningRanks(worlds []*job.World) (running []job.Rank) {
	for _, world := range worlds {
		for number := range world.Size() {
			if j.life.Running(job.RankID{World: world.ID, Rank: number}) {
				running = append(running, world.Rank(number))
			}
		}
	}
	return running
}

func (j *Job) unreachedHosts(world *job.World) []int {
	hosts := slices.DeleteFunc(world.UsedHosts(), func(host int) bool { return j.hosts[host].greeting != nil })
	return intset.New(hosts...)
}
