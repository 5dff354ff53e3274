package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"mpishim/job"
)

// parseLevel reads an object's name in any vendor's spelling.
func parseLevel(word string) (job.Level, bool) {
	switch strings.ToLower(word) {
	case "hwthread", "hwthreads", "thread", "hwt", "pu":
		return job.LevelThread, true
	case "core", "cores":
		return job.LevelCore, true
	case "l1cache", "l1dcache", "l1ucache", "l1", "cache1":
		return job.LevelL1, true
	case "l2cache", "l2dcache", "l2ucache", "l2", "cache2":
		return job.LevelL2, true
	case "l3cache", "l3dcache", "l3ucache", "l3", "cache3", "cache":
		return job.LevelL3, true
	case "numa", "numanode", "nm":
		return job.LevelNUMA, true
	case "socket", "sockets", "sock", "skt", "package":
		return job.LevelPackage, true
	case "node", "machine", "board":
		return job.LevelHost, true
	}
	return "", false
}

var objects = []string{"hwthread", "core", "l1cache", "l2cache", "l3cache", "numa", "socket"}

func objectNames() string { return strings.Join(objects, ", ") }

// takePolicy reads --map-by and --bind-to in Open MPI's grammar.
func (p *parser) takePolicy() error {
	m, layout := &p.mapping, &p.request.Layout
	if err := p.parseMapBy(m.mapBy.value); err != nil {
		return m.mapBy.fault(err)
	}
	if err := p.parseBindTo(m.bindTo.value); err != nil {
		binding, hydraErr := parseHydraBinding(m.bindTo.value, "")
		if hydraErr != nil && strings.HasPrefix(strings.ToLower(m.bindTo.value), "user:") {
			return m.bindTo.fault(hydraErr)
		} else if hydraErr != nil {
			return m.bindTo.fault(err)
		}
		layout.Hydra, layout.Policy.BindTo = binding, job.Unbound
	}
	policy := &layout.Policy
	if policy.CPUsPerRank == 0 || policy.BindTo == "" || policy.BindTo == job.LevelCore || policy.BindTo == job.LevelThread {
		return nil
	}
	if policy.BindTo == job.Unbound && p.dialect != job.DialectOpenMPI5 || policy.CPUsPerRank == 1 && p.dialect == job.DialectOpenMPI5 {
		return nil
	}
	return m.bindTo.fault(fmt.Errorf("PE=%d binds each rank to its own cores; drop one of the two", policy.CPUsPerRank))
}

func (p *parser) parseMapBy(text string) (err error) {
	policy := &p.request.Layout.Policy
	words := strings.Split(text, ":")
	head, rest := strings.ToLower(words[0]), words[1:]
	var known bool
	switch list, isList := strings.CutPrefix(head, "pe-list="); {
	case head == "":
	case head == "slot" || head == "seq":
		policy.MapBy = job.Level(head)
	case head == "dist":
		policy.MapBy, policy.NearDevice = job.BySlot, p.param("rmaps_dist_device", "rmaps_dist_device").value
		if err := p.parseMapModifiers(rest); err != nil || policy.NearDevice != "" {
			return err
		}
		return errors.New("name the network adapter, as in --mca rmaps_dist_device mlx5_0")
	case head == "rankfile":
		policy.MapBy = byRankFile
	case isList:
		err = p.setCPUSet([]string{list})
	case head == "ppr":
		if len(rest) < 2 {
			return errors.New("write it like ppr:2:socket")
		}
		object, modifiers, _ := strings.Cut(rest[1], ",")
		if policy.MapBy, known = parseLevel(object); !known {
			return unsupportedf("unknown object %q; choose %s or node", object, objectNames())
		}
		policy.PerObject, err = parseCount(rest[0], 1)
		rest = append([]string{modifiers}, rest[2:]...)
	case strings.HasPrefix(head, "pe=") || strings.HasSuffix(head, "oversubscribe"):
		rest = words
	default:
		if policy.MapBy, known = parseLevel(head); !known {
			return unsupportedf("unknown policy %q; choose slot, node, %s, seq, rankfile or ppr:N:OBJECT", words[0], objectNames())
		}
	}
	return cmp.Or(err, p.parseMapModifiers(rest))
}

// byRankFile stands in Policy.MapBy until the modifiers have named the file.
const byRankFile job.Level = "rankfile"

func (p *parser) parseMapModifiers(words []string) error {
	for _, word := range words {
		modifiers := []string{word}
		if lower := strings.ToLower(word); !strings.HasPrefix(lower, "file=") && !strings.HasPrefix(lower, "pe-list=") {
			modifiers = commaList(word)
		}
		for _, modifier := range modifiers {
			if err := p.parseMapModifier(modifier); err != nil {
				return err
			}
		}
	}
	if policy := &p.request.Layout.Policy; policy.MapBy == byRankFile {
		if policy.MapBy = ""; p.mapping.rankFile == "" {
			return errors.New("name the file, as in rankfile:file=ranks")
		}
	}
	return nil
}

func (p *parser) parseMapModifier(modifier string) (err error) {
	layout := &p.request.Layout
	policy := &layout.Policy
	key, value, _ := strings.Cut(modifier, "=")
	switch key = strings.ToLower(key); {
	case key == "pe":
		policy.CPUsPerRank, err = parseCount(value, 1)
	case key == "pe-list":
		err = p.setCPUSet([]string{value})
	case key == "device" && policy.MapBy == job.BySlot:
		policy.NearDevice = value
	case key == "span":
		policy.Span = true
	case key == "oversubscribe":
		layout.Oversubscribe = true
	case key == "nooversubscribe":
		layout.NoOversubscribe = true
	case key == "ordered":
		policy.Ordered = true
	case key == "file" && policy.MapBy == job.BySequence:
		p.mapping.sequence = value
	case key == "file":
		p.mapping.rankFile = value
	case key == "nolocal" && p.dialect == job.DialectOpenMPI4:
		err = errors.New("the modifier NOLOCAL came with Open MPI 5; use --nolocal")
	case key == "nolocal":
		layout.NoLocal = true
	case key == "hwtcpus" || key == "corecpus":
		policy.CountThreads = key == "hwtcpus"
	case key == "noinherit":
	case key == "display":
		p.request.DisplayMap = true
	default:
		err = unsupportedf("unknown modifier %q; choose PE=N, SPAN, OVERSUBSCRIBE, NOOVERSUBSCRIBE, NOLOCAL, HWTCPUS or ORDERED", modifier)
	}
	return err
}

func (p *parser) parseBindTo(text string) error {
	policy := &p.request.Layout.Policy
	head, modifiers, _ := strings.Cut(strings.ToLower(text), ":")
	level, known := parseLevel(head)
	switch {
	case head == "none":
		level = job.Unbound
	case (head == "cpu-list" || head == "cpulist") && p.dialect != job.DialectOpenMPI5:
		if policy.CPUSet == nil {
			return errors.New("name the cores with --cpu-list")
		}
	case head != "" && !known:
		return unsupportedf("unknown object %q; choose none, %s", head, objectNames())
	}
	for _, modifier := range commaList(strings.ReplaceAll(modifiers, ":", ",")) {
		switch modifier {
		case "overload-allowed", "overload", "oversubscribe-allowed":
			policy.Overload = true
		case "no-overload":
		case "if-supported":
			policy.IfSupported = true
		case "ordered":
			policy.Ordered = true
		case "report":
			p.request.ReportBindings = true
		default:
			return unsupportedf("unknown modifier %q; choose overload-allowed or if-supported", modifier)
		}
	}
	policy.BindTo = level
	return nil
}

func (p *parser) parseRankBy(text string) error {
	policy := &p.request.Layout.Policy
	head, modifier, _ := strings.Cut(strings.ToLower(text), ":")
	level, isObject := parseLevel(head)
	switch {
	case head == "slot" || head == "fill" || head == "span":
		level = job.Level(head)
	case p.dialect == job.DialectOpenMPI5 && level != job.LevelHost:
		return errors.New("under Open MPI 5, choose slot, node, fill or span")
	case !isObject:
		return unsupportedf("unknown policy %q; choose slot, node, %s", head, objectNames())
	}
	policy.RankBy, policy.RankSpan, policy.RankFill = level, modifier == "span", modifier == "fill"
	if modifier != "" && !policy.RankSpan && !policy.RankFill {
		return unsupportedf("unknown modifier %q; choose span or fill", modifier)
	}
	return nil
}
