package rules

import (
	"path"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/internal/mca"
	"mpishim/job"
)

const mcaPrefix = "OMPI_MCA_"

// A setting is a value that somebody chose before any rule.
type setting struct {
	value string
	// file is the parameter file that holds it, or "" for a flag or variable.
	file string
	// site says that the file is the installation's. If fixed, not even a variable can beat it.
	site, fixed bool
}

// origin words where a setting comes from, to follow it in a message.
func (s setting) origin() string {
	if s.file == "" {
		return ""
	}
	return " (from " + s.file + ")"
}

// settings finds what a library would take a variable to be: Open MPI, UCX and libfabric also read files.
type settings struct {
	sys       machine.System
	env       job.Env
	configDir string
	files     map[string]mca.File
	// ucx and libfabric are the paths of those libraries, and texts holds their files.
	ucx, libfabric string
	texts          map[string]string
}

func (s *settings) lookup(name string) (setting, bool) {
	parameter, isMCA := strings.CutPrefix(name, mcaPrefix)
	if isMCA && s.configDir != "" {
		if found, ok := s.inFile(s.configDir+"/openmpi-mca-params-override.conf", parameter); ok {
			found.site, found.fixed = true, true
			return found, true
		}
	}
	if value, ok := s.env.Lookup(name); ok {
		return setting{value: value}, true
	}
	if !isMCA {
		return s.inLibraryFiles(name)
	}
	siteFile := s.configDir + "/openmpi-mca-params.conf"
	for _, file := range s.parameterFiles(siteFile) {
		if found, ok := s.inFile(file, parameter); ok {
			found.site = file == siteFile
			return found, true
		}
	}
	return setting{}, false
}

// parameterFiles lists the files that a variable would hide, strongest first.
func (s *settings) parameterFiles(siteFile string) []string {
	split := func(name string) []string {
		return strings.FieldsFunc(s.env.Get(mcaPrefix+name), func(r rune) bool { return r == ',' || r == ':' })
	}
	// These two are what --tune and -am become.
	files := slices.Concat(split("mca_base_envar_file_prefix"), split("mca_base_param_file_prefix"))
	if named := slices.Concat(split("mca_base_param_files"), split("mca_param_files")); len(named) > 0 {
		return append(files, named...)
	}
	if home := s.env.Get("HOME"); path.IsAbs(home) {
		files = append(files, home+"/.openmpi/mca-params.conf")
	}
	if s.configDir != "" {
		files = append(files, siteFile)
	}
	return files
}

func (s *settings) inFile(name, parameter string) (setting, bool) {
	file, known := s.files[name]
	if !known {
		// Open MPI passes over a file or a line that it cannot read.
		text, _ := s.sys.ReadText(name)
		file, _ = mca.Parse(text)
		if s.files == nil {
			s.files = map[string]mca.File{}
		}
		s.files[name] = file
	}
	value, found := file.Lookup(parameter)
	return setting{value: value, file: name}, found
}

// A selection is a list that either includes components ("a,b") or excludes them ("^a,b"), as Open
// MPI, libfabric and UCX write it. An empty one allows all.
type selection struct {
	excludes bool
	names    []string
}

func parseSelection(text string) selection {
	text = strings.TrimSpace(text)
	names := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",^ \t", r) })
	return selection{excludes: strings.HasPrefix(text, "^") || len(names) == 0, names: names}
}

func (s selection) allows(name string) bool {
	// libfabric layers providers as "verbs;ofi_rxm".
	listed := slices.ContainsFunc(s.names, func(n string) bool { return n == name || strings.HasPrefix(n, name+";") })
	return listed != s.excludes
}

// without adds names to a list that excludes.
func (s selection) without(names []string) string {
	return "^" + strings.Join(distinct(slices.Concat(s.names, names)), ",")
}
