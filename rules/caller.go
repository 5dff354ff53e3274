package rules

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers"
	"mpishim/wrapper"
)

// An account is who runs the launcher. Each list holds numbers and, where they have one, names.
type account struct {
	user, groups []string
	err          error
}

// caller asks id(1), since a static binary cannot read LDAP's users and groups. That costs a process, so it
// happens only when a rule gets as far as such a condition, and only once.
func (s *scene) caller() *account {
	if s.account.user == nil && s.account.err == nil {
		*s.account = readAccount(s.Sys)
	}
	return s.account
}

func readAccount(sys machine.System) (a account) {
	program, err := sys.LookIn("id", append([]string{"/usr/bin", "/bin"}, strings.Split(sys.Env.Get("PATH"), ":")...))
	var printed []byte
	if err == nil {
		printed, err = sys.Run(job.Command{Argv: []string{program}, Env: sys.Env.With("LC_ALL=C"), Dir: "/"})
	}
	// As in "uid=7(ann) gid=20(domain users) groups=20(domain users),31".
	for _, found := range regexp.MustCompile(`(uid=|gid=|groups=|,)(\d+)(?:\(([^)]*)\))?`).FindAllStringSubmatch(string(printed), -1) {
		if found[1] != "uid=" {
			a.groups = append(a.groups, distinct(found[2:])...)
		} else if a.user == nil {
			a.user = distinct(found[2:])
		}
	}
	if err == nil && a.user == nil {
		err = fmt.Errorf("it printed %q", printed)
	}
	if err != nil {
		return account{err: fmt.Errorf("a rule depends on the user or group, but the program id cannot tell them: %w", err)}
	}
	return a
}

func (s *scene) queue() (name string) {
	for _, variable := range schedulers.Named(s.Scheduler).Traits().Variables.Queue {
		name = cmp.Or(name, s.Sys.Env.Get(variable))
	}
	return name
}

// holdsForLaunch asks about this launch and who makes it, the cheap questions first.
func (m *match) holdsForLaunch(c *launchConditions) bool {
	return (c.RankCount == nil || inCounts(m.rankCount(), c.RankCount)) &&
		inCounts(len(m.Hosts), c.HostCount) &&
		(c.Queue == nil || m.queue() != "" && matchesGlob(m.queue(), c.Queue)) &&
		c.Program.anyOr(m.runs) &&
		(c.User == nil || anyMatchesGlob(m.caller().user, c.User)) &&
		(c.Group == nil || anyMatchesGlob(m.caller().groups, c.Group))
}

func anyMatchesGlob(names []string, globs values) bool {
	return slices.ContainsFunc(names, func(name string) bool { return matchesGlob(name, spelt(globs)) })
}

func (s *scene) rankCount() (count int) {
	for _, ranks := range s.Ranks {
		count += ranks
	}
	return count
}

// runs reports whether a program matches, or the one that wrappers such as numactl lead to.
func (m *match) runs(glob string) bool {
	for _, program := range m.Commands {
		sys, typed := m.Sys, program.Argv[0]
		sys.Dir, sys.Env = program.Dir, m.Env.With(program.Env...)
		file := typed
		if !strings.Contains(typed, "/") {
			found, _ := sys.LookIn(typed, slices.Concat(program.Path, strings.Split(sys.Env.Get("PATH"), ":")))
			file = cmp.Or(found, typed)
		}
		if matchesFile(sys.Abs(file), glob) {
			m.note("program", typed)
			return true
		}
		wrapped := wrapper.Read(sys, job.ProbeProgram{Path: file, Argv: program.Argv, Dir: sys.Dir, Env: sys.Env}).Program
		if wrapped != "" && matchesFile(sys.Abs(wrapped), glob) {
			m.note("program", wrapped)
			return true
		}
	}
	return false
}

// matchesFile tries a file's name or, for a pattern with a slash, its path and the folders above it.
func matchesFile(file, glob string) bool {
	if file = path.Clean(file); !strings.Contains(glob, "/") {
		file = path.Base(file)
	}
	for ; file != "." && file != "/"; file = path.Dir(file) {
		if matchesGlob(file, words{path.Clean(glob)}) {
			return true
		}
	}
	return false
}

// launchPlaceholder fills those that describe the launch.
func (m *match) launchPlaceholder(name string) (string, bool) {
	switch {
	case name == "rank_count":
		return strconv.Itoa(m.rankCount()), true
	case name == "host_count":
		return strconv.Itoa(len(m.Hosts)), true
	case name == "queue":
		return m.queue(), true
	case name == "program" && len(m.Commands) > 0:
		return m.Commands[0].Argv[0], true
	case name == "user" && m.caller().user != nil:
		return m.caller().user[len(m.caller().user)-1], true
	}
	return "", false
}

// inCounts reports whether a number meets one of counts, if there are any.
func inCounts(number int, counts values) bool {
	return words(spelt(counts)).anyOr(func(text string) bool {
		holds, _ := meetsCount(number, text)
		return holds
	})
}

// meetsCount reads a number, or comparisons apart by commas as in ">=2, <8".
func meetsCount(number int, text string) (holds, valid bool) {
	holds = true
	for comparison := range strings.SplitSeq(strings.ReplaceAll(text, " ", ""), ",") {
		digits := strings.TrimLeft(comparison, "<>=!")
		limit, err := strconv.Atoi(digits)
		met, known := map[string]bool{
			"": number == limit, "=": number == limit, "!=": number != limit,
			"<": number < limit, "<=": number <= limit, ">": number > limit, ">=": number >= limit,
		}[strings.TrimSuffix(comparison, digits)]
		if err != nil || limit < 0 || !known {
			return false, false
		}
		holds = holds && met
	}
	return holds, true
}
