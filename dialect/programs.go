package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"

	"mpishim/job"
)

const (
	maxFileDepth = 8
	maxPrograms  = 1 << 18
)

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

func (p *parser) readAppFile(values []string) error {
	p.hosts.appFile = true
	if p.dialect == job.DialectOpenMPI4 && p.current.hostFile != "" {
		p.warn("Open MPI 4 ignores a host file beside --app, and so do we; name it in the app file's lines")
		p.current.hostFile = ""
	}
	return p.readConfigFile(values)
}

// readConfigFile reads one program, with its options, from each line. Options typed before the file
// hold for all of them.
func (p *parser) readConfigFile(values []string) error {
	name := values[0]
	if p.fileDepth++; p.fileDepth > maxFileDepth {
		return p.giveUp(errors.New("the files name each other without end"))
	}
	defer func() { p.fileDepth-- }()
	text, err := p.sys.ReadText(name)
	if err != nil {
		return fmt.Errorf("cannot read the file: %w", err)
	}
	p.shareCurrent()
	before, number := len(p.programs), 0
	var pending []string
	for line := range strings.SplitSeq(text+"\n", "\n") {
		number++
		if begun, continues := strings.CutSuffix(strings.TrimSpace(line), `\`); continues {
			pending = append(pending, begun)
			continue
		}
		words := splitLine(strings.Join(append(pending, line), " "))
		pending = nil
		if len(words) > 0 && words[0] == ":" {
			words = words[1:]
		}
		if len(words) > 0 && words[len(words)-1] == ":" {
			words = words[:len(words)-1]
		}
		if err := p.scan(words); err != nil {
			return job.Usagef("%s:%d: %w", name, number, err)
		}
	}
	if len(p.programs) == before {
		return errors.New("the file names no program")
	}
	return nil
}

// splitLine cuts a line into words and drops its comment. Only a line with quotes gets a shell's
// rules, so that backslashes stay as the vendors leave them.
func splitLine(line string) []string {
	words := strings.Fields(line)
	if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
		words = words[:comment]
	}
	if slices.ContainsFunc(words, func(word string) bool { return strings.ContainsAny(word, `"'`) }) {
		if quoted, err := shlex.Split(line); err == nil {
			return quoted
		}
	}
	return words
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
