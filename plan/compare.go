package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mpishim/dialect"
	"mpishim/job"
)

// CheckProbe refuses a command line that would do more than start a probe, under either launcher.
func (c *Command) CheckProbe() error {
	request := c.Request
	switch {
	case request.Action != job.ActionLaunch:
		return job.Usagef("compare starts a probe under both launchers; drop --dry-run, --help and --version")
	case request.Output.Files != [2]job.Pattern{} || request.PIDFile != "" || request.ProcessTable != "":
		return job.Usagef("the probe would overwrite the job's own files; drop the options that write output or process ids to files")
	case len(request.Tools) > len(c.Settings.Tools) || request.OnlyNative != "" || request.StopOnExec:
		return job.Usagef("compare runs nothing but its probe; drop %s", cmp.Or(request.OnlyNative, "the options for tools and debuggers"))
	}
	return nil
}

// VendorWithProbe spells the command line for the vendor's launcher, with probe in the place of each program.
func (c *Command) VendorWithProbe(probe []string) (job.Command, error) {
	library, launcher, err := c.vendorsOwn()
	if err != nil || !library.Known() {
		return job.Command{}, job.Usagef("there is no vendor's mpirun to compare with; load the program's MPI module")
	}
	if !dialect.Speaks(library, c.Request.Dialect) {
		return job.Command{}, job.Usagef("%s does not take the dialect %s, so there is nothing to compare with", launcher, c.Request.Dialect)
	}
	words, found := replacePrograms(dialect.VendorWords(c.Request.Dialect, c.args, c.Sys), c.Request.Programs, probe)
	// The real program must never start, so the result is read once more.
	again, err := dialect.Parse(c.Request.Dialect, words, c.Sys)
	if !found || err != nil || slices.ContainsFunc(again.Programs, func(p job.Program) bool { return !slices.Equal(p.Argv, probe) }) {
		return job.Command{}, job.Usagef("compare cannot replace a program that a file names; write the file's lines on the command line, with \":\" between them")
	}
	// The launcher calls its helpers by name. Where PATH has them it stays as it is, or it would show as a difference.
	env := c.Sys.Env
	if folder := path.Dir(launcher); !slices.Contains(strings.Split(env.Get("PATH"), ":"), folder) {
		env = env.With("PATH=" + folder + ":" + env.Get("PATH"))
	}
	return job.Command{Argv: append([]string{launcher}, words...), Env: env, Dir: c.Sys.Dir}, nil
}

// replacePrograms works back from the end, since each program's words close its part of the line.
func replacePrograms(words []string, programs []job.Program, probe []string) ([]string, bool) {
	end := len(words)
	for _, program := range slices.Backward(programs) {
		if end > 0 && end == len(words) && words[end-1] == ":" {
			end--
		}
		start := end - len(program.Argv)
		if start < 0 || !slices.Equal(words[start:end], program.Argv) {
			return nil, false
		}
		words = slices.Concat(words[:start], probe, words[end:])
		for end = start - 1; end >= 0 && words[end] != ":"; {
			end--
		}
	}
	return words, true
}

// UseProbe has our own launch start probe as a tool that never runs its program. The dialect, the MPI and the
// rules are thus those of the real program.
func (c *Command) UseProbe(probe []string) {
	tools := []job.Tool{{Argv: probe, Ranks: job.RankChoice{All: true}}}
	c.Probing = true
	c.Settings.Tools, c.Request.Tools, c.Settings.Report, c.Settings.JobLog = tools, tools, "", ""
}
