package dialect

import (
	"fmt"
	"strings"

	"mpishim/job"
)

// Help is the text of --help: every option, with the meaning that the dialect gives it.
func Help(d job.Dialect, name string) string {
	const column = 34
	var text strings.Builder
	fmt.Fprintf(&text, "Usage: %s [options] program [arguments] [: [options] program [arguments]]...\n\n", name)
	fmt.Fprintf(&text, "Starts the ranks of an MPI job. It takes the options of Open MPI, Hydra and Intel MPI, with one dash or two.\n"+
		"Where they disagree, and for defaults, it follows the dialect %q.\n", d)
	table, topic := options(), ""
	for i := range table {
		row := &table[i]
		var names []string
		for _, word := range strings.Fields(row.names) {
			if meant, _ := nearestKin(table, d, func(known string) bool { return known == word }); meant == row {
				names = append(names, word)
			}
		}
		if row.apply == nil || len(names) == 0 {
			continue
		}
		if row.topic != topic {
			topic = row.topic
			fmt.Fprintf(&text, "\n%s:\n", topic)
		}
		usage := "  " + row.usage(names, "")
		if len(usage) > column-2 {
			usage += "\n" + strings.Repeat(" ", column)
		}
		fmt.Fprintf(&text, "%-*s%s\n", column, usage, row.help)
	}
	fmt.Fprintf(&text, "  %-*s%s\n", column-2, "--shim-NAME VALUE", "Set one of mpishim's settings, such as dialect or gpus-per-rank")
	return text.String()
}

// usage spells names as their vendor does, each between quotes, and then the values.
func (o *option) usage(names []string, quote string) string {
	spelt := make([]string, len(names))
	for i, name := range names {
		dashes := "--"
		if len(name) <= 2 || o.vendors != byUs && o.vendors&(byOpenMPI|byPALS) == 0 {
			dashes = "-"
		}
		if i == len(names)-1 && o.values != "" {
			name = strings.Replace(name+" "+o.values, " [=", "[=", 1)
		}
		spelt[i] = quote + dashes + name + quote
	}
	return strings.Join(spelt, ", ")
}

func (v vendorSet) String() string {
	switch v {
	case byAll:
		return "all"
	case byUs:
		return "ours"
	default:
		var letters []string
		for i, letter := range []string{"O4", "O5", "H", "I", "P"} {
			if v&(1<<i) != 0 {
				letters = append(letters, letter)
			}
		}
		return strings.Join(letters, " ")
	}
}
