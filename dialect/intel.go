package dialect

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

const threadsVariable = "OMP_NUM_THREADS"

// finishPinning reads Intel MPI's variables for ranks per host and pinning.
func (p *parser) finishPinning() error {
	if p.dialect != job.DialectIntel {
		return nil
	}
	if perHost := p.variable("I_MPI_PERHOST"); perHost.value != "" {
		if err := p.parsePerHost(strings.ToLower(perHost.value)); err != nil {
			return perHost.fault(err)
		}
	}
	// Intel's launcher copies each program's I_MPI_PIN variables into its own environment, so the last one's are the others' default.
	launcher, layout := p.sys.Env.Only(job.Names{"I_MPI_PIN*", threadsVariable}), &p.request.Layout
	for _, program := range p.request.Programs {
		launcher = launcher.With(program.Env.Only(job.Names{"I_MPI_PIN*"})...)
	}
	for i, program := range p.request.Programs {
		switch pin := p.readPinning(launcher.With(program.Env.Only(job.Names{"I_MPI_PIN*", threadsVariable})...)); {
		case i == 0:
			layout.Pin = pin
		case !reflect.DeepEqual(pin, layout.Pin):
			if layout.OtherPins == nil {
				layout.OtherPins = map[int]job.Pinning{}
			}
			layout.OtherPins[i] = pin
		}
	}
	return nil
}

func (p *parser) readPinning(env job.Env) (pin job.Pinning) {
	for _, row := range []struct {
		name string
		use  func(pin *job.Pinning, value string) error
	}{
		{"I_MPI_PIN", func(pin *job.Pinning, value string) error {
			on, err := parseBool(value)
			pin.Off = !on
			return err
		}},
		{"I_MPI_PIN_RESPECT_CPUSET", func(pin *job.Pinning, value string) error {
			on, err := parseBool(value)
			pin.AnyCPU = !on
			return err
		}},
		{"I_MPI_PIN_ORDER", parsePinOrder},
		{"I_MPI_PIN_PROCS", parseProcessorList},
		{"I_MPI_PIN_PROCESSOR_LIST", parseProcessorList},
		{"I_MPI_PIN_DOMAIN", func(pin *job.Pinning, value string) error {
			return parsePinDomain(pin, value, strings.TrimSpace(env.Get(threadsVariable)))
		}},
		{"I_MPI_PIN_PROCESSOR_EXCLUDE_LIST", func(pin *job.Pinning, value string) (err error) {
			pin.Exclude, err = parseCPUs(value)
			return err
		}},
		{"I_MPI_PIN_CELL", func(pin *job.Pinning, value string) error {
			if pin.Cell = map[string]job.Level{"core": job.LevelCore, "unit": job.LevelThread}[value]; pin.Cell == "" {
				return errors.New("choose core or unit")
			}
			return nil
		}},
	} {
		value := strings.TrimSpace(env.Get(row.name))
		if value == "" || pin.Off {
			continue
		}
		changed := pin
		if err := row.use(&changed, strings.ToLower(value)); err != nil {
			p.warn(fmt.Sprintf("%s=%s has no effect, as with Intel MPI's own launcher: %v", row.name, value, err))
			continue
		}
		pin = changed
		pin.Chosen = pin.Chosen || pin.Off || strings.HasPrefix(row.name, "I_MPI_PIN_") && row.name != "I_MPI_PIN_RESPECT_CPUSET"
	}
	return pin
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
		layout.Pin.Chosen, layout.Pin.Off, layout.Pin.Size, layout.OtherPins = true, false, size, nil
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

func parsePinOrder(pin *job.Pinning, value string) error {
	switch value {
	case "bunch", "compact", "scatter", "spread":
		pin.Order = value
	case "range": // which Intel's launcher takes for the default
	default:
		return errors.New("choose bunch, compact, scatter, spread or range")
	}
	return nil
}

// parseProcessorList reads "3,8,5-6" or "allcores". Intel's launcher has dropped the other forms that
// its manual describes, and packs the ranks of a list whatever order was asked for.
func parseProcessorList(pin *job.Pinning, value string) (err error) {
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
func parsePinDomain(pin *job.Pinning, value, threads string) (err error) {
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
		threads, _, _ = strings.Cut(threads, ",")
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
