// Package foreign runs a plan through another launcher: a scheduler's, or a vendor's mpirun.
//
// That launcher decides the hosts, serves PMI and carries the streams. It starts each rank through a
// supervisor, which is this binary again. The supervisor gives the rank its planned CPUs, variables, directory
// and output options, and reports how it ended, since no such launcher tells who failed first.
//
//	launcher ── Instructions, in the environment ──▶ other ──▶ supervisor ──▶ rank
//	launcher ◀──── reports, within stderr ──────────── other ◀── supervisor
package foreign

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"mpishim/internal/intset"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/wire"
)

const (
	// InstructionsPrefix begins the names of the variables that carry Instructions.
	InstructionsPrefix = "MPISHIM_INSTRUCTIONS_"
	// pieceSize keeps each below what the launchers' own messages and the kernel allow.
	pieceSize = 32 << 10
	// maxInstructions is room for the largest job, with a slot of its own for each rank.
	maxInstructions = 1 << 30
)

// Instructions tells every supervisor of a job what to do. Equal slots stand once, so that it stays small.
type Instructions struct {
	// RankVariable, HostVariable and StepVariables are the Handover's.
	RankVariable, HostVariable string
	StepVariables              []string
	Dialect                    job.Dialect
	Programs                   []Program
	Hosts                      []string
	Slots                      []Slot
	// HostOf and SlotOf have an index for each rank. They are empty when the layout is not ours to know.
	HostOf, SlotOf []int32
	// Topologies are those that the slots' CPUs were chosen from.
	Topologies []job.Topology
	// KeepCPUs says that they are those of the launcher's own step, which the ranks must not leave.
	KeepCPUs bool
	// Inheritance lacks what the other launcher sets for each rank, and what reaches the supervisor anyway.
	Inheritance   job.Inheritance
	TaskVariables job.TaskVariables
	// Forwarded says that the supervisor's environment is a copy of the launcher's, as under Hydra. The host's
	// own is then that of the daemon above it, but for RankVariables.
	Forwarded bool
	// RankVariables lists what the other launcher tells a rank, which must pass any wrapper.
	RankVariables job.Names
	Unset         job.Names
	// Limits, when set, are the script's, which a vendor's daemon on another host lacks.
	Limits *process.Limits

	Tools          []job.Tool
	Output         job.Output
	Stdin          job.RankChoice
	ReportBindings bool
	// LinePause, unless 0, is the least time that a line of a rank's output takes, on average.
	LinePause time.Duration
	// SignalsRanks says that whoever signals a supervisor signals its rank too.
	SignalsRanks bool
	Timing       link.Timing
	// Alone says that no launcher of ours reads reports, so that Timeout is the supervisor's to hold.
	Alone   bool
	Timeout time.Duration
	// ReportSuccess asks for a report of every end, not only of failures.
	ReportSuccess bool
}

// A Program is a job.Program whose words are on the supervisor's command line.
type Program struct {
	// Words, unless 0, says that the line holds all programs, and this one's are so many from FirstWord.
	FirstWord, Words int
	Dir              string
	OtherDir         job.OtherDir
	Path             []string
	Env              job.Env
	Unset, PerRank   job.Names
}

// A Slot is all that tells one rank from another, but its number and host.
type Slot struct {
	Program              int
	LocalRank, LocalSize int
	Topology             int // index in Instructions.Topologies
	CPUs                 intset.Set
	Memory               job.MemoryPolicy
	Env                  job.Env
}

// NewInstructions describes a plan's ranks.
func NewInstructions(plan *job.Plan, timing link.Timing) *Instructions {
	world, request := &plan.World, plan.Request
	if plan.Mode != job.ModeVendor {
		timing.Echo = 0 // the scheduler's signals are then the only ones
	}
	instructions := &Instructions{
		Dialect: request.Dialect, Tools: request.Tools, Output: request.Output, Stdin: request.Stdin,
		Timing:         timing,
		ReportBindings: request.ReportBindings, ReportSuccess: request.PrintExitCodes,
	}
	for _, program := range world.Programs {
		instructions.Programs = append(instructions.Programs, Program{Dir: program.Dir, OtherDir: program.OtherDir, Path: program.Path, Env: program.Env, Unset: program.Unset, PerRank: program.PerRank})
	}
	for _, host := range world.Hosts() {
		instructions.Hosts = append(instructions.Hosts, host.Name)
	}
	placed := make([]int, world.HostCount())
	known, topologies := map[string]int32{}, map[*job.Facts]int{}
	for _, rank := range world.All() {
		facts := plan.Facts[rank.Host]
		if _, seen := topologies[facts]; !seen {
			topologies[facts] = len(instructions.Topologies)
			instructions.Topologies = append(instructions.Topologies, facts.Topology)
		}
		slot := Slot{rank.Program, placed[rank.Host], len(world.Bindings(rank.Host)), topologies[facts], rank.CPUs, rank.Memory, rank.Env}
		placed[rank.Host]++
		key := fmt.Sprintf("%#v", slot)
		if _, seen := known[key]; !seen {
			known[key] = int32(len(instructions.Slots))
			instructions.Slots = append(instructions.Slots, slot)
		}
		instructions.HostOf, instructions.SlotOf = append(instructions.HostOf, int32(rank.Host)), append(instructions.SlotOf, known[key])
	}
	return instructions
}

// Encode returns the variables that carry the instructions.
func (i *Instructions) Encode() (job.Env, error) {
	var packed bytes.Buffer
	packer, err := flate.NewWriter(&packed, flate.BestSpeed)
	if err != nil {
		return nil, err
	}
	shape, err := wire.Shape(Instructions{})
	if err == nil {
		_, err = packer.Write(wire.Append(wire.Append(nil, shape), *i))
	}
	if err := errors.Join(err, packer.Close()); err != nil {
		return nil, err
	}
	var env job.Env
	for piece := range slices.Chunk(base64.RawURLEncoding.AppendEncode(nil, packed.Bytes()), pieceSize) {
		env = append(env, InstructionsPrefix+strconv.Itoa(len(env))+"="+string(piece))
	}
	return env, nil
}

// DecodeInstructions reads what Encode wrote.
func DecodeInstructions(env job.Env) (*Instructions, error) {
	var text strings.Builder
	for i := 0; env.Has(InstructionsPrefix + strconv.Itoa(i)); i++ {
		text.WriteString(env.Get(InstructionsPrefix + strconv.Itoa(i)))
	}
	packed := base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(text.String()))
	instructions, theirs := &Instructions{}, ""
	data, err := io.ReadAll(io.LimitReader(flate.NewReader(packed), maxInstructions))
	if err == nil {
		data, err = wire.Read(data, &theirs)
	}
	if ours, _ := wire.Shape(Instructions{}); err == nil && theirs != ours {
		return nil, errors.New("this host has another version of mpishim than mpirun's; install the same on every host")
	}
	if err == nil {
		_, err = wire.Read(data, instructions)
	}
	if err != nil {
		return nil, fmt.Errorf("%s0 did not arrive whole from mpirun (%w); let the site's launcher pass it on", InstructionsPrefix, err)
	}
	return instructions, nil
}
