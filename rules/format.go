package rules

import (
	"strconv"

	"github.com/pelletier/go-toml/v2"

	"mpishim/job"
)

// The types in this file are the format of a rule file, which docs/rules.md describes. A field's tag "is"
// names the test in check.go that each of its values must pass.

// formatVersion is the only version of the format so far.
const formatVersion = 1

type document struct {
	Version    any          `toml:"version"`
	Rules      []*rule      `toml:"rule"`
	Signatures []*signature `toml:"signature"`
}

// An entry is what rules and signatures have in common.
type entry struct {
	ID       string     `toml:"id"`
	Source   string     `toml:"source"`
	Reason   string     `toml:"reason"`
	Disabled bool       `toml:"disabled"`
	When     conditions `toml:"when"`
	// Unless is one table or a list of them, and no Go type takes both. Read it through exceptions.
	Unless any `toml:"unless"`

	unless []conditions
	// file is "" for a built-in entry.
	file string
	line int
}

// A rule turns facts about a job into variables, defaults, a warning, a refusal or a mode.
type rule struct {
	entry
	Set       map[string]value `toml:"set" is:"value"`
	Exclude   map[string]words `toml:"exclude"`
	Unset     words            `toml:"unset" is:"names"`
	Prepend   map[string]value `toml:"prepend" is:"value"`
	Append    map[string]value `toml:"append" is:"value"`
	Separator string           `toml:"separator"`
	Default   defaults         `toml:"default"`
	Mode      job.Mode         `toml:"mode" is:"mode"`
	Warn      string           `toml:"warn"`
	Refuse    string           `toml:"refuse"`
	YieldsTo  words            `toml:"yields_to"`
	Optional  bool             `toml:"optional"`
}

// defaults are choices that the user's own beat.
type defaults struct {
	MapBy  string `toml:"map_by"`
	BindTo string `toml:"bind_to"`
	Tool   string `toml:"tool" is:"tool"`
}

// A signature turns what a failed job printed into a cause and a remedy.
type signature struct {
	entry
	Cause  string `toml:"cause"`
	Remedy string `toml:"remedy"`
}

// conditions are a "when" or an "unless" table. One that is left out holds.
type conditions struct {
	jobConditions
	launchConditions
	hostConditions
	failureConditions
	// EveryHost makes the conditions on hosts hold for all of them, not just one.
	EveryHost bool `toml:"every_host"`
}

type jobConditions struct {
	Flavor         words            `toml:"flavor" is:"flavor"`
	Version        words            `toml:"version" is:"range"`
	Linked         *bool            `toml:"linked"`
	Certain        *bool            `toml:"certain"`
	Scheduler      words            `toml:"scheduler" is:"scheduler"`
	Mode           words            `toml:"mode" is:"mode"`
	Dialect        words            `toml:"dialect" is:"dialect"`
	Fabric         words            `toml:"fabric" is:"fabric"`
	Bound          *bool            `toml:"bound"`
	MultiHost      *bool            `toml:"multi_host"`
	PlainProviders *bool            `toml:"plain_providers"`
	Env            map[string]words `toml:"env" is:"pattern"`
	Gets           map[string]words `toml:"gets" is:"pattern"`
	Allows         map[string]words `toml:"allows"`
	Misspelt       map[string]words `toml:"misspelt" is:"pattern"`
	Differs        words            `toml:"differs" is:"trait"`
}

type launchConditions struct {
	Program   words  `toml:"program" is:"program"`
	User      values `toml:"user" is:"glob"`
	Group     values `toml:"group" is:"glob"`
	Queue     words  `toml:"queue" is:"glob"`
	RankCount values `toml:"rank_count" is:"count"`
	HostCount values `toml:"host_count" is:"count"`
}

type hostConditions struct {
	RanksOnHost      values  `toml:"ranks_on_host" is:"count"`
	Host             words   `toml:"host" is:"glob"`
	Arch             words   `toml:"arch"`
	UCX              words   `toml:"ucx" is:"range"`
	Libfabric        words   `toml:"libfabric" is:"range"`
	Component        words   `toml:"component" is:"component"`
	Needs            words   `toml:"needs" is:"component"`
	Lacks            words   `toml:"lacks" is:"component"`
	Uses             words   `toml:"uses" is:"use"`
	Driver           words   `toml:"driver"`
	PortHas          words   `toml:"port_has" is:"ability"`
	FabricDown       *bool   `toml:"fabric_down"`
	GPU              words   `toml:"gpu" is:"gpu"`
	KernelModule     *bool   `toml:"kernel_module"`
	OwnHwloc         *bool   `toml:"own_hwloc"`
	Bridge           *bool   `toml:"bridge"`
	LockedMiBBelow   *uint32 `toml:"locked_mib_below"`
	PeerMemory       *bool   `toml:"peer_memory"`
	SchedulerPMI     *bool   `toml:"slurm_pmi"`
	MissingLibraries *bool   `toml:"missing_libraries"`
	MissingSymbols   *bool   `toml:"missing_symbols"`
}

// failureConditions are for signatures alone.
type failureConditions struct {
	Printed    words   `toml:"printed" is:"pattern"`
	Stack      words   `toml:"stack" is:"pattern"`
	Stage      words   `toml:"stage" is:"stage"`
	Signal     numbers `toml:"signal"`
	ExitStatus numbers `toml:"exit_status"`
	TimedOut   *bool   `toml:"timed_out"`
}

// words is a list of texts, for which one text may stand.
type words []string

func (w *words) UnmarshalText(text []byte) error {
	*w = words{string(text)}
	return nil
}

// numbers is a list of whole numbers, for which one may stand.
type numbers []uint32

func (n *numbers) UnmarshalText(text []byte) error {
	number, err := strconv.ParseUint(string(text), 10, 32)
	if err != nil {
		return &mistake{text: string(text) + " is not a whole number"}
	}
	*n = numbers{uint32(number)}
	return nil
}

// A value is a variable's. A number needs no quotes.
type value string

func (v *value) UnmarshalText(text []byte) error {
	*v = value(text)
	return nil
}

// values is words in which a number needs no quotes.
type values []value

func (v *values) UnmarshalText(text []byte) error {
	*v = values{value(text)}
	return nil
}

// exceptions returns the tables of "unless".
func (e *entry) exceptions() ([]conditions, error) {
	if e.Unless == nil || e.unless != nil {
		return e.unless, nil
	}
	tables, isList := e.Unless.([]any)
	if !isList {
		tables = []any{e.Unless}
	}
	text, err := toml.Marshal(map[string]any{"unless": tables})
	if err != nil {
		return nil, err
	}
	var typed struct {
		Unless []conditions `toml:"unless"`
	}
	err = decodeStrictly(string(text), &typed)
	e.unless = typed.Unless
	return e.unless, err
}
