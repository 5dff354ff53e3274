package dialect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mpishim/job"
)

func (s *scope) set(name, value string) { s.env = append(s.env, name+"="+value) }

// An envIndex finds variables in a list that only grows, without reading it again each time.
type envIndex struct {
	values map[string]string
	read   int
}

func (x *envIndex) lookUp(env job.Env, name string) (value string, set bool) {
	if x.values == nil {
		x.values = map[string]string{}
	}
	for ; x.read < len(env); x.read++ {
		name, value, _ := strings.Cut(env[x.read], "=")
		x.values[name] = value
	}
	value, set = x.values[name]
	return value, set
}

// assign takes "NAME VALUE" or "NAME=VALUE".
func (s *scope) assign(words []string) error {
	name, value, found := strings.Cut(strings.Join(words, "="), "=")
	if name == "" || !found {
		return errors.New("write a variable's name and its value")
	}
	s.set(name, value)
	return nil
}

func (s *scope) exclude(names string) { s.unset = append(s.unset, commaList(names)...) }

func (s *scope) sendOnly(names string, env job.Env) {
	s.inherit = new(false)
	s.sent = append(s.sent, env.Only(commaList(names))...)
}

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(char rune) bool { return char == ',' || char == ' ' })
}

// export is -x. Open MPI 4 keeps it to its program; elsewhere the first program's reaches them all.
func (p *parser) export(values []string) error {
	into := &p.current
	if len(p.programs) == 0 && (p.dialect == job.DialectOpenMPI5 || p.fileDepth == 0 && p.dialect != job.DialectOpenMPI4) {
		into = &p.global
	}
	entries, err := p.exportedEntries(values[0])
	if p.dialect == job.DialectOpenMPI5 {
		entries = slices.DeleteFunc(entries, p.exportedBefore)
	}
	into.env = append(into.env, entries...)
	return err
}

// exportedBefore notes a variable of -x. Open MPI 5 keeps the first of a program's values for a name.
func (p *parser) exportedBefore(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	first, repeated := p.exports[name]
	switch {
	case !repeated:
		p.exports[name] = entry
	case first != entry:
		p.warn(fmt.Sprintf("-x gives %s twice; as with Open MPI 5's own launcher, the first value holds", name))
	}
	return repeated
}

// exportedEntries reads NAME=VALUE, or takes NAME or PREFIX* from the launcher's environment.
func (p *parser) exportedEntries(text string) (job.Env, error) {
	name, _, hasValue := strings.Cut(text, "=")
	if name == "" {
		return nil, errors.New("write NAME or NAME=VALUE")
	}
	if hasValue {
		return job.Env{text}, nil
	}
	entries := p.sys.Env.Only(job.Names{name})
	if len(entries) == 0 && !strings.HasSuffix(name, "*") {
		p.warn(fmt.Sprintf("-x %s: the variable is not set, so the ranks do not get it", name))
	}
	return entries, nil
}

// extendVariable is --prepend-env and --append-env, whose name may end in its separator: PATH[:].
func extendVariable(before bool) func(*parser, []string) error {
	return func(p *parser, values []string) error {
		name, separator, bracketed := strings.Cut(strings.TrimSuffix(values[0], "]"), "[")
		if name == "" || strings.Contains(name, "=") {
			return errors.New("write a variable's name and its separator, as in PATH[:]")
		}
		if !bracketed {
			separator = ":"
		}
		return p.extend(name, separator, values[1], before)
	}
}

// maxVariable is the longest variable that Linux lets a program have.
const maxVariable = 128 << 10

func (p *parser) extend(name, separator, text string, before bool) error {
	old, set := p.globalValues.lookUp(p.global.env, name)
	if !set {
		old = p.sys.Env.Get(name)
	}
	switch {
	case old == "":
	case before:
		text += separator + old
	default:
		text = old + separator + text
	}
	if len(text) > maxVariable {
		return p.giveUp(fmt.Errorf("the value is longer than the limit of %d KiB", maxVariable>>10))
	}
	// A run of such options keeps only its last value.
	if last := len(p.global.env) - 1; last >= 0 && strings.HasPrefix(p.global.env[last], name+"=") {
		p.global.env, p.globalValues.read = p.global.env[:last], last
	}
	p.global.set(name, text)
	return nil
}

func (p *parser) addPrefix(dir string) { p.global.prefix = strings.TrimSuffix(p.sys.Abs(dir), "/") }

// withPrefix puts an installation's folders first on a program's paths.
func withPrefix(prefix string, own, inherited job.Env) job.Env {
	for _, path := range []job.KeyValue{{Key: "PATH", Value: "/bin"}, {Key: "LD_LIBRARY_PATH", Value: "/lib"}} {
		old, set := own.Lookup(path.Key)
		if !set {
			old = inherited.Get(path.Key)
		}
		own = own.With(strings.TrimSuffix(path.Key+"="+prefix+path.Value+":"+old, ":"))
	}
	return own
}

func (p *parser) setMemoryKinds(kinds string) {
	if p.dialect.IsOpenMPI() {
		p.global.set(ompiPrefix+"mpi_memory_alloc_kinds", kinds)
	} else {
		p.global.set("MPIR_CVAR_MEMORY_ALLOC_KINDS", kinds)
	}
}

// A spelling is a value and the words that gave it, for messages.
type spelling struct{ value, source string }

func (s spelling) fault(err error) error { return job.Usagef("%s: %w", s.source, err) }

// given is the value of the option being applied.
func (p *parser) given(value string) spelling { return spelling{value, p.option + " " + value} }

// variable returns the first of the names that is set. As with Intel's launcher, -genv counts too.
func (p *parser) variable(names ...string) spelling {
	for _, name := range names {
		value, set := p.request.Programs[0].Env.Lookup(name)
		if !set {
			value = p.sys.Env.Get(name)
		}
		if value = strings.TrimSpace(value); value != "" {
			return spelling{value, name + "=" + value}
		}
	}
	return spelling{}
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "1", "true", "t", "yes", "y", "on", "enable", "enabled":
		return true, nil
	case "0", "false", "f", "no", "n", "off", "disable", "disabled":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither 1 nor 0", text)
}
