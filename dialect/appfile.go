package dialect

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/google/shlex"

	"mpishim/internal/comments"
	"mpishim/job"
)

const maxFileDepth = 8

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
	before := len(p.programs)
	for number, line := range p.appLines(text) {
		words := splitLine(line)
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

// appLines drops comments, and then joins each line that ends in a backslash to the next. It yields
// the result with the number of its first line.
func (p *parser) appLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var pending []string
		number, first, afterComment := 0, 0, false
		flush := func() bool {
			line := strings.Join(pending, " ")
			pending = pending[:0]
			return yield(first, line)
		}
		for raw := range strings.SplitSeq(text+"\n", "\n") {
			number++
			raw = strings.TrimFunc(raw, isBlank)
			line := strings.TrimFunc(p.cutAppComment(raw), isBlank)
			if line == "" && raw != "" {
				afterComment = true
				continue
			}
			// The end of the last program may have been commented out. And only Hydra continues lines at all.
			if (afterComment || p.dialect != job.DialectHydra) && beginsAnotherProgram(pending, line) {
				pending = p.endProgram(pending, afterComment)
				if !flush() {
					return
				}
			}
			if afterComment = false; len(pending) == 0 {
				first = number
			}
			begun, continues := strings.CutSuffix(line, `\`)
			if pending = append(pending, begun); !continues && !flush() {
				return
			}
		}
	}
}

// endProgram keeps the backslash that ends a program's line, unless the next line was commented out.
func (p *parser) endProgram(pending []string, afterComment bool) []string {
	if afterComment {
		return pending
	}
	p.warn(`a line that ends in \ stands before another program; as with the vendor's launcher, the \ is an argument`)
	return append(pending, `\`)
}

// cutAppComment also knows Open MPI 4's "//", which elsewhere is a comment only as a line's first word.
func (p *parser) cutAppComment(line string) string {
	if p.dialect == job.DialectOpenMPI4 || strings.HasPrefix(line, "// ") {
		return comments.Cut(line, "#", "//")
	}
	return comments.Cut(line, "#")
}

// beginsAnotherProgram reports whether a line, like the unfinished one before it, begins with a rank count.
func beginsAnotherProgram(pending []string, line string) bool {
	counted := func(line string) bool {
		words := strings.Fields(line)
		return len(words) > 2 && slices.Contains([]string{"-n", "-np", "--n", "--np"}, words[0])
	}
	return len(pending) > 0 && counted(line) && counted(pending[0]) && !strings.HasSuffix(strings.TrimSpace(pending[len(pending)-1]), ":")
}

// splitLine cuts a line into words. Only a line with quotes gets a shell's rules, so that backslashes
// stay as the vendors leave them.
func splitLine(line string) []string {
	if strings.ContainsAny(line, `"'`) {
		if quoted, err := shlex.Split(line); err == nil {
			return quoted
		}
	}
	return strings.FieldsFunc(line, isBlank)
}
