package dialect

import (
	"errors"
	"fmt"
	"strings"

	"mpishim/job"
)

// mappingOptions holds the texts whose grammar depends on the dialect and on each other.
type mappingOptions struct {
	mapBy, rankBy, bindTo spelling
	cpuBind, memory       spelling
	rankFile, sequence    string
	// perObject is -npernode and its kin.
	perObject int
	object    job.Level
	// standingOversubscribe is from a parameter, which a flag may overrule.
	standingOversubscribe bool
	// first holds the first program's options of mapping and binding, as typed.
	first map[string]bool
}

// comesTooLate is true of a later program's mapping or binding under Open MPI 5, where the first program's holds for all.
func (p *parser) comesTooLate(row *option, typed string, values []string) bool {
	if p.dialect != job.DialectOpenMPI5 || row.vendors&byO5 == 0 || row.topic != topicMapping && row.topic != topicBinding ||
		row.names == "oversubscribe" || row.names == "report-bindings" {
		return false
	}
	words := strings.Join(append([]string{typed}, values...), " ")
	if !p.inLaterProgram() {
		p.mapping.first[words] = true
		return false
	}
	if !p.mapping.first[words] {
		p.warn(words + " has no effect after the first program, as with Open MPI 5's own launcher")
	}
	return true
}

func (p *parser) setMapBy(text string) {
	if p.intelIgnores() {
		p.ignoreUnderIntel(job.EffectMapBy, text)
		return
	}
	// Modifiers alone, as in a second "--map-by :OVERSUBSCRIBE", add to the policy.
	if old := p.mapping.mapBy.value; strings.HasPrefix(text, ":") {
		text = old + text
	} else if strings.HasPrefix(old, ":") {
		text += old
	}
	p.mapping.mapBy = p.given(text)
}

func (p *parser) setBindTo(text string) {
	if p.intelIgnores() {
		p.ignoreUnderIntel(job.EffectBindTo, text)
		return
	}
	p.mapping.bindTo = p.given(text)
}

// intelIgnores is true of -map-by and -bind-to in Intel's dialect. --mapby and --bindto are Open MPI's alone.
func (p *parser) intelIgnores() bool {
	return p.dialect == job.DialectIntel && strings.Contains(strings.TrimLeft(p.option, "-"), "-")
}

func (p *parser) ignoreUnderIntel(choice job.EffectKind, text string) {
	p.request.ChosenInVain = append(p.request.ChosenInVain, choice)
	p.warn(fmt.Sprintf("%s %s has no effect, as with Intel MPI's own launcher; use -ppn and the I_MPI_PIN variables", p.option, text))
}

func (p *parser) setPerHost(values []string) error {
	count, err := parseCount(values[0], 1)
	if old := p.request.Layout.PerHost; err == nil && old != 0 && old != count {
		return fmt.Errorf("the ranks per host are already set to %d; give one count", old)
	}
	p.request.Layout.PerHost = count
	return err
}

func perObject(level job.Level) func(*parser, []string) error {
	return func(p *parser, values []string) (err error) {
		p.mapping.object, p.mapping.perObject = level, 1
		if len(values) > 0 {
			p.mapping.perObject, err = parseCount(values[0], 1)
		}
		return err
	}
}

func (p *parser) setCPUsPerRank(values []string) (err error) {
	p.request.Layout.Policy.CPUsPerRank, err = parseCount(values[0], 1)
	return err
}

// setCPUSet keeps the order, which "ordered" follows.
func (p *parser) setCPUSet(values []string) error {
	var cores []int
	for item := range strings.SplitSeq(values[0], ",") {
		numbers, err := parseCPUs(item)
		if err != nil {
			return err
		}
		if cores = append(cores, numbers...); len(cores) > job.MaxCPUs {
			return fmt.Errorf("the list has more than the limit of %d CPUs", job.MaxCPUs)
		}
	}
	p.request.Layout.Policy.CPUSet = cores
	return nil
}

func (p *parser) setUniverse(values []string) (err error) {
	switch layout := &p.request.Layout; strings.ToLower(values[0]) {
	case "system":
		layout.Universe = job.UniverseOfSlots
	case "infinite":
		layout.Universe = job.NoUniverse
	default:
		layout.Universe, err = parseCount(values[0], 1)
	}
	return err
}

func (p *parser) setGPUs(values []string) (err error) {
	if !strings.EqualFold(values[0], "auto") {
		p.request.Layout.GPUsPerRank, err = parseCount(values[0], 0)
	}
	return err
}

// finishMapping settles mapping, ranking and binding. Flags beat parameters and variables.
func (p *parser) finishMapping() (err error) {
	if err := p.takeMappingParams(); err != nil {
		return err
	}
	m, layout := &p.mapping, &p.request.Layout
	if !p.takeHydraBinding() {
		if err := p.takePolicy(); err != nil {
			return err
		}
	}
	if err := p.parseMemory(m.memory.value); err != nil {
		return m.memory.fault(err)
	}
	if m.rankBy.value != "" {
		if err := p.parseRankBy(m.rankBy.value); err != nil {
			return m.rankBy.fault(err)
		}
	}
	if layout.Oversubscribe && layout.NoOversubscribe {
		return errors.New("oversubscription is both allowed and forbidden; give one of the two")
	}
	layout.Oversubscribe = layout.Oversubscribe || m.standingOversubscribe && !layout.NoOversubscribe
	if m.perObject > 0 {
		p.takePerObject()
	}
	if m.sequence != "" {
		for i := range p.request.Programs {
			p.request.Programs[i].Hosts = job.HostList{}
		}
		if layout.Hosts, err = p.readHostFile(m.sequence, job.HostsFile); err != nil {
			return err
		}
	}
	if m.rankFile != "" {
		layout.RankFile, err = p.readRankFile(m.rankFile)
	}
	return err
}

// takePerObject turns -npernode and its kin into ppr. Beside --map-by they only set the count.
func (p *parser) takePerObject() {
	m, layout := &p.mapping, &p.request.Layout
	policy := &layout.Policy
	switch {
	case m.object == job.LevelHost && !p.dialect.IsOpenMPI():
		layout.PerHost = m.perObject
	case m.object == job.LevelHost && policy.PerObject == 0 && policy.MapBy != "" && policy.MapBy != job.BySlot:
		policy.HostLimit = m.perObject
	default:
		policy.MapBy, policy.PerObject = m.object, m.perObject
	}
}
