package dialect

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mpishim/job"
	"mpishim/schedulers"
)

// The census lists every option, variable, MCA parameter and host-file key of the four launchers, each in
// one class. Tests hold it against the installed launchers, and make docs/options.md of it.

// A class says what becomes of something that a vendor's launcher reads.
type class int

const (
	honoured class = iota
	// noEffect changes neither what runs nor any file or text that a script could rely on.
	noEffect
	// handedOver sends the launch to the vendor's launcher.
	handedOver
)

// A censusRow holds variables, parameters or keys. Options have a table of their own.
type censusRow struct {
	class   class
	vendors vendorSet
	// names has spaces between them. A "*" in one stands for any text.
	names string
	// text says what they act as, or why they have no effect, or what we lack.
	text string
}

func (r censusRow) has(name string) bool {
	for pattern := range strings.FieldsSeq(r.names) {
		if matched, _ := path.Match(pattern, name); matched {
			return true
		}
	}
	return false
}

// An Unsupported is the error for something that we lack, and that the dialect's own launcher may have.
type Unsupported struct{ Err error }

func (u *Unsupported) Error() string { return u.Err.Error() }
func (u *Unsupported) Unwrap() error { return u.Err }

func unsupportedf(format string, args ...any) error { return &Unsupported{fmt.Errorf(format, args...)} }

// lacking is the error for a thing of the class handedOver.
func lacking(thing, reason string) error {
	return unsupportedf("%s is not supported: %s", thing, strings.ToLower(reason[:1])+reason[1:])
}

// checkCensus looks for variables and parameters that are set, and that only the vendor's launcher heeds.
func (p *parser) checkCensus() error {
	prefixes, rows := job.Names{"HYDRA_*", "I_MPI_*", "MPIEXEC_*"}, variableCensus
	given := slices.Concat(p.sys.Env, p.request.Programs[0].Env)
	prefix := ""
	if p.dialect.IsOpenMPI() {
		prefix = p.paramPrefix()
		prefixes, rows = job.Names{prefix + "*"}, parameterCensus
		given = slices.Concat(p.mca.filed, p.mca.tuned, p.sys.Env, p.mca.typed)
	}
	if given = given.Only(prefixes).With(); len(given) == 0 {
		return nil
	}
	lacked := map[string]string{}
	for _, row := range rows() {
		if row.class == handedOver && row.vendors&vendorOf(p.dialect) != 0 {
			for name := range strings.FieldsSeq(row.names) {
				lacked[prefix+name] = row.text
			}
		}
	}
	for _, entry := range given {
		if name, value, _ := strings.Cut(entry, "="); lacked[name] != "" && (asksForSomething(value) || value == "0" && listsNumbers(name)) {
			return lacking(strings.TrimPrefix(entry, prefix), lacked[name])
		}
	}
	return nil
}

// asksForSomething is false of the values that switch a thing off, and of those that a scheduler puts into every job.
func asksForSomething(value string) bool {
	on, err := parseBool(value)
	return (on || err != nil) && !slices.Contains([]string{"", "none", "-1"}, strings.ToLower(value)) && !schedulers.IsPreset(value)
}

// listsNumbers reports whether a variable names devices or nodes, so that 0 is the first of them and no "off".
func listsNumbers(name string) bool {
	return strings.HasSuffix(name, "_LIST") || strings.HasSuffix(name, "_DEVICES") || name == "I_MPI_BIND_NUMA"
}

// checkHydraConfig finds the user's file of standing options.
func (p *parser) checkHydraConfig() error {
	home := p.sys.Env.Get("HOME")
	if p.dialect != job.DialectHydra || isRelative(home) {
		return nil
	}
	if info, err := p.sys.Stat(home + "/.mpiexec.hydra.conf"); err == nil && info.Size() > 0 {
		return lacking("~/.mpiexec.hydra.conf", standingOptions)
	}
	return nil
}
