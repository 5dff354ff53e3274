package commands

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"mpishim/rules"
)

// listRules prints the rules and signatures, and where each came from.
func listRules(w io.Writer, set *rules.Set, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(set.List())
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ID\tFROM\tEFFECT\tSOURCE") // Flush reports what goes wrong.
	for _, item := range set.List() {
		if item.Disabled {
			item.Effect = "switched off"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", item.ID, item.Origin, item.Effect, item.Source)
	}
	return table.Flush()
}
