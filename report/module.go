package report

import (
	"strings"
	"unicode"

	"mpishim/job"
)

// Module prints a modulefile that puts the folder links on PATH.
func (c *Console) Module(prefix, links string, tcl bool) error {
	if strings.Contains(links, ":") || strings.ContainsFunc(links, unicode.IsControl) {
		return job.Usagef("%q cannot stand on PATH; install in a folder with no colon or control character in its name", links)
	}
	name, special := "module.lua", `\"`
	if tcl {
		name, special = "module.tcl", `\"$[]{}`
	}
	return c.printTemplate(name, "@VERSION@", quoted(c.Version, special),
		"@PREFIX@", quoted(strings.TrimSuffix(prefix, "/"), special), "@LINKS@", quoted(links, special))
}

// quoted puts text between double quotes, with a backslash before each special character.
func quoted(text, special string) string {
	var pairs []string
	for _, char := range special {
		pairs = append(pairs, string(char), `\`+string(char))
	}
	return `"` + strings.NewReplacer(pairs...).Replace(text) + `"`
}
