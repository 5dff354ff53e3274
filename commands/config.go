package commands

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"mpishim/job"
)

// A configuration is what "mpishim config" shows.
type configuration struct {
	Settings []settingInForce `json:"settings"`
	// Files holds the places where we looked, the strongest first.
	Files []fileLookedFor `json:"files"`
}

type settingInForce struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	From  string `json:"from"`
}

type fileLookedFor struct {
	Path   string `json:"path"`
	Exists bool   `json:"exists"`
}

func (a *app) configCommand(c *cli.Context) error {
	switch {
	case c.Args().Present():
		return job.Usagef("config takes no argument such as %q; it shows all settings", c.Args().First())
	case c.Bool("sample") && c.Bool("json"):
		return job.Usagef("the sample is TOML; drop --json")
	case c.Bool("sample"):
		return a.print(sampleConfig())
	}
	config, err := a.readConfiguration()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return a.print(string(indentedJSON(config)))
	}
	rows := [][]string{{"FILE", "STATE"}}
	for _, file := range config.Files {
		state := "absent"
		if file.Exists {
			state = "read"
		}
		rows = append(rows, []string{file.Path, state})
	}
	return a.print(config.table() + "\n" + columns(rows))
}

func (a *app) settingsCommand(*cli.Context) error {
	config, err := a.readConfiguration()
	if err != nil {
		return err
	}
	return a.print(config.table())
}

func (a *app) readConfiguration() (config configuration, err error) {
	s, err := loadSettings(a.sys, nil)
	if err != nil {
		return config, err
	}
	for _, warning := range s.warnings {
		a.say("warning: " + warning)
	}
	for _, row := range s.table() {
		given := s.given[row.name]
		config.Settings = append(config.Settings, settingInForce{row.name, cmp.Or(given.value, row.fallback), cmp.Or(given.origin, "default")})
	}
	for _, file := range s.files {
		config.Files = append(config.Files, fileLookedFor{file.path, file.exists})
	}
	return config, nil
}

func (c configuration) table() string {
	rows := [][]string{{"SETTING", "VALUE", "FROM"}}
	for _, row := range c.Settings {
		rows = append(rows, []string{row.Name, cmp.Or(row.Value, "-"), row.From})
	}
	return columns(rows)
}

const sampleHead = `# A site's settings for mpishim, each at its default. Copy this file to %s on every host, or to
# PREFIX/etc/mpishim/config.toml for the module to find, and remove the "#" before what you change.
# A user's flag (--shim-NAME), variable (MPISHIM_NAME) or ~/.config/mpishim/config.toml beats it.
# "" leaves the choice to mpishim. Paths start from this file's folder. "mpishim config" shows the result.

version = %d
`

const sampleRule = `
# Rules stand below all settings, or in rules.d/*.toml beside this file. "mpishim rules" lists them.
#[[rule]]
#id = "second-adapter"
#reason = "mlx5_0 is for storage"
#when = { fabric = "infiniband", host = "gpu*" }
#set.UCX_NET_DEVICES = "mlx5_1:1"
`

// sampleConfig is a site's file that names every setting and changes none.
func sampleConfig() string {
	var text strings.Builder
	fmt.Fprintf(&text, sampleHead, siteConfigFile, configVersion)
	for _, row := range new(settings).table() {
		value := row.fallback
		if _, err := strconv.Atoi(value); err != nil {
			value = strconv.Quote(value)
		}
		if row.name == "config" || row.name == "site-config" {
			fmt.Fprintf(&text, "\n# %s names %s, so it cannot stand here: set %s.\n", row.name, row.help, variableOf(row.name))
		} else {
			fmt.Fprintf(&text, "\n# %s: %s\n#%s = %s\n", row.value, row.help, row.name, value)
		}
	}
	return text.String() + sampleRule
}
