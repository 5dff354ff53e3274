package dialect

import (
	_ "embed"
	"fmt"
	"strings"
)

//go:embed reference.md
var referenceFrame string

// Reference is the page docs/options.md.
func Reference() string {
	var tables strings.Builder
	topic := ""
	for _, row := range options() {
		if row.topic != topic {
			topic = row.topic
			fmt.Fprintf(&tables, "\n## %s\n\n%s", topic, tableHead(topic))
		}
		fmt.Fprintf(&tables, "| %s | %s |", row.usage(strings.Fields(row.names), "`"), row.vendors)
		if meaning := row.help + row.refusal; meaning != "" {
			fmt.Fprintf(&tables, " %s |", strings.NewReplacer("<", `\<`, "*", `\*`).Replace(meaning))
		}
		tables.WriteString("\n")
	}
	return strings.Replace(referenceFrame, "\n<!-- tables -->\n", tables.String(), 1)
}

func tableHead(topic string) string {
	switch topic {
	case topicIgnored:
		return "These only tune a vendor's own daemons or their messages. Running as root is never refused.\n\n" +
			"| Options | From |\n|---|---|\n"
	case topicRefused:
		return "These would change what runs, so the launch stops with status 2.\n\n| Options | From | What to do |\n|---|---|---|\n"
	}
	return "| Option | From | Meaning |\n|---|---|---|\n"
}
