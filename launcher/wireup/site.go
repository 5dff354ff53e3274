package wireup

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	"mpishim/job"
	"mpishim/pmi"
	"mpishim/pmi/pmix"
)

// A site is the host as the PMIx codec sees it. Its methods are called under the Server's lock.
type site struct{ *Server }

func (s site) Describe(world *pmi.World) pmix.Description {
	description := pmix.Description{HostName: s.hostName(world)}
	if len(world.Local) == 0 {
		return description
	}
	description.Oversubscribed = s.offers[world.ID].oversubscribed
	if facts := s.config.Facts; facts != nil {
		// Open MPI needs to see the devices of a host that has fast ones, to pick the nearest.
		description.Topology, description.ShareTopology = facts.Topology, len(facts.Fabrics)+len(facts.GPUs) == 0
	}
	if folder := s.files.scratch(); folder != "" {
		description.Scratch, description.WorldScratch = folder, filepath.Join(folder, strconv.Itoa(world.ID))
	}
	return description
}

func (s site) RemoveFile(rank job.RankID, path string) { s.files.addFile(ownedFile{rank, path}) }
func (s site) Finalized(rank job.RankID)               { s.files.removeFilesOf(rank) }

func (s site) RemoveFolder(path string, recursive bool) {
	if s.files.folders == nil {
		s.files.folders = map[string]bool{}
	}
	s.files.folders[path] = recursive
}

func (s site) After(delay time.Duration, expire func()) func() {
	stopped := false
	timer := time.AfterFunc(delay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !stopped && !s.closed {
			expire()
		}
	})
	return func() {
		stopped = true
		timer.Stop()
	}
}

// hostName returns the name that Open MPI gives as MPI_Get_processor_name. As under its own launcher,
// that is never "localhost".
func (s *Server) hostName(world *pmi.World) string {
	host := world.Host(s.config.Host)
	if host.Local {
		if name, err := os.Hostname(); err == nil && name != "" {
			return name
		}
	}
	return host.Name
}

// oversubscribed reports whether the ranks that run or are about to outnumber their CPUs.
func (s *Server) oversubscribed() bool {
	ranks, unbound, bound := 0, false, map[int]bool{}
	for _, rank := range s.host.Ranks() {
		if rank.Exited() {
			continue
		}
		cpus := rank.CPUs()
		ranks, unbound = ranks+1, unbound || len(cpus) == 0
		for _, cpu := range cpus {
			bound[cpu] = true
		}
	}
	if !unbound {
		return ranks > len(bound)
	}
	return s.config.Facts != nil && ranks > len(s.config.Facts.Topology.CPUs)
}
