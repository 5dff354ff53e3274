package report

import (
	"strings"

	"github.com/urfave/cli/v2"

	"mpishim/config"
	"mpishim/dialect"
)

// ManPage prints mpishim(1), made of the same tables as --help.
func (c *Console) ManPage(subcommands []*cli.Command) error {
	return c.printTemplate("mpishim.1", "@VERSION@", c.Version,
		"@COMMANDS@\n", manCommands(subcommands), "@OPTIONS@\n", manOptions(), "@SETTINGS@\n", manSettings())
}

func manCommands(subcommands []*cli.Command) string {
	var text strings.Builder
	for _, command := range subcommands {
		text.WriteString(manItem([]string{command.Name}, command.ArgsUsage, command.Usage))
		for _, flag := range command.Flags {
			if described, ok := flag.(cli.DocGenerationFlag); ok && flag != cli.HelpFlag {
				usage := strings.ReplaceAll(described.GetUsage(), "`", "")
				text.WriteString(".RS\n" + manItem([]string{"--" + flag.Names()[0]}, "", usage) + ".RE\n")
			}
		}
	}
	return text.String()
}

func manOptions() string {
	var text strings.Builder
	topic := ""
	for _, entry := range dialect.Catalog() {
		if entry.Topic != topic {
			topic = entry.Topic
			text.WriteString(".SS " + topic + "\n")
		}
		text.WriteString(manItem(entry.Flags, entry.Values, entry.Help+" ["+entry.Vendors+"]"))
	}
	return text.String()
}

func manSettings() string {
	var text strings.Builder
	for _, row := range config.Table() {
		text.WriteString(manItem([]string{"--shim-" + row.Name}, row.Value, withReason(row.Meaning(), row.Default)))
	}
	return text.String()
}

func manItem(names []string, values, meaning string) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`).Replace
	head := `\fB` + escape(strings.Join(names, ", ")) + `\fR`
	if values = strings.TrimSpace(values); values != "" {
		head += strings.Replace(` \fI`+escape(values)+`\fR`, ` \fI[=`, `\fI[=`, 1)
	}
	// A line that began with a dot or quote would be a request.
	return ".TP\n" + head + "\n" + `\&` + escape(strings.TrimSpace(meaning)) + "\n"
}
