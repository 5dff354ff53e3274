package rules

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"mpishim/internal/hostlist"
	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers"
)

// A Situation is all that rules may ask about a job.
type Situation struct {
	Scheduler job.Scheduler
	Mode      job.Mode
	Dialect   job.Dialect
	Flavor    job.Flavor
	// Hosts names the hosts that have ranks, and Facts has an entry for each. For Mode, the
	// launcher's own host alone will do.
	Hosts []string
	Facts []*job.Facts
	// Programs lists, for each host, the indexes of the programs that run there. Nil means all.
	Programs []intset.Set
	// Ranks counts the ranks on each host, and Commands holds the programs as the user gave them.
	Ranks    map[string]int
	Commands []job.Program
	// Bound says that some rank is bound to CPUs.
	Bound bool
	// Env is the user's: the launcher's environment with the command line's variables.
	Env job.Env
	Sys machine.System
}

// A place is one program on the hosts that have the same facts.
type place struct {
	hosts []string
	*job.Facts
	job.Linkage
}

// A scene is a situation prepared for conditions.
type scene struct {
	Situation
	places   []place
	settings *settings
	account  *account
	fabric   string
	// certain says that no program's MPI is a guess.
	certain bool
	// decided holds what stronger rules have set, and hook what the hook has, once it has run.
	decided *Verdict
	hook    []job.Assignment
	// outcome is nil before the run.
	outcome *job.Outcome
}

func newScene(situation Situation, caller *account) *scene {
	if situation.Flavor.Name == "" {
		situation.Flavor.Name = job.FlavorUnknown
	}
	if situation.Scheduler == "" {
		situation.Scheduler = job.SchedulerNone
	}
	s := &scene{Situation: situation, account: caller, places: placesOf(situation), decided: new(Verdict), certain: isCertain(situation)}
	s.fabric = jobFabric(s.places)
	if s.fabric == fabricNone && schedulers.Named(s.Scheduler).Traits().OnlyTasks {
		// Only the service node is surveyed, and the compute nodes may well have what it lacks.
		s.fabric = string(job.FabricUnknown)
	}
	s.settings = &settings{sys: s.Sys, env: s.Env}
	for _, p := range s.places {
		if len(p.WrapperEnv) > 0 {
			s.settings.env = s.settings.env.With(p.WrapperEnv...)
		}
		s.settings.configDir = cmp.Or(s.settings.configDir, p.ConfigDir)
		s.settings.ucx, s.settings.libfabric = cmp.Or(s.settings.ucx, p.UCX.Path), cmp.Or(s.settings.libfabric, p.Libfabric.Path)
	}
	return s
}

// isCertain reports whether every program that may use MPI links it, or the user has named the library.
func isCertain(situation Situation) bool {
	isGuess := func(l job.Linkage) bool { return l.Flavor.Name != job.FlavorUnknown && !l.Flavor.Linked && !l.Named }
	seen := map[*job.Facts]bool{nil: true}
	for _, facts := range situation.Facts {
		if !seen[facts] && slices.ContainsFunc(facts.Programs, isGuess) {
			return false
		}
		seen[facts] = true
	}
	return situation.Flavor.Name != job.FlavorUnknown
}

// placesOf gives every host at least one place. Of a host's programs it keeps those that tell the
// most about MPI: a script's guess does not count beside a program's own library.
func placesOf(situation Situation) []place {
	type key struct {
		facts   *job.Facts
		program int
	}
	var places []place
	index := map[key]int{}
	for host, facts := range situation.Facts {
		if facts == nil || host >= len(situation.Hosts) {
			continue
		}
		for _, program := range situation.programsOn(host) {
			k := key{facts, program}
			if _, known := index[k]; !known {
				index[k] = len(places)
				places = append(places, place{Facts: facts})
				if program >= 0 {
					places[index[k]].Linkage = facts.Programs[program]
				}
			}
			places[index[k]].hosts = append(places[index[k]].hosts, situation.Hosts[host])
		}
	}
	return places
}

// linkagesOn yields the programs that a host runs or, before the layout, could run.
func (s Situation) linkagesOn(host int) iter.Seq2[int, *job.Linkage] {
	return func(yield func(int, *job.Linkage) bool) {
		facts := s.Facts[host]
		if s.Programs != nil {
			for _, i := range s.Programs[host] {
				if i < len(facts.Programs) && !yield(i, &facts.Programs[i]) {
					return
				}
			}
			return
		}
		for i := range facts.Programs {
			program := &facts.Programs[i]
			if foreign := program.Machine != "" && facts.Arch != "" && program.Machine != facts.Arch; !foreign && !yield(i, program) {
				return
			}
		}
	}
}

// programsOn returns -1 for a host with no program to speak of.
func (s Situation) programsOn(host int) []int {
	var linked, others []int
	for i, program := range s.linkagesOn(host) {
		switch {
		case program.Flavor.Linked:
			linked = append(linked, i)
		case !s.Flavor.Linked || program.Flavor.Name == s.Flavor.Name || program.SchedulerPMI:
			others = append(others, i)
		}
	}
	if linked != nil {
		return linked
	}
	if others != nil {
		return others
	}
	return []int{-1}
}

// What a job's fabric is called when no known one is up on all of its hosts.
const (
	fabricNone    = "none"    // no host has an RDMA device
	fabricPartial = "partial" // a known fabric is down or absent on some hosts
)

// fabricsBySpeed orders the fabrics for hosts that have two. The second is commonly for storage.
var fabricsBySpeed = []job.Fabric{
	job.FabricSlingshot, job.FabricAries, job.FabricEFA, job.FabricOmniPath, job.FabricInfiniBand, job.FabricRoCE,
}

// jobFabric chooses one fabric for all hosts, since ranks that disagree cannot talk.
func jobFabric(places []place) string {
	for _, fabric := range fabricsBySpeed {
		if len(places) > 0 && !slices.ContainsFunc(places, func(p place) bool { return !p.isUp(fabric) }) {
			return string(fabric)
		}
	}
	name := fabricNone
	for _, p := range places {
		for _, port := range p.Fabrics {
			if port.Fabric != job.FabricUnknown {
				return fabricPartial
			}
			name = string(job.FabricUnknown)
		}
	}
	return name
}

func (p place) isUp(fabric job.Fabric) bool {
	return slices.ContainsFunc(p.Fabrics, func(port job.Port) bool { return port.Fabric == fabric && port.Active })
}

// plainProviders is the FI_PROVIDER_PATH that leads every host to its plain providers alone, or "".
func (s *scene) plainProviders() string {
	if len(s.places) == 0 || len(s.places[0].PlainProviders) == 0 ||
		slices.ContainsFunc(s.places, func(p place) bool { return !slices.Equal(p.PlainProviders, s.places[0].PlainProviders) }) {
		return ""
	}
	return "+" + strings.Join(s.places[0].PlainProviders, ":+")
}

// deadPorts lists a host's ports of each fabric that it cannot use and that the job would: one
// that is up on another host, or any when the host has no other. A spare port is no fault.
func (s *scene) deadPorts(p place) []job.Port {
	var needed, others []job.Port
	for _, port := range p.Fabrics {
		if port.Fabric == job.FabricUnknown || p.isUp(port.Fabric) {
			continue
		}
		better := slices.Index(fabricsBySpeed, port.Fabric) < slices.Index(fabricsBySpeed, job.Fabric(s.fabric))
		if (better || s.fabric == fabricPartial) && slices.ContainsFunc(s.places, func(other place) bool { return other.isUp(port.Fabric) }) {
			needed = append(needed, port)
		} else {
			others = append(others, port)
		}
	}
	if needed == nil && !slices.ContainsFunc(p.Fabrics, func(port job.Port) bool { return port.Active }) {
		return others
	}
	return needed
}

// lacks reports whether a component is known to be absent: others of its kind were found.
func (p place) lacks(component string) bool {
	kind, _, _ := strings.Cut(component, "/")
	return !slices.Contains(p.Components, component) &&
		slices.ContainsFunc(p.Components, func(c string) bool { return strings.HasPrefix(c, kind+"/") })
}

// trait is the text by which places are compared in the condition "differs"; "" when unknown.
func (p place) trait(name string) string {
	switch name {
	case "arch":
		return p.Arch
	case "mpi":
		if p.Flavor.Version == "" {
			return ""
		}
		return p.Flavor.String()
	case "ucx":
		return p.UCX.Version
	case "fabric":
		for _, fabric := range fabricsBySpeed {
			if p.isUp(fabric) {
				return string(fabric)
			}
		}
		if len(p.Fabrics) == 0 {
			return "no fabric"
		}
		return ""
	}
	if slices.Contains(p.Components, name) {
		return name
	}
	if p.lacks(name) {
		return "no " + name
	}
	return ""
}

// byHosts words what each place says of itself, as "a on n[1-2]; b on n3", and counts the answers.
func byHosts(places []place, say func(place) string) (text string, answers int) {
	var order []string
	hosts := map[string][]string{}
	for _, p := range places {
		if answer := say(p); answer != "" {
			if hosts[answer] == nil {
				order = append(order, answer)
			}
			hosts[answer] = append(hosts[answer], p.hosts...)
		}
	}
	for i, answer := range order {
		order[i] = answer + " on " + foldDistinct(hosts[answer])
	}
	return strings.Join(order, "; "), len(order)
}

func foldDistinct(hosts []string) string { return hostlist.Fold(distinct(hosts)) }

// distinct drops repeats and "", and keeps the order.
func distinct(texts []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}
