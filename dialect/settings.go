package dialect

import (
	"slices"
	"strings"

	"mpishim/job"
)

// A bareSetting is one of our flags that may stand without a value.
type bareSetting struct {
	name, implied string
	// takes tells the flag's value from the program's name, in the word that follows it.
	takes func(word string) bool
}

var bareSettings = []bareSetting{
	{"log", "debug", func(word string) bool {
		return slices.Contains([]string{"", "auto", "debug", "json"}, word) || isSwitch(word)
	}},
	{"report", "text", func(word string) bool {
		return slices.Contains([]string{"text", "json", "-"}, word) || isSwitch(word) || strings.HasSuffix(word, ".json")
	}},
}

// isSwitch leaves out true, false and yes, which are programs too.
func isSwitch(word string) bool {
	return slices.Contains([]string{"on", "off", "1", "0", "no", "none"}, word)
}

// takeSetting reads the value of --shim-NAME, and returns the arguments after it.
func (p *parser) takeSetting(typed, name string, args []string, attached bool) ([]string, error) {
	for _, bare := range bareSettings {
		if strings.EqualFold(name, bare.name) && !attached && (len(args) == 0 || !bare.takes(strings.ToLower(strings.TrimSpace(args[0])))) {
			p.request.Settings[name] = bare.implied
			return args, nil
		}
	}
	if len(args) == 0 {
		return nil, job.Usagef("%s needs a value", typed)
	}
	p.request.Settings[name] = args[0]
	return args[1:], nil
}
