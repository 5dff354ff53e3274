package dialect

import (
	"slices"
	"strings"
)

// An Entry describes one row of the option table, for the manual page and for completion.
type Entry struct {
	// Flags holds its spellings, with the dashes that their vendor writes.
	Flags []string
	// Values names its values, one word each. "[=X]" is a value that only "=" can attach.
	Values string
	// Choices holds the usual first values, where they are few.
	Choices []string
	// Vendors says whose launchers have it, in the letters of the reference page.
	Vendors string
	Topic   string
	// Help is its meaning, or why it is ignored or handed over.
	Help       string
	HandedOver bool
}

// Catalog lists the options of all dialects, by topic.
func Catalog() []Entry {
	var entries []Entry
	for _, row := range options() {
		names, bare := strings.Fields(row.names), option{vendors: row.vendors}
		entry := Entry{
			Flags: strings.Split(bare.usage(names, ""), ", "), Values: row.values,
			Vendors: row.vendors.String(), Topic: row.topic, Help: row.help, HandedOver: row.class == handedOver,
		}
		if row.choices != nil {
			entry.Choices = row.choices()
		}
		entries = append(entries, entry)
	}
	return entries
}

// StandsAlone reports whether the flag of a setting needs no value.
func StandsAlone(setting string) bool {
	return slices.ContainsFunc(bareSettings, func(bare bareSetting) bool { return bare.name == setting })
}
