package rank

import (
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/launcher/process"
	"mpishim/survey"
)

// UnderTool puts the first tool that wants a rank before its program. local lists the ranks of its host.
func UnderTool(sys machine.System, spec process.Spec, tools []job.Tool, rank int, local intset.Set) (process.Spec, job.Problem) {
	place := slices.IndexFunc(tools, func(tool job.Tool) bool {
		return tool.Ranks.Has(rank) && (!tool.OnePerHost || !slices.ContainsFunc(local, func(other int) bool { return other < rank && tool.Ranks.Has(other) }))
	})
	if place < 0 {
		return spec, job.Problem{}
	}
	var argv []string
	for _, word := range tools[place].Argv {
		argv = append(argv, strings.ReplaceAll(word, job.ToolRank, strconv.Itoa(rank)))
	}
	found, problem := survey.Resolve(sys, job.Program{Argv: argv, Dir: spec.Dir}, spec.Env)
	// By its path, since the tool would not search as we do.
	spec.Path, spec.Argv = found.Path, slices.Concat(argv, []string{spec.Path}, spec.Argv[1:])
	return spec, problem
}
