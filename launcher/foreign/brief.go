// Package foreign runs a plan through another launcher: srun, aprun or a vendor's mpirun.
//
// That launcher decides the hosts, serves PMI and carries the streams. It starts each rank through a
// keeper, which is this binary again. The keeper gives the rank its planned CPUs, variables, directory
// and output options, and reports how it ended, since no such launcher tells who failed first.
//
//	launcher ── Brief, in the environment ──▶ srun ──▶ keeper ──▶ rank
//	launcher ◀──── reports, within stderr ─── srun ◀── keeper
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

	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/launcher/process"
	"mpishim/launcher/wire"
)

const (
	// BriefPrefix begins the names of the variables that carry a Brief.
	BriefPrefix = "MPISHIM_BRIEF_"
	// pieceSize keeps each below what the launchers' own messages and the kernel allow.
	pieceSize = 32 << 10
	// maxBrief is room for the largest job, with a seat of its own for each rank.
	maxBrief = 1 << 30
)

// A Brief tells every keeper of a job what to do. Equal seats stand once, so that it stays small.
type Brief struct {
	// RankVariable, HostVariable and StepVariables are the Handover's.
	RankVariable, HostVariable string
	StepVariables              []string
	Dialect                    job.Dialect
	Programs                   []Program
	Hosts                      []string
	Seats                      []Seat
	// HostOf and SeatOf have an index for each rank. They are empty when the layout is not ours to know.
	HostOf, SeatOf []int32
	// Topologies are those that the seats' CPUs were chosen from.
	Topologies []job.Topology
	// KeepCPUs says that they are those of the launcher's own step, which the ranks must not leave.
	KeepCPUs bool
	// Inheritance lacks what the other launcher sets for each rank, and what reaches the keeper anyway.
	Inheritance   job.Inheritance
	TaskVariables job.TaskVariables
	// Forwarded says that the keeper's environment is a copy of the launcher's, as under Hydra. The host's
	// own is then that of the daemon above it, but for RankVariables.
	Forwarded bool
	// RankVariables lists what the other launcher tells a rank, which must pass any wrapper.
	RankVariables job.Names
	Unset         job.Names
	// Limits, when set, are the script's, which a vendor's daemon on another host lacks.
	Limits *process.Limits

	Output         job.Output
	Stdin          job.RankChoice
	ReportBindings bool
	// LinePause, unless 0, is the least time that a line of a rank's output takes, on average.
	LinePause time.Duration
	// SignalsRanks says that whoever signals a keeper signals its rank too.
	SignalsRanks bool
	// InTask says that the keeper is part of a scheduler's task, whose end may kill all that it leaves.
	InTask bool
	Timing link.Timing
	// Alone says that no launcher of ours reads reports, so that Timeout is the keeper's to hold.
	Alone   bool
	Timeout time.Duration
	// ReportSuccess asks for a report of every end, not only of failures.
	ReportSuccess bool
}

// A Program is a job.Program whose words are on the keeper's command line.
type Program struct {
	// Words, unless 0, says that the line holds all programs, and this one's are so many from FirstWord.
	FirstWord, Words int
	Dir              string
	Path             []string
	Env              job.Env
	Unset            job.Names
}

// A Seat is all that tells one rank from another, but its number and host.
type Seat struct {
	Program              int
	LocalRank, LocalSize int
	Topology             int // index in Brief.Topologies
	CPUs                 job.IntSet
	Memory               job.MemoryPolicy
	Env                  job.Env
}

// NewBrief describes a plan's ranks.
func NewBrief(plan *job.Plan, timing link.Timing) *Brief {
	world, request := &plan.World, plan.Request
	if plan.Mode != job.ModeVendor {
		timing.Echo = 0 // the scheduler's signals are then the only ones
	}
	brief := &Brief{
		Dialect: request.Dialect, Output: request.Output, Stdin: request.Stdin,
		Timing: timing, InTask: plan.Allocation.Scheduler != job.SchedulerNone,
		ReportBindings: request.ReportBindings, ReportSuccess: request.PrintExitCodes,
	}
	for _, program := range world.Programs {
		brief.Programs = append(brief.Programs, Program{Dir: program.Dir, Path: program.Path, Env: program.Env, Unset: program.Unset})
	}
	for _, host := range world.Hosts {
		brief.Hosts = append(brief.Hosts, host.Name)
	}
	sizes, seated := make([]int, len(world.Hosts)), make([]int, len(world.Hosts))
	for _, rank := range world.Ranks {
		sizes[rank.Host]++
	}
	known, topologies := map[string]int32{}, map[*job.Facts]int{}
	for _, rank := range world.Ranks {
		facts := plan.Facts[rank.Host]
		if _, seen := topologies[facts]; !seen {
			topologies[facts] = len(brief.Topologies)
			brief.Topologies = append(brief.Topologies, facts.Topology)
		}
		seat := Seat{rank.Program, seated[rank.Host], sizes[rank.Host], topologies[facts], rank.CPUs, rank.Memory, rank.Env}
		seated[rank.Host]++
		key := fmt.Sprintf("%#v", seat)
		if _, seen := known[key]; !seen {
			known[key] = int32(len(brief.Seats))
			brief.Seats = append(brief.Seats, seat)
		}
		brief.HostOf, brief.SeatOf = append(brief.HostOf, int32(rank.Host)), append(brief.SeatOf, known[key])
	}
	return brief
}

// Encode returns the variables that carry the brief.
func (b *Brief) Encode() (job.Env, error) {
	var packed bytes.Buffer
	packer, err := flate.NewWriter(&packed, flate.BestSpeed)
	if err != nil {
		return nil, err
	}
	shape, err := wire.Shape(Brief{})
	if err == nil {
		_, err = packer.Write(wire.Append(wire.Append(nil, shape), *b))
	}
	if err := errors.Join(err, packer.Close()); err != nil {
		return nil, err
	}
	var env job.Env
	for piece := range slices.Chunk(base64.RawURLEncoding.AppendEncode(nil, packed.Bytes()), pieceSize) {
		env = append(env, BriefPrefix+strconv.Itoa(len(env))+"="+string(piece))
	}
	return env, nil
}

// DecodeBrief reads what Encode wrote.
func DecodeBrief(env job.Env) (*Brief, error) {
	var text strings.Builder
	for i := 0; env.Has(BriefPrefix + strconv.Itoa(i)); i++ {
		text.WriteString(env.Get(BriefPrefix + strconv.Itoa(i)))
	}
	packed := base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(text.String()))
	brief, theirs := &Brief{}, ""
	data, err := io.ReadAll(io.LimitReader(flate.NewReader(packed), maxBrief))
	if err == nil {
		data, err = wire.Read(data, &theirs)
	}
	if ours, _ := wire.Shape(Brief{}); err == nil && theirs != ours {
		return nil, errors.New("this host has another version of mpishim than mpirun's; install the same on every host")
	}
	if err == nil {
		_, err = wire.Read(data, brief)
	}
	if err != nil {
		return nil, fmt.Errorf("%s0 did not arrive whole from mpirun (%w); let the site's launcher pass it on", BriefPrefix, err)
	}
	return brief, nil
}
