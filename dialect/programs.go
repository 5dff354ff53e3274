package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
)

const (
	maxPrograms = 1 << 18
	// maxProgramEntries bounds the variables and folders of programs that have options of their own.
	maxProgramEntries = 1 << 21
)

// parseCount reads a whole number from least to job.MaxRanks.
func parseCount(text string, least int) (int, error) {
	number, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || number < least || number > job.MaxRanks {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", shortened(text), least, job.MaxRanks)
	}
	return number, nil
}

func (p *parser) setCount(values []string) error {
	count, err := parseCount(values[0], 0)
	switch {
	case err != nil || count == 0 && p.dialect == job.DialectIntel:
		return fmt.Errorf("the rank count must be a whole number from 1 to %d", job.MaxRanks)
	case !p.current.counted || p.dialect == job.DialectOpenMPI4:
		p.current.count, p.current.counted = count, true
	case p.dialect != job.DialectOpenMPI5 && count != p.current.count:
		return fmt.Errorf("this program already has a rank count, %d; give one", p.current.count)
	}
	return nil
}

// shareCurrent makes the options that stand before no program hold for all of them.
func (p *parser) shareCurrent() {
	if len(p.current.hosts.Entries) > 0 {
		p.request.Layout.Hosts = p.current.hosts
	} else if p.current.hostFile != "" {
		p.hosts.file, p.hosts.fileKind = p.current.hostFile, job.HostsFile
	}
	p.global.absorb(p.current)
	p.current = scope{}
}

// absorb adds the options of other, which win, but for its hosts.
func (s *scope) absorb(other scope) {
	s.count = cmp.Or(other.count, s.count)
	s.dir = cmp.Or(other.dir, s.dir)
	s.inherit = cmp.Or(other.inherit, s.inherit)
	s.preloaded, s.inScratch = s.preloaded || other.preloaded, s.inScratch || other.inScratch
	s.path = joined(other.path, s.path)
	s.env = append(s.env, joined(other.sent, other.env)...)
	s.unset = append(s.unset, other.unset...)
}

// finishPrograms gives each program the job-wide options.
func (p *parser) finishPrograms() error {
	if p.hosts.appFile && p.dialect == job.DialectOpenMPI4 {
		p.current.hostFile = ""
	}
	p.shareCurrent()
	if p.dialect == job.DialectIntel && len(p.programs) > 0 {
		p.carryFoldersOn()
	}
	if p.global.inherit == nil && !p.dialect.IsOpenMPI() && strings.EqualFold(p.sys.Env.Get("HYDRA_ENV"), "none") {
		p.global.inherit = new(false)
	}
	all := p.global
	all.env = job.Env{}.With(slices.Concat(p.mca.exported, all.sent, all.env)...)
	shared, total, entries := p.program(all), 0, 0
	for _, own := range p.programs {
		program := shared
		// Programs that add nothing share one copy of the job-wide options.
		if len(own.env)+len(own.sent)+len(own.unset)+len(own.path) > 0 || own.dir != "" || own.inherit != nil || own.preloaded || own.inScratch {
			whole := all
			whole.env, whole.unset = slices.Clip(all.env), slices.Clip(all.unset)
			whole.absorb(own)
			program = p.program(whole)
			entries += len(program.Env) + len(program.Unset) + len(program.Path)
		}
		if entries > maxProgramEntries {
			return fmt.Errorf("the programs together have more than the limit of %d variables; export those that they share", maxProgramEntries)
		}
		program.Argv, program.Count = own.argv, cmp.Or(own.count, all.count)
		p.request.Programs = append(p.request.Programs, program)
		total += program.Count
	}
	if total > job.MaxRanks {
		return fmt.Errorf("%d ranks are more than the limit of %d", total, job.MaxRanks)
	}
	return nil
}

// carryFoldersOn lets a program's -wdir and -path hold for the later ones that have none, as Intel's launcher does.
func (p *parser) carryFoldersOn() {
	p.global.dir = cmp.Or(p.programs[0].dir, p.global.dir)
	p.programs[0].dir = "" // so that all can share one copy of the options
	for i := 1; i < len(p.programs); i++ {
		own, before := &p.programs[i], &p.programs[i-1]
		if own.dir = cmp.Or(own.dir, before.dir); own.path == nil {
			own.path = before.path
		}
	}
}

// program turns options into a program that lacks only its words and count.
func (p *parser) program(options scope) job.Program {
	program := job.Program{
		Dir: p.sys.Dir, Unset: options.unset, LoginEnv: options.inherit != nil && !*options.inherit, PMIPort: p.pmiPort,
		Preloaded: options.preloaded, InScratch: options.preloaded || options.inScratch, IndexedName: p.indexedNames,
	}
	switch {
	case p.dialect == job.DialectIntel && options.dir != "":
		program.OtherDir = job.AgentsDir
	case p.dialect != job.DialectHydra && options.dir == "":
		program.OtherDir = job.HomeDir
	}
	if len(options.env) > 0 {
		program.Env = options.env.With()
	}
	if options.prefix != "" {
		program.Env = withPrefix(options.prefix, program.Env, p.sys.Env)
	}
	if options.dir != "" {
		program.Dir = p.sys.Abs(options.dir)
	}
	for _, folder := range strings.FieldsFunc(strings.Join(options.path, ":"), func(char rune) bool { return char == ':' }) {
		program.Path = append(program.Path, p.sys.Abs(folder))
	}
	return program
}

// joined is slices.Concat, without a copy where there is nothing to put first.
func joined[S ~[]string](first, second S) S {
	if len(first) == 0 {
		return second
	}
	return slices.Concat(first, second)
}
