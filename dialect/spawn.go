package dialect

import (
	"fmt"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
)

// SpawnPolicy reads Open MPI's info keys for mapping, ranking and binding, which hold for a whole spawn.
// It returns nil if there are none.
func SpawnPolicy(d job.Dialect, spawn job.Spawn, sys machine.System) (*job.Policy, error) {
	words := slices.Clone(spawn.Programs[0].Options)
	if len(words) == 0 {
		return nil, nil
	}
	if !d.IsOpenMPI() {
		d = job.DialectOpenMPI5
	}
	for i, word := range words {
		if strings.HasSuffix(word, ":n") { // Open MPI 4's npernode
			words[i] += "ode"
		}
	}
	if !slices.Contains(words, "--bind-to") {
		words = append(words, "--bind-to", "none")
	}
	sys.Env = nil
	request, err := Parse(d, append(words, "child"), sys)
	if err != nil {
		return nil, fmt.Errorf("in the info keys: %w", err)
	}
	return &request.Layout.Policy, nil
}

// SpawnOtherDir says where children run on a host that lacks the folder of their wdir key.
func SpawnOtherDir(d job.Dialect) job.OtherDir {
	switch {
	case d.IsOpenMPI():
		return job.HomeDir
	case d == job.DialectIntel:
		return job.AgentsDir
	}
	return job.NoOtherDir
}
