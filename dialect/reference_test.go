package dialect

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write docs/options.md anew")

func TestReferencePageIsCurrent(t *testing.T) {
	const page = "../docs/options.md"
	frame, err := os.ReadFile("testdata/options.md")
	if err != nil {
		t.Fatal(err)
	}
	var keys []censusRow
	for _, key := range hostKeys() {
		keys = append(keys, key.censusRow)
	}
	want := strings.NewReplacer(
		"<!-- options -->\n", optionTables(), "<!-- variables -->\n", censusTables(variableCensus()),
		"<!-- parameters -->\n", censusTables(parameterCensus()), "<!-- keys -->\n", censusTables(keys),
	).Replace(string(frame))
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if text, err := os.ReadFile(page); err != nil || string(text) != want {
		t.Errorf("%s is stale (%v); run go test ./dialect -update", page, err)
	}
}

var columnOf = map[class]string{honoured: "Meaning", noEffect: "Why it has no effect", handedOver: "Why it is handed over"}

func optionTables() string {
	var tables strings.Builder
	topic := ""
	for _, row := range options() {
		if row.topic != topic {
			topic = row.topic
			fmt.Fprintf(&tables, "\n## %s\n\n| Option | From | %s |\n|---|---|---|\n", topic, columnOf[row.class])
		}
		help := strings.NewReplacer("<", `\<`, "*", `\*`).Replace(row.help)
		fmt.Fprintf(&tables, "| %s | %s | %s |\n", row.usage(strings.Fields(row.names), "`"), row.vendors, help)
	}
	return tables.String()[1:]
}

func censusTables(rows []censusRow) string {
	var tables strings.Builder
	for i, row := range rows {
		if i == 0 || row.class != rows[i-1].class {
			fmt.Fprintf(&tables, "\n| Name | From | %s |\n|---|---|---|\n", columnOf[row.class])
		}
		fmt.Fprintf(&tables, "| `%s` | %s | %s |\n", strings.Join(strings.Fields(row.names), "`, `"), row.vendors, row.text)
	}
	return tables.String()[1:]
}
