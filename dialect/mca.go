package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"mpishim/internal/mca"
	"mpishim/job"
)

// Each project's parameters travel in variables that begin so.
const (
	ompiPrefix = "OMPI_MCA_"
	pmixPrefix = "PMIX_MCA_"
	prtePrefix = "PRTE_MCA_"
)

// mcaOptions holds MCA parameters as variables, by where they came from.
type mcaOptions struct {
	typed       job.Env
	typedValues envIndex
	tuneFiles   []string
	tuned       job.Env
	// filed is from the user's and the site's parameter files.
	filed job.Env
	// exported is what all ranks get.
	exported job.Env
}

// setParam is --mca and its kin. With no prefix, the name tells whose parameter it is.
func setParam(prefix string) func(*parser, []string) error {
	return func(p *parser, values []string) error {
		name, value := values[0], values[1]
		if name == "" || name[0] == '-' || strings.ContainsAny(name, "= ") {
			return errors.New("write the parameter's name and its value as two words")
		}
		variable := prefix + name
		if prefix == "" {
			variable = p.paramVariable(name)
		}
		if p.dialect == job.DialectOpenMPI4 || strings.HasPrefix(variable, prtePrefix) {
			value = unquoted(value)
		}
		switch old, set := p.mca.typedValues.lookUp(p.mca.typed, variable); {
		case !set || old == value || p.dialect != job.DialectOpenMPI4 || p.fileDepth > 0:
			p.mca.typed = append(p.mca.typed, variable+"="+value)
		case p.inLaterProgram():
			p.warn(fmt.Sprintf("the parameter %s holds for all programs; as with Open MPI 4's own launcher, it stays %q", name, old))
		default:
			return fmt.Errorf("%s is already set to %q; give it once", name, old)
		}
		return nil
	}
}

// unquoted drops the double quotes that a shell leaves on options kept in a variable, as Open MPI's launchers do.
func unquoted(value string) string {
	if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}

func (p *parser) paramVariable(name string) string {
	if p.dialect == job.DialectOpenMPI5 {
		switch framework, _, _ := strings.Cut(name, "_"); framework {
		case "prte", "orte", "rmaps", "plm", "ras", "hwloc", "odls", "oob", "routed", "grpcomm", "errmgr", "iof", "state",
			"ess", "filem", "rml", "rtc", "schizo", "pls":
			return prtePrefix + name
		case "pmix", "gds", "psec", "ptl", "bfrops":
			return pmixPrefix + name
		}
	}
	return ompiPrefix + name
}

func (p *parser) paramPrefix() string {
	if p.dialect == job.DialectOpenMPI5 {
		return prtePrefix
	}
	return ompiPrefix
}

// param returns a launcher's parameter, which Open MPI 4 and 5 name differently, from its strongest source.
// Either may have several names, with spaces between them. Other dialects heed only the command line and its tune files.
func (p *parser) param(name4, name5 string) spelling {
	names := name4
	if p.dialect == job.DialectOpenMPI5 {
		names = name5
	}
	sources := []job.Env{p.mca.typed, p.sys.Env, p.mca.tuned, p.mca.filed}
	if !p.dialect.IsOpenMPI() {
		sources = []job.Env{p.mca.typed, p.mca.tuned}
	}
	for _, source := range sources {
		for name := range strings.FieldsSeq(names) {
			if value, set := source.Lookup(p.paramPrefix() + name); set {
				return spelling{value, "MCA parameter " + name + "=" + value}
			}
		}
	}
	// Open MPI 5 still takes the variables of parameters that kept their names.
	if value, set := p.sys.Env.Lookup(ompiPrefix + name4); set && p.dialect == job.DialectOpenMPI5 && name4 == name5 {
		return spelling{value, ompiPrefix + name4 + "=" + value}
	}
	if old := prtePrefix + name4; p.dialect == job.DialectOpenMPI5 && name4 != name5 && p.mca.typed.Has(old) {
		newer, _, _ := strings.Cut(name5, " ")
		p.warn(strings.TrimSuffix(fmt.Sprintf("--mca %s has no effect under Open MPI 5; use %s", name4, newer), "; use "))
	}
	return spelling{}
}

// switchParam is a parameter that is on or off.
func (p *parser) switchParam(name4, name5 string, otherwise bool) (bool, error) {
	param := p.param(name4, name5)
	if param.value == "" {
		return otherwise, nil
	}
	on, err := parseBool(param.value)
	if err != nil {
		return false, param.fault(err)
	}
	return on, nil
}

// readParams reads the parameter files, and works out what the ranks get.
func (p *parser) readParams() error {
	if p.dialect.IsOpenMPI() {
		p.readStandingFiles()
	}
	var exports []string
	for _, name := range strings.FieldsFunc(strings.Join(p.mca.tuneFiles, ","), func(char rune) bool { return char == ',' }) {
		text, err := p.sys.ReadText(name)
		if err != nil {
			return fmt.Errorf("cannot read the tune file %s: %w", name, err)
		}
		file, err := mca.Parse(text)
		if err != nil {
			return fmt.Errorf("tune file %s: %w", name, err)
		}
		for _, param := range file.Params {
			p.addTuned(name, param)
		}
		exports = append(exports, file.Exports...)
	}
	for _, entry := range p.mca.tuned {
		if name, _, _ := strings.Cut(entry, "="); !p.sys.Env.Has(name) {
			p.mca.exported = append(p.mca.exported, entry)
		}
	}
	for _, text := range slices.Concat(p.listedExports(), exports) {
		entries, err := p.exportedEntries(text)
		if err != nil {
			return fmt.Errorf("-x %s: %w", text, err)
		}
		p.mca.exported = append(p.mca.exported, entries...)
	}
	p.mca.exported = append(p.mca.exported, p.mca.typed.Without(job.Names{prtePrefix + "*"})...)
	return nil
}

// addTuned takes one parameter of a tune file. Only Open MPI 5 lets it have the name of its variable.
func (p *parser) addTuned(file string, param job.KeyValue) {
	switch isVariable := (job.Names{ompiPrefix + "*", prtePrefix + "*", pmixPrefix + "*"}).Match(param.Key); {
	case !isVariable:
		p.mca.tuned = append(p.mca.tuned, p.paramVariable(param.Key)+"="+param.Value)
	case p.dialect == job.DialectOpenMPI4:
		p.warn(fmt.Sprintf("%s: %s has no effect, as with Open MPI 4's own launcher; write %s", file, param.Key, param.Key[len(ompiPrefix):]))
	default:
		p.mca.tuned = append(p.mca.tuned, param.Key+"="+param.Value)
	}
}

// listedExports reads mca_base_env_list, a parameter that stands for -x options.
func (p *parser) listedExports() []string {
	const name = ompiPrefix + "mca_base_env_list"
	sources := p.mca.typed
	if p.dialect.IsOpenMPI() {
		sources = slices.Concat(p.mca.filed, p.mca.tuned, p.sys.Env.Only(job.Names{name + "*"}), p.mca.typed)
	}
	separators := cmp.Or(sources.Get(name+"_delimiter"), ";")
	return strings.FieldsFunc(sources.Get(name), func(char rune) bool { return strings.ContainsRune(separators, char) })
}

// readStandingFiles reads the site's and then the user's parameter files. The ranks' library reads
// them itself; we want only the parameters that act as flags.
func (p *parser) readStandingFiles() {
	home, site := p.sys.Env.Get("HOME"), p.siteFolder()
	names := []string{site + "/openmpi-mca-params.conf", home + "/.openmpi/mca-params.conf"}
	if p.dialect == job.DialectOpenMPI5 {
		names = append(names, site+"/prte-mca-params.conf", home+"/.prte/mca-params.conf")
	}
	for _, name := range slices.DeleteFunc(names, isRelative) {
		text, err := p.sys.ReadText(name)
		if err != nil {
			continue
		}
		file, _ := mca.Parse(text) // Open MPI, too, skips what it cannot read
		for _, param := range file.Params {
			p.mca.filed = append(p.mca.filed, p.paramVariable(param.Key)+"="+param.Value)
		}
	}
}

// isRelative marks the paths that would let the working directory, which may be anyone's, choose our parameters.
func isRelative(name string) bool { return !path.IsAbs(name) }

// siteFolder finds the etc folder of the loaded Open MPI.
func (p *parser) siteFolder() string {
	if folder := p.sys.Env.Get("OPAL_SYSCONFDIR"); folder != "" {
		return folder
	}
	prefix := p.sys.Env.Get("OPAL_PREFIX")
	if tool, err := p.sys.LookInstalled("ompi_info"); prefix == "" && err == nil {
		prefix = path.Dir(path.Dir(tool))
	}
	if prefix == "" || prefix == "/" || prefix == "/usr" {
		return "/etc/openmpi"
	}
	return prefix + "/etc"
}
