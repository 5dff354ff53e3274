package dialect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mpishim/job"
)

func toolOptions() []option {
	return []option{
		does("gtool", "COMMAND:RANKS", byIntel, func(p *parser, values []string) error { return p.addTools(values[0]) },
			"Put COMMAND before the program of these ranks, or of all"),
		does("gtoolfile", "FILE", byIntel, (*parser).readToolFile, "Read one COMMAND:RANKS from each line of FILE"),
		sets("gdb", byIntel, (*parser).debugAllRanks, "Run each rank under gdb, and send what you type to all").onlyNative(),
		does("xterm", "RANKS", byOpenMPI, (*parser).addXterms, `Run these ranks in windows, or all with -1; "!" keeps the windows open`),
		sets("stop-on-exec", byOpenMPI, func(p *parser) { p.request.StopOnExec = true },
			"Leave each rank stopped before its first instruction, until it gets SIGCONT").onlyNative(),
	}
}

func (p *parser) addTools(text string) error {
	tools, err := job.ParseTools(text)
	if p.request.Tools = append(p.request.Tools, tools...); errors.Is(err, job.ErrToolMode) {
		return &Unsupported{err}
	}
	return err
}

func (p *parser) readToolFile(values []string) error {
	text, err := p.sys.ReadText(values[0])
	if err != nil {
		return fmt.Errorf("cannot read the file: %w", err)
	}
	for index, line := range slices.Collect(strings.Lines(text)) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
			continue
		}
		if err := p.addTools(line); err != nil {
			return fmt.Errorf("%s:%d: %w", values[0], index+1, err)
		}
	}
	return nil
}

// debugAllRanks ends the prompt with a line break, or each gdb's would hold up the others' output.
func (p *parser) debugAllRanks() {
	gdb := []string{"gdb", "-q", "-ex", "set confirm off", "-ex", `set prompt (mpigdb)\n`, "-ex", "starti", "--args"}
	p.request.Tools = append(p.request.Tools, job.Tool{Argv: gdb, Ranks: job.RankChoice{All: true}})
	p.request.Stdin, p.output.rank = job.RankChoice{All: true}, true
}

func (p *parser) addXterms(values []string) (err error) {
	tool := job.Tool{Argv: []string{"xterm", "-T", "Rank " + job.ToolRank}}
	ranks, hold := strings.CutSuffix(values[0], "!")
	if hold {
		tool.Argv = append(tool.Argv, "-hold")
	}
	if tool.Ranks.All = ranks == "-1" || strings.EqualFold(ranks, "all"); !tool.Ranks.All {
		if tool.Ranks.Ranks, err = parseNumbers(ranks, job.MaxRanks); err != nil {
			return fmt.Errorf("%w; write ranks such as 0,2-3, or -1 for all", err)
		}
	}
	tool.Argv = append(tool.Argv, "-e")
	p.request.Tools = append(p.request.Tools, tool)
	return nil
}

// finishTools reads the variables, which the options replace.
func (p *parser) finishTools() error {
	given, add := p.variable("I_MPI_GTOOL"), p.addTools
	if p.dialect != job.DialectIntel {
		given = spelling{}
	}
	if p.dialect == job.DialectOpenMPI4 {
		given, add = p.param("orte_xterm", ""), func(ranks string) error { return p.addXterms([]string{ranks}) }
	}
	if given.value == "" || len(p.request.Tools) > 0 {
		return nil
	}
	if err := add(given.value); err != nil {
		return given.fault(err)
	}
	return nil
}
