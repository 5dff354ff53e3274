package job

// A Mode says who starts the ranks and serves PMI.
type Mode string

// The modes, as the setting "mode" and the JSON plan spell them.
const (
	ModeNative Mode = "native"
	ModeDirect Mode = "direct"
	ModeVendor Mode = "vendor"
)

// A Plan is everything decided about a launch.
type Plan struct {
	Request    Request
	Allocation Allocation
	Bootstrap  string
	Mode       Mode
	// ModeReason says why Mode was chosen, when it is not simply the default.
	ModeReason string
	World      World
	// Facts has an entry for each of the World's hosts. Hosts that were not surveyed borrow another's.
	Facts []*Facts
	// Env lists what the rules set; World.Programs already hold it.
	Env      []Assignment
	Warnings []string
	// Command is what direct or vendor mode runs.
	Command Command
}

// An Assignment is a variable that a rule sets.
type Assignment struct {
	Name, Value  string
	Rule, Reason string
}
