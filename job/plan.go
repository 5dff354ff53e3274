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
	// FlavorGuessed says that the World's flavor is only the loaded module's.
	FlavorGuessed bool
	// Facts has an entry for each of the World's hosts. Hosts that were not surveyed borrow another's.
	Facts []*Facts
	// Env lists what the rules set; World.Programs already hold it.
	Env []Assignment
	// Effects lists what else they did.
	Effects  []Effect
	Warnings []string
	// Command is what direct or vendor mode runs.
	Command Command
}

// An Effect is something that a rule does, beside giving a variable its whole value.
type Effect struct {
	Kind EffectKind
	// Name is a variable's, or "" for a default.
	Name, Value  string
	Rule, Reason string
}

// An EffectKind is spelt as the rule's key is.
type EffectKind string

// The kinds.
const (
	EffectUnset   EffectKind = "unset"
	EffectPrepend EffectKind = "prepend"
	EffectAppend  EffectKind = "append"
	EffectMapBy   EffectKind = "map_by"
	EffectBindTo  EffectKind = "bind_to"
	EffectTool    EffectKind = "tool"
)

// An Assignment is a variable that a rule sets.
type Assignment struct {
	Name, Value  string
	Rule, Reason string
}
