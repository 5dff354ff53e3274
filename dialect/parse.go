package dialect

import (
	"errors"
	"slices"
	"strings"

	"mpishim/internal/intset"
	"mpishim/internal/machine"
	"mpishim/job"
)

// A parser gathers a command line. Options that depend on each other, or on a variable, wait in its
// fields until the whole line is read.
type parser struct {
	dialect job.Dialect
	sys     machine.System
	table   []option
	// found holds the rows of the names seen so far.
	found   map[string]*option
	request job.Request

	// forgiving skips bad values, and files that do not name programs.
	forgiving bool
	// ambiguous notes an option whose number of values depends on the dialect.
	ambiguous bool
	// option is the option being applied, as typed.
	option string
	// fileDepth counts the app and config files being read.
	fileDepth int
	warned    map[string]bool

	global, current scope
	// globalValues finds what global.env has set so far.
	globalValues envIndex
	programs     []scope
	// exports holds the entries of -x since the last program, by name.
	exports map[string]string

	hosts   hostOptions
	mapping mappingOptions
	output  outputOptions
	mca     mcaOptions
	pals    palsOptions
	// forwarded is --forward-signals.
	forwarded spelling
	// own marks the words that are ours and no vendor's, by how many follow them on the command line.
	own                            []int
	indexedNames, verbose, pmiPort bool
	// recovery is nil unless one of Open MPI's flags says whether ranks outlive a failure.
	recovery *bool
}

// A scope holds the options of one program, or those of all.
type scope struct {
	argv     []string
	count    int
	counted  bool
	hosts    job.HostList
	hostFile string
	dir      string
	path     []string
	prefix   string
	env      job.Env
	// sent holds the launcher's values of the variables of -envlist, which yield to env.
	sent  job.Env
	unset job.Names
	// preloaded runs a copy of the program in the job's scratch folder, and inScratch runs the program itself there.
	preloaded, inScratch bool
	// inherit is nil when the command line does not say whether the environment travels.
	inherit *bool
}

func newParser(d job.Dialect, sys machine.System, table []option) *parser {
	family := d
	if d == job.DialectPALS {
		family = job.DialectHydra
	}
	return &parser{
		dialect: family, sys: sys, table: table,
		found: map[string]*option{}, warned: map[string]bool{}, exports: map[string]string{},
		mapping: mappingOptions{first: map[string]bool{}},
		request: job.Request{
			Dialect:         d,
			Settings:        map[string]string{},
			Stdin:           job.RankChoice{Ranks: intset.Set{0}},
			Timeout:         -1,
			PlainRanksRunOn: !d.IsOpenMPI() && d != job.DialectPALS,
		},
	}
}

// Parse reads a command line, with the files that it names and the variables that act as flags.
func Parse(d job.Dialect, args []string, sys machine.System) (job.Request, error) {
	p := newParser(d, sys, options())
	err := p.scan(args)
	if err == nil && len(p.programs) == 0 && p.verbose && slices.Contains(args, "-V") {
		p.request.Action = job.ActionVersion
	}
	if err != nil || p.asksOnly() {
		return p.request, asUsage(err)
	}
	if len(p.programs) == 0 {
		return p.request, job.Usagef("no program to run; write it after the options, as in: -n 4 ./app")
	}
	for _, step := range []func() error{
		p.readParams, p.takeLaunchAgent, p.finishPrograms, p.checkCensus, p.checkHydraConfig, p.takeListParams, p.takePALSVariables,
		p.finishHosts, p.finishMapping, p.finishPinning, p.finishPALSBinding, p.finishCPUBind,
		p.finishReach, p.finishOutput, p.finishSignals, p.finishRunning, p.finishTools,
	} {
		if err := step(); err != nil {
			return p.request, asUsage(err)
		}
	}
	return p.request, nil
}

// Peek reads what it can of a command line whose dialect is not yet known: the settings, the action
// and the programs. It never fails.
func Peek(args []string, sys machine.System) job.Request {
	table := options()
	var first job.Request
	for i, d := range []job.Dialect{job.DialectOpenMPI4, job.DialectIntel, job.DialectOpenMPI5, job.DialectPALS} {
		p := newParser(d, sys, table)
		p.forgiving = true
		_ = p.scan(args)
		_ = p.finishPrograms()
		p.request.Dialect, p.request.Timeout = "", 0
		if !p.ambiguous || p.findsProgram() {
			return p.request
		}
		if i == 0 || len(p.request.Settings) > len(first.Settings) {
			first = p.request
		}
	}
	return first
}

// VendorWords returns a command line without mpishim's own options.
func VendorWords(d job.Dialect, args []string, sys machine.System) (words []string) {
	p := newParser(d, sys, options())
	p.forgiving = true
	_ = p.scan(args)
	for i, word := range args {
		if !slices.Contains(p.own, len(args)-1-i) {
			words = append(words, word)
		}
	}
	return words
}

func (p *parser) findsProgram() bool {
	if len(p.request.Programs) == 0 {
		return false
	}
	program, sys := p.request.Programs[0], p.sys
	sys.Dir = program.Dir
	_, err := sys.LookIn(program.Argv[0], slices.Concat(program.Path, strings.Split(sys.Env.Get("PATH"), ":"), []string{"."}))
	return err == nil
}

func (p *parser) asksOnly() bool {
	return p.request.Action == job.ActionHelp || p.request.Action == job.ActionVersion
}

func asUsage(err error) error {
	if _, decided := errors.AsType[*job.Fault](err); decided || err == nil {
		return err
	}
	return job.Usagef("%w", err)
}

// scan reads options and programs, which a lone ":" separates.
func (p *parser) scan(args []string) (err error) {
	for len(args) > 0 && !p.asksOnly() {
		switch word := args[0]; {
		case word == ":":
			return job.Usagef(`no program before ":"; each part of the command line needs one`)
		case word == "--":
			args, err = p.takeProgram(args[1:])
		case len(word) > 1 && word[0] == '-':
			before := len(args)
			args, err = p.takeOption(word, args[1:])
			if name := strings.TrimLeft(word, "-"); p.fileDepth == 0 && (strings.HasPrefix(name, "shim-") || strings.HasPrefix(name, "dry-run")) {
				for after := len(args); after < before; after++ {
					p.own = append(p.own, after)
				}
			}
		default:
			args, err = p.takeProgram(args)
		}
		if err != nil {
			return err
		}
	}
	if len(p.programs) > 0 && p.current.counted && !p.asksOnly() {
		return job.Usagef("the last rank count has no program after it")
	}
	return nil
}

func (p *parser) takeProgram(args []string) (rest []string, err error) {
	end := slices.Index(args, ":")
	if end < 0 {
		end = len(args)
	} else if rest = args[end+1:]; len(rest) == 0 && !p.dialect.IsOpenMPI() {
		return nil, job.Usagef(`no program after the last ":"`)
	}
	if end == 0 || args[0] == "" {
		return nil, job.Usagef("the program's name is empty")
	}
	if len(p.programs) == maxPrograms {
		return nil, p.giveUp(job.Usagef("more than the limit of %d programs", maxPrograms))
	}
	p.current.argv = slices.Clone(args[:end])
	p.programs, p.current = append(p.programs, p.current), scope{}
	clear(p.exports)
	if len(rest) > 0 && !slices.ContainsFunc(rest, func(word string) bool { return !strings.HasPrefix(word, "-") }) {
		return nil, job.Usagef(`no program after the last ":"`)
	}
	return rest, nil
}

// inLaterProgram tells the options of a second program from those that follow an app file, which hold for all.
func (p *parser) inLaterProgram() bool {
	return len(p.programs) > 0 && (p.fileDepth > 0 || !p.hosts.appFile)
}

// giveUp stops even a forgiving parser, which files that name each other would keep busy for ever.
func (p *parser) giveUp(err error) error {
	p.forgiving, p.programs = false, nil
	return err
}

func (p *parser) takeOption(word string, args []string) (rest []string, err error) {
	typed, attached, hasAttached := strings.Cut(word, "=")
	name := strings.TrimPrefix(typed[1:], "-")
	if hasAttached {
		args = append([]string{attached}, args...)
	}
	if setting, ours := strings.CutPrefix(name, "shim-"); ours {
		return p.takeSetting(typed, setting, args, hasAttached)
	}
	row, err := p.lookUp(typed, name)
	switch {
	case err != nil && p.forgiving:
		return p.skipValues(args, hasAttached), nil
	case err != nil:
		return nil, err
	case row.class == handedOver && !p.forgiving && row.vendors&(familyOf(p.dialect)|vendorOf(p.request.Dialect)) == 0:
		return nil, job.Usagef("%v", lacking(typed, row.help)) // this dialect's launcher lacks it too
	case row.class == handedOver && !p.forgiving:
		return nil, lacking(typed, row.help)
	case row.native && row.vendors&vendorOf(p.dialect) != 0:
		p.request.OnlyNative = typed
	}
	count := row.valueCount(args, hasAttached)
	switch {
	case len(args) < count && name == "H" && p.dialect == job.DialectHydra:
		p.request.Action = job.ActionHelp
		return nil, nil
	case len(args) < count:
		return nil, job.Usagef("%s needs a value: %s %s", typed, typed, row.values)
	case count == 0 && hasAttached:
		return nil, job.Usagef("%s takes no value", typed)
	case row.apply == nil, p.comesTooLate(row, typed, args[:count]):
		return args[count:], nil
	}
	p.option = typed
	if err := row.apply(p, args[:count]); err != nil && !p.forgiving {
		if _, placed := errors.AsType[*job.Fault](err); !placed {
			err = job.Usagef("%s: %w", strings.Join(append([]string{typed}, args[:count]...), " "), err)
		}
		return nil, err
	}
	return args[count:], nil
}

// skipValues guesses where the values of an unknown option end: at the next option or program.
func (p *parser) skipValues(args []string, attached bool) []string {
	for ; len(args) > 0; args, attached = args[1:], false {
		if _, err := p.sys.LookIn(args[0], append(strings.Split(p.sys.Env.Get("PATH"), ":"), ".")); !attached && (err == nil || strings.HasPrefix(args[0], "-")) {
			break
		}
	}
	return args
}

func (p *parser) warn(text string) {
	if !p.warned[text] {
		p.warned[text] = true
		p.request.Warnings = append(p.request.Warnings, text)
	}
}
