package dialect

import (
	"errors"
	"fmt"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

// finishPinning reads Intel MPI's variables for ranks per host and pinning.
func (p *parser) finishPinning() error {
	if p.dialect != job.DialectIntel {
		return nil
	}
	pin := &p.request.Layout.Pin
	for _, row := range []struct {
		name string
		use  func(value string) error
	}{
		{"I_MPI_PERHOST", p.parsePerHost},
		{"I_MPI_PIN", func(value string) error {
			on, err := parseBool(value)
			pin.Off = !on
			return err
		}},
		{"I_MPI_PIN_RESPECT_CPUSET", func(value string) error {
			on, err := parseBool(value)
			pin.AnyCPU = !on
			return err
		}},
		{"I_MPI_PIN_ORDER", p.parsePinOrder},
		{"I_MPI_PIN_PROCS", p.parseProcessorList},
		{"I_MPI_PIN_PROCESSOR_LIST", p.parseProcessorList},
		{"I_MPI_PIN_DOMAIN", p.parsePinDomain},
		{"I_MPI_PIN_PROCESSOR_EXCLUDE_LIST", func(value string) (err error) {
			pin.Exclude, err = parseCPUs(value)
			return err
		}},
		{"I_MPI_PIN_CELL", func(value string) error {
			if pin.Cell = map[string]job.Level{"core": job.LevelCore, "unit": job.LevelThread}[value]; pin.Cell == "" {
				return errors.New("choose core or unit")
			}
			return nil
		}},
	} {
		variable := p.variable(row.name)
		if variable.value == "" || pin.Off {
			continue
		}
		before := *pin
		if err := row.use(strings.ToLower(variable.value)); err != nil {
			if *pin = before; row.name == "I_MPI_PERHOST" {
				return variable.fault(err)
			}
			p.warn(fmt.Sprintf("%s has no effect, as with Intel MPI's own launcher: %v", variable.source, err))
			continue
		}
		pin.Chosen = pin.Chosen || pin.Off || strings.HasPrefix(row.name, "I_MPI_PIN_") && row.name != "I_MPI_PIN_RESPECT_CPUSET"
	}
	return nil
}

// finishCPUBind reads Intel's -cpu-bind: a number of hardware threads, or "list:" and each rank's CPUs
// between colons. Intel's launcher lets I_MPI_PIN_DOMAIN beat it, and passes over any other word.
func (p *parser) finishCPUBind() error {
	flag, layout, intel := p.mapping.cpuBind, &p.request.Layout, p.dialect == job.DialectIntel
	if flag.value == "" {
		return nil
	}
	list, isList := strings.CutPrefix(strings.ToLower(flag.value), "list:")
	switch size, err := parseCount(flag.value, 1); {
	case intel && !layout.Pin.Off && p.variable("I_MPI_PIN_DOMAIN").value != "":
		p.warn(flag.source + " has no effect beside I_MPI_PIN_DOMAIN")
	case isList:
		sets, err := parseUserBinding(strings.NewReplacer(",", "+", ":", ",").Replace(list))
		if err != nil {
			return flag.fault(err)
		}
		layout.Hydra = job.HydraBinding{User: sets}
	case err != nil:
		p.warn(flag.source + " has no effect; write a number of CPUs, or a list such as list:0-3:4-7")
	case intel:
		layout.Pin.Chosen, layout.Pin.Off, layout.Pin.Size = true, false, size
	default:
		layout.Hydra = job.HydraBinding{To: job.LevelThread, ToCount: size}
	}
	return nil
}

func (p *parser) parsePerHost(value string) (err error) {
	switch layout := &p.request.Layout; {
	case layout.PerHost != 0:
	case value == "allcores":
		layout.PerHost = job.Cores
	case value == "all":
		layout.PerHost = job.Threads
	default:
		layout.PerHost, err = parseCount(value, 1)
	}
	return err
}

func (p *parser) parsePinOrder(value string) error {
	switch value {
	case "bunch", "compact", "scatter", "spread":
		p.request.Layout.Pin.Order = value
	case "range": // which Intel's launcher takes for the default
	default:
		return errors.New("choose bunch, compact, scatter, spread or range")
	}
	return nil
}

// parseProcessorList reads "3,8,5-6" or "allcores". Intel's launcher has dropped the other forms that
// its manual describes, and packs the ranks of a list whatever order was asked for.
func (p *parser) parseProcessorList(value string) (err error) {
	pin := &p.request.Layout.Pin
	if pin.OneCPUEach, pin.Order = true, "compact"; value == "allcores" {
		return nil
	}
	list, _, _ := strings.Cut(value, ":")
	if pin.List, err = parseCPUs(list); err != nil {
		return errors.New("list the CPUs, write allcores, or use I_MPI_PIN_DOMAIN and I_MPI_PIN_ORDER")
	}
	return nil
}

// parsePinDomain reads an object, "SIZE[:LAYOUT]" or "[MASK,...]".
func (p *parser) parsePinDomain(value string) (err error) {
	pin := &p.request.Layout.Pin
	pin.OneCPUEach = false
	if strings.HasPrefix(value, "[") {
		pin.Masks, err = parseMasks(strings.Trim(value, "[]"))
		return err
	}
	size, layout, _ := strings.Cut(value, ":")
	if layout != "" && layout != "compact" && layout != "scatter" && layout != "platform" {
		return fmt.Errorf("unknown layout %q; choose compact, scatter or platform", layout)
	}
	if pin.Order == "" && layout != "platform" {
		pin.Order = layout
	}
	level, isObject := parseLevel(size)
	switch {
	case isObject:
		pin.Domain = level
	case size == "omp":
		threads, _, _ := strings.Cut(p.variable("OMP_NUM_THREADS").value, ",")
		pin.Size, _ = parseCount(threads, 1) // without it, ranks share the host evenly
	case size == "auto" && pin.List != nil:
		pin.Order = ""
	case size != "auto":
		if pin.Size, err = parseCount(size, 1); err != nil {
			err = errors.New("choose auto, omp, core, socket, numa, node, cache3, a number of CPUs or [MASK,...]")
		}
	}
	return err
}

func parseMasks(list string) ([]intset.Set, error) {
	var masks []intset.Set
	for _, text := range commaList(list) {
		var cpus intset.Set
		digits := strings.TrimPrefix(text, "0x")
		for place := range len(digits) {
			bits := strings.IndexByte("0123456789abcdef", digits[len(digits)-1-place])
			if bits < 0 {
				cpus = nil
				break
			}
			for bit := range 4 {
				if bits>>bit&1 == 1 {
					cpus = append(cpus, 4*place+bit)
				}
			}
		}
		if len(cpus) == 0 {
			return nil, fmt.Errorf("%q is not a hexadecimal mask of CPUs", text)
		}
		masks = append(masks, cpus)
	}
	if len(masks) == 0 {
		return nil, errors.New("the list has no mask")
	}
	return masks, nil
}
