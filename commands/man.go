package commands

import (
	"strings"

	"github.com/urfave/cli/v2"

	"mpishim/dialect"
	"mpishim/job"
)

// manPage is mpishim(1), made of the same tables as --help.
func manPage(app *cli.App) string {
	// A line that began with a dot or quote would be a request.
	plain := func(text string) string {
		return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n", "\n"+`\&`).Replace(strings.TrimSpace(text)) + "\n"
	}
	var page strings.Builder
	page.WriteString(".TH " + app.Name + " 1\n.SH NAME\n" + plain(app.Name+" - "+app.Usage))
	page.WriteString(".SH DESCRIPTION\n" + plain(app.Description) + ".SH COMMANDS\n")
	for _, command := range app.VisibleCommands() {
		page.WriteString(".TP\n.B " + plain(command.Name+" "+command.ArgsUsage) + plain(command.Usage))
	}
	page.WriteString(".SH MPIRUN\n.nf\n" + plain(dialect.Help(job.DialectHydra, "mpirun")) + ".fi\n")
	page.WriteString(".SH SETTINGS\n.nf\n" + plain(settingsHelp()) + ".fi\n")
	return page.String()
}
