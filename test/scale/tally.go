// Package scale shows how a launch grows with the job: on real hosts, in a simulation, and by a model.
// docs/performance.md has the method.
package scale

// FolderVariable names the folder into which each simulated subtree writes its Tally, as JSON.
const FolderVariable = "SCALE_TALLIES"

// CardSize is the size of the value that each simulated rank puts. It reads those of its two neighbours.
const CardSize = 200

// ReadAllVariable names the variable that, when set, has the first rank of each host read every value.
const ReadAllVariable = "SCALE_READ_ALL"

// Topology is that of each simulated host, which has RanksPerHost cores.
const (
	Topology     = "package:2 numa:4 core:16 pu:2"
	RanksPerHost = 128
)

// A Tally is what one process saw of the agents that it played and, if it is the launcher's child, of the launcher.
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
	// AgentSeconds is the processor time of all the agents.
	AgentSeconds float64
	// AloneBytes and AloneSeconds are the peak memory and processor time of the one that has a process to itself.
	AloneBytes   int64
	AloneSeconds float64
}

// A Link is the edge above one host.
type Link struct {
	// Depth is 1 for a child of the launcher.
	Depth, Children int
	Down, Up        int64
}
