package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"mpishim/config"
	"mpishim/dialect"
)

// A completionFlag is one spelling of an option, as a shell needs to know it.
type completionFlag struct {
	flag, help string
	// values counts the words that follow it.
	values int
	// offer is "file", "folder", "host", "program", "-" for nothing, or the choices with commas between them.
	offer string
}

// Completion prints a script for a shell that holds three tables, and the little logic that it needs.
func (c *Console) Completion(shell string, subcommands []*cli.Command) error {
	var commands, ownWords, flags []string
	for _, command := range subcommands {
		commands = append(commands, command.Name+" "+command.Usage)
		for _, word := range wordsAfter(command) {
			ownWords = append(ownWords, command.Name+" "+word)
		}
	}
	for _, f := range completionFlags() {
		flags = append(flags, fmt.Sprintf("%s %d %s %s", f.flag, f.values, f.offer, f.help))
	}
	return c.printTemplate("completion."+shell,
		"@COMMANDS@", shellRows(shell, commands), "@WORDS@", shellRows(shell, ownWords), "@FLAGS@", shellRows(shell, flags))
}

// wordsAfter lists a subcommand's own flags and choices.
func wordsAfter(command *cli.Command) []string {
	var words []string
	for _, flag := range command.Flags {
		if flag != cli.HelpFlag {
			words = append(words, "--"+flag.Names()[0])
		}
	}
	if strings.Contains(command.ArgsUsage, "|") {
		words = append(words, strings.Split(command.ArgsUsage, "|")...)
	}
	if strings.Contains(command.ArgsUsage, "[--json]") {
		words = append(words, "--json")
	}
	return words
}

func shellRows(shell string, rows []string) string {
	escape, between := strings.NewReplacer(`'`, `'\''`), "'\n    '"
	if shell == "fish" {
		escape, between = strings.NewReplacer(`'`, `\'`, `\`, `\\`), "' \\\n    '"
	}
	escaped := make([]string, len(rows))
	for i, row := range rows {
		escaped[i] = escape.Replace(row)
	}
	return "'" + strings.Join(escaped, between) + "'"
}

// completionFlags lists what a launch accepts. Of a spelling with several meanings, the first counts.
func completionFlags() []completionFlag {
	var flags []completionFlag
	add := func(flag, values, help string, choices []string) {
		if !slices.ContainsFunc(flags, func(known completionFlag) bool { return known.flag == flag }) {
			if strings.HasPrefix(values, "[") {
				values = ""
			}
			flags = append(flags, completionFlag{flag, help, len(strings.Fields(values)), cmp.Or(strings.Join(choices, ","), offerFor(values))})
		}
	}
	for _, entry := range dialect.Catalog() {
		for _, flag := range entry.Flags {
			if !entry.HandedOver {
				add(flag, entry.Values, entry.Help, entry.Choices)
			}
		}
	}
	for _, row := range config.Table() {
		values := row.Value
		if dialect.StandsAlone(row.Name) {
			values = ""
		}
		add("--shim-"+row.Name, values, row.Meaning(), row.Choices)
	}
	return flags
}

func offerFor(values string) string {
	switch values {
	case "FILE", "FILES":
		return "file"
	case "DIR", "DIRS", "FOLDER":
		return "folder"
	case "HOST", "HOST[:N],...":
		return "host"
	case "PROGRAM":
		return "program"
	}
	return "-"
}
