package config

import (
	"fmt"
	"strconv"
	"strings"
)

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

// Sample is a site's file that names every setting and changes none.
func Sample() string {
	var text strings.Builder
	fmt.Fprintf(&text, sampleHead, siteConfigFile, configVersion)
	for _, row := range Table() {
		value := row.Default
		if _, err := strconv.Atoi(value); err != nil {
			value = strconv.Quote(value)
		}
		if row.Name == "config" || row.Name == "site-config" {
			fmt.Fprintf(&text, "\n# %s names %s, so it cannot stand here: set %s.\n", row.Name, row.Help, variableOf(row.Name))
		} else {
			fmt.Fprintf(&text, "\n# %s: %s\n#%s = %s\n", row.Value, row.Meaning(), row.Name, value)
		}
	}
	return text.String() + sampleRule
}
