package commands

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"mpishim/internal/suggest"
	"mpishim/job"
	"mpishim/launcher/inspect"
	"mpishim/report"
)

// subcommands is the command line of the binary under its own name.
func (a *app) subcommands() *cli.App {
	badUsage := func(_ *cli.Context, err error, _ bool) error {
		return job.Usagef("%w; see \"%s --help\", or \"%[2]s run\" to start a job", err, a.Name)
	}
	command := func(name, arguments, usage string, action cli.ActionFunc, flags ...cli.Flag) *cli.Command {
		return &cli.Command{
			Name: name, ArgsUsage: arguments, Usage: usage, Action: action, Flags: flags, OnUsageError: badUsage,
			// These take mpirun's grammar, which is beyond the flag package.
			SkipFlagParsing: strings.Contains(arguments, "mpirun"), HideHelpCommand: true,
		}
	}
	return &cli.App{
		Name: ownName, Usage: "one mpirun for any MPI and any scheduler",
		Description: "Linked as mpirun or mpiexec, it takes the command lines of Open MPI, MPICH and Intel MPI.",
		Writer:      a.Stdout, ErrWriter: a.Stderr, EnableBashCompletion: true, OnUsageError: badUsage,
		ExitErrHandler: func(*cli.Context, error) {},
		Flags:          []cli.Flag{&cli.BoolFlag{Name: "version", Aliases: []string{"V"}, Usage: "print the version", DisableDefaultText: true}},
		Action:         a.noSubcommand,
		Commands: []*cli.Command{
			command("run", "[mpirun options] PROGRAM [ARGUMENTS]", "start a job, as mpirun does",
				func(c *cli.Context) error { return a.run(c.Args().Slice()) }),
			command("pool", "[mpirun's host options] [COMMAND]", "run a script or shell whose launches share the hosts and wait their turn",
				func(c *cli.Context) error { return a.pool(c.Args().Slice()) }),
			command("ps", "[PID | JOB]", "list your launches and pools, or the ranks of one", a.inspect(inspect.Ranks), inspectFlags()...),
			command("stacks", "PID | JOB", "show where the ranks of a running launch stand", a.inspect(inspect.Stacks), inspectFlags()...),
			command("doctor", "[--json] [mpirun options] [PROGRAM]", "check the scheduler, each host and a real wire-up",
				func(c *cli.Context) error { return a.doctor(c.Args().Slice()) }),
			command("compare", "[--json] [mpirun options] [PROGRAM]", "show where mpishim and the vendor's launcher would place a job differently",
				func(c *cli.Context) error { return a.compare(c.Args().Slice()) }),
			command("rules", " ", "list the rules and failure signatures, and where each came from", a.rulesCommand,
				&cli.BoolFlag{Name: "json", Usage: "print JSON"}),
			command("config", " ", "show each setting's value and where it came from, and the files that were read", a.configCommand,
				&cli.BoolFlag{Name: "json", Usage: "print JSON"},
				&cli.BoolFlag{Name: "sample", Usage: "print a commented settings file for a site"}),
			command("settings", " ", "show the table of config alone",
				func(*cli.Context) error { return a.printSettings(report.Settings) }),
			command("module", " ", "print a modulefile for this installation", a.moduleCommand,
				&cli.BoolFlag{Name: "tcl", Usage: "in Tcl, for Environment Modules or Lmod"},
				&cli.BoolFlag{Name: "lua", Usage: "in Lua, for Lmod"},
				&cli.StringFlag{Name: "prefix", Usage: "for an installation that will be in this `FOLDER`"}),
			command("hello", " ", "be one rank of a small PMI program", func(*cli.Context) error { return a.hello(false) }),
			command("completion", "bash|zsh|fish", "print a completion script", a.completionCommand),
			command("man", " ", "print the manual page", func(c *cli.Context) error { return a.ManPage(c.App.VisibleCommands()) }),
		},
	}
}

func (a *app) noSubcommand(c *cli.Context) error {
	switch {
	case c.Bool("version"):
		return a.Print(a.VersionLine())
	case !c.Args().Present():
		return cli.ShowAppHelp(c)
	}
	var names []string
	for _, command := range c.App.Commands {
		names = append(names, command.Name)
	}
	nearest, _ := suggest.Nearest(c.Args().First(), names)
	return job.Usagef("unknown command %q; did you mean \"%s %s\"?", c.Args().First(), a.Name, cmp.Or(nearest, "run "+c.Args().First()))
}

func (a *app) completionCommand(c *cli.Context) error {
	shell := c.Args().First()
	if c.NArg() != 1 || !slices.Contains([]string{"bash", "zsh", "fish"}, shell) {
		return job.Usagef("completion needs the name of a shell: bash, zsh or fish")
	}
	return a.Completion(shell, c.App.VisibleCommands())
}
