package report

import (
	"embed"
	"strings"
)

//go:embed templates
var templates embed.FS

// printTemplate prints a file of templates/, with each word of the pairs replaced by its text.
func (c *Console) printTemplate(name string, pairs ...string) error {
	text, err := templates.ReadFile("templates/" + name)
	if err != nil {
		return err
	}
	return c.Print(strings.NewReplacer(pairs...).Replace(string(text)))
}
