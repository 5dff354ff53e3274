package config

import (
	"fmt"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/internal/suggest"
	"mpishim/job"
)

// Load takes each setting from the first that has it: flag, variable, user's file, site's file.
func Load(sys machine.System, flags map[string]string) (*Settings, error) {
	s := &Settings{given: map[string]Given{}}
	table := s.table()
	for _, row := range table {
		if row.Default != "" {
			_ = row.set(row.Default)
		}
	}
	for name, value := range flags {
		if err := s.apply(table, name, value, "--shim-"+name, "--shim-"); err != nil {
			return nil, err
		}
	}
	if err := s.readVariables(table, sys.Env); err != nil {
		return nil, err
	}
	if err := s.readFiles(table, sys); err != nil {
		return nil, err
	}
	return s, nil
}

// apply sets one setting, unless a stronger source has. prefix spells a suggestion like the origin.
func (s *Settings) apply(table []Setting, name, value, origin, prefix string) error {
	name = settingName(name)
	place := slices.IndexFunc(table, func(row Setting) bool { return row.Name == name })
	if place < 0 {
		if nearest, _ := suggest.Nearest(name, settingNames(table)); nearest != "" {
			return job.Usagef("%s: unknown setting; did you mean %s%s?", origin, prefix, nearest)
		}
		return job.Usagef("%s: unknown setting; \"mpishim settings\" lists them", origin)
	}
	if s.given[name].Origin != "" {
		return nil
	}
	s.given[name] = Given{value, origin}
	if err := table[place].set(value); err != nil {
		return job.Usagef("%s: %w", origin, err)
	}
	return nil
}

func (s *Settings) readVariables(table []Setting, env job.Env) error {
	const prefix = "MPISHIM_"
	for _, entry := range env.Only(job.Names{prefix + "*"}) {
		variable, value, _ := strings.Cut(entry, "=")
		name := settingName(strings.TrimPrefix(variable, prefix))
		switch nearest, slips := suggest.Nearest(name, settingNames(table)); {
		case value == "":
		case nearest == name:
			if err := s.apply(table, name, value, variable, ""); err != nil {
				return err
			}
		case nearest != "" && slips <= 2:
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s is set, but is no setting; did you mean %s?", variable, variableOf(nearest)))
		}
	}
	return nil
}

func settingName(spelling string) string {
	return strings.ReplaceAll(strings.ToLower(spelling), "_", "-")
}

func variableOf(name string) string {
	return "MPISHIM_" + strings.ReplaceAll(strings.ToUpper(name), "-", "_")
}

func settingNames(table []Setting) []string {
	names := make([]string, len(table))
	for i, row := range table {
		names[i] = row.Name
	}
	return names
}
