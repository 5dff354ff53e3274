// Package scale shows how a launch grows with the job: on real hosts, in a simulation, and by a model.
// docs/performance.md has the method.
package scale

// FolderVariable names the folder into which each simulated subtree writes its Tally, as JSON.
const FolderVariable = "SCALE_TALLIES"

// Cards is how many ranks of a simulated job, evenly spread, put a value of CardSize bytes. The number is
// fixed, since one machine cannot hold a copy of a growing store for each of 10,000 hosts.
const (
	Cards    = 100
	CardSize = 200
)

// Topology is that of each simulated host, which has RanksPerHost cores.
const (
	Topology     = "package:2 numa:4 core:16 pu:2"
	RanksPerHost = 128
)

// A Tally is what one of the launcher's children saw of itself, its descendants and the launcher.
type Tally struct {
	Links []Link
	// Ranks counts those that got the right values and finalized.
	Ranks int
	// Plan is the size of the world as it crosses a new link.
	Plan int
	// LauncherFiles counts its descriptors while the ranks ran. Its peak memory and its processor time
	// are those at the moment when it closed the link.
	LauncherFiles   int
	LauncherBytes   int64
	LauncherSeconds float64
}

// A Link is the edge above one host.
type Link struct {
	// Depth is 1 for a child of the launcher.
	Depth, Children int
	Down, Up        int64
}
