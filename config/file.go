package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"

	"mpishim/internal/machine"
	"mpishim/job"
)

const (
	siteConfigFile = "/etc/mpishim/config.toml"
	configVersion  = 1
	maxKeys        = 10000
)

// readFiles reads the user's file and then the site's. Only one that was named must exist.
func (s *Settings) readFiles(table []Setting, sys machine.System) error {
	userFolder := sys.Env.Get("XDG_CONFIG_HOME")
	if home := sys.Env.Get("HOME"); !path.IsAbs(userFolder) && home != "" {
		userFolder = home + "/.config"
	}
	userFile := ""
	// A relative one would be read from the working directory, which may be anybody's.
	if path.IsAbs(userFolder) {
		userFile = userFolder + "/mpishim/config.toml"
	}
	if err := s.readFile(table, sys, s.userFile, userFile); err != nil {
		return err
	}
	return s.readFile(table, sys, s.siteFile, siteConfigFile)
}

func (s *Settings) readFile(table []Setting, sys machine.System, named, usual string) error {
	file := cmp.Or(named, usual)
	if file == "" {
		return nil
	}
	content, err := sys.ReadText(file)
	// A batch job may run with the HOME of another account.
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrPermission) && !exists(sys, file)
	if err != nil && (named != "" || !absent) {
		return job.Usagef("cannot read the settings file %s: %w", file, err)
	}
	if s.Files = append(s.Files, File{Path: sys.Abs(file), Exists: !absent}); absent {
		return nil
	}
	// The decoder takes the square of their number to find repeated keys.
	if top, _, _ := strings.Cut("\n"+content, "\n["); strings.Count(top, "=") > maxKeys {
		return job.Usagef("%s: more than the limit of %d settings; is it a settings file?", file, maxKeys)
	}
	var keys map[string]any
	if err := toml.Unmarshal([]byte(content), &keys); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			file = fmt.Sprintf("%s:%d", file, line)
			if lines := strings.Split(content, "\n"); line <= len(lines) && strings.Contains(lines[line-1], "\u00a0") {
				return job.Usagef("%s: the line has a no-break space, as text from a web page may; type a plain one", file)
			}
		}
		return job.Usagef("%s: %s; write settings as name = \"value\"", file, strings.TrimPrefix(err.Error(), "toml: "))
	}
	order := slices.Sorted(maps.Keys(keys))
	if place := slices.IndexFunc(order, func(key string) bool { return strings.EqualFold(key, "version") }); place > 0 {
		order[0], order[place] = order[place], order[0] // a later version's keys are no mistake of the user's
	}
	lines := map[string]int{}
	for _, key := range order {
		name, line := settingName(key), lineOf(content, key)
		origin := fmt.Sprintf("%s:%d: %s", file, line, key)
		switch {
		case name == "rule" || name == "signature":
			continue // the rules read these
		case lines[name] != 0:
			return job.Usagef("%s: it is already set on line %d; keep one", origin, lines[name])
		case name == "config" || name == "site-config" && usual == siteConfigFile:
			return job.Usagef("%s: that file has already been chosen; use --shim-%s or %s", origin, name, variableOf(name))
		}
		lines[name] = line
		if err := s.applyKey(table, key, keys[key], origin, path.Dir(sys.Abs(file))); err != nil {
			return err
		}
	}
	return nil
}

func exists(sys machine.System, file string) bool {
	_, err := sys.Stat(file)
	return err == nil
}

func (s *Settings) applyKey(table []Setting, key string, value any, origin, folder string) error {
	name := settingName(key)
	if name == "version" {
		if fmt.Sprint(value) != fmt.Sprint(configVersion) {
			return job.Usagef("%s: this mpishim reads version %d, not %v; upgrade it", origin, configVersion, value)
		}
		return nil
	}
	var items []string
	switch value := value.(type) {
	case map[string]any:
		return job.Usagef("%s: settings stand at the top of the file, outside any [table]", origin)
	case []any:
		if name != "rules" && slices.Contains(settingNames(table), name) {
			return job.Usagef("%s: it takes one value, and no list", origin)
		}
		for _, item := range value {
			items = append(items, fmt.Sprint(item))
		}
	default:
		items = []string{fmt.Sprint(value)}
	}
	for i, item := range items {
		// A file's paths start from its own folder, and not from that of each job.
		isPath := name == "rules" || name == "sysroot" || name == "site-config" || name == "hook" && strings.Contains(item, "/") ||
			name == "job-log" && !IsSyslog(item) && !meansOff(item) && !meansOn(item)
		if isPath && item != "" && !path.IsAbs(item) {
			items[i] = path.Join(folder, item)
		}
	}
	return s.apply(table, key, strings.Join(items, ","), origin, "")
}

// lineOf finds the line that sets a top-level key or opens its table.
func lineOf(content, key string) int {
	for number, line := range strings.Split(content, "\n") {
		name, _, _ := strings.Cut(line, "=")
		if name, _, _ = strings.Cut(name, "."); strings.Trim(name, " \t\"'[]") == key {
			return number + 1
		}
	}
	return 1
}

// A File is a place where we looked for settings.
type File struct {
	Path   string `json:"path"`
	Exists bool   `json:"exists"`
}

// RuleFiles lists the files that may hold rules, the weakest first.
func (s *Settings) RuleFiles(sys machine.System) ([]string, error) {
	var files []string
	for _, file := range slices.Backward(s.Files) {
		if file.Exists {
			files = append(files, file.Path)
		}
		folder := path.Dir(file.Path) + "/rules.d"
		entries, _ := fs.ReadDir(sys.FS, sys.FSName(folder))
		for _, entry := range entries {
			if name := entry.Name(); strings.EqualFold(path.Ext(name), ".toml") && name[0] != '.' {
				files = append(files, folder+"/"+name)
			}
		}
	}
	for file := range strings.SplitSeq(s.ruleFiles, ",") {
		if file == "" {
			continue
		}
		if !exists(sys, file) {
			return nil, job.Usagef("%s: the rule file %s was not found", s.given["rules"].Origin, file)
		}
		files = append(files, sys.Abs(file))
	}
	return files, nil
}
