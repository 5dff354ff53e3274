package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
)

const maxPrograms = 1 << 18

// parseCount reads a whole number from least to job.MaxRanks.
func parseCount(text string, least int) (int, error) {
	number, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || number < least || number > job.MaxRanks {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", brief(text), least, job.MaxRanks)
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
	s.path = slices.Concat(other.path, s.path)
	s.env = slices.Concat(s.env, other.env)
	s.unset = slices.Concat(s.unset, other.unset)
}

// finishPrograms gives each program the job-wide options.
func (p *parser) finishPrograms() error {
	if p.hosts.appFile && p.dialect == job.DialectOpenMPI4 {
		p.current.hostFile = ""
	}
	p.shareCurrent()
	if p.dialect == job.DialectIntel && len(p.programs) > 0 {
		p.global.dir = cmp.Or(p.global.dir, p.programs[0].dir)
	}
	if p.global.inherit == nil && !p.dialect.IsOpenMPI() && strings.EqualFold(p.sys.Env.Get("HYDRA_ENV"), "none") {
		p.global.inherit = new(false)
	}
	total := 0
	for i := range p.programs {
		whole := p.global
		whole.absorb(p.programs[i])
		program := job.Program{
			Argv: p.programs[i].argv, Count: whole.count, Dir: p.sys.Dir, Unset: whole.unset,
			LoginEnv: whole.inherit != nil && !*whole.inherit, PMIPort: p.pmiPort,
		}
		if entries := slices.Concat(p.mca.exported, whole.env); len(entries) > 0 {
			program.Env = job.Env{}.With(entries...)
		}
		if whole.prefix != "" {
			program.Env = withPrefix(whole.prefix, program.Env, p.sys.Env)
		}
		if whole.dir != "" {
			program.Dir = p.sys.Abs(whole.dir)
		}
		for _, folder := range strings.FieldsFunc(strings.Join(whole.path, ":"), func(char rune) bool { return char == ':' }) {
			program.Path = append(program.Path, p.sys.Abs(folder))
		}
		p.request.Programs = append(p.request.Programs, program)
		total += program.Count
	}
	if total > job.MaxRanks {
		return fmt.Errorf("%d ranks are more than the limit of %d", total, job.MaxRanks)
	}
	return nil
}
