package scheduler

import (
	"fmt"
	"strings"
	"unicode"

	"mpishim/internal/machine"
	"mpishim/job"
)

// A HostFile is a scheduler's file whose every line begins with a host.
type HostFile struct {
	// Variable is the one that names the file, for messages.
	Variable, Path string
}

// FileOf returns the file that a variable names.
func FileOf(sys machine.System, variable string) HostFile {
	return HostFile{Variable: variable, Path: sys.Env.Get(variable)}
}

// Hosts reads a file that has nothing but one host on each line.
func (f HostFile) Hosts(sys machine.System) (hosts []string, err error) {
	err = f.Read(sys, "one host name", func(host string, rest []string) bool {
		hosts = append(hosts, host)
		return len(rest) == 0
	})
	return hosts, err
}

// Read hands each line's host and further words to take, which says whether they have the form that shape
// describes. The first colon begins a word.
func (f HostFile) Read(sys machine.System, shape string, take func(host string, rest []string) bool) error {
	if f.Path == "" {
		return NotSet(f.Variable)
	}
	text, err := sys.ReadText(f.Path)
	if err != nil {
		return fmt.Errorf("cannot read %s, %s: %w", f.Variable, f.Path, err)
	}
	number, empty := 0, true
	for line := range strings.Lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(strings.Replace(line, ":", " :", 1))
		if len(words) > 0 && (!IsHostName(words[0]) || !take(words[0], words[1:])) {
			return fmt.Errorf("line %d of %s, %s, is not %s: %.80q", number, f.Variable, f.Path, shape, strings.TrimSpace(line))
		}
		empty = empty && len(words) == 0
	}
	if empty {
		return fmt.Errorf("%s, %s, names no host", f.Variable, f.Path)
	}
	return nil
}

// ByHost adds up the shares of each host at its first mention. source names them in a fault.
func ByHost(source string, shares []job.Share) ([]job.Share, error) {
	slots := job.SlotsByHost(shares)
	var merged []job.Share
	for _, host := range (job.Allocation{Shares: shares}).Hosts() {
		if slots[host] > 0 {
			merged = append(merged, job.Share{Host: host, Slots: slots[host]})
		}
	}
	if merged == nil {
		return nil, fmt.Errorf("%s gives no slots", source)
	}
	return merged, nil
}

// IsHostName reports whether a word can name a host, and cannot be taken for an option.
func IsHostName(word string) bool {
	return word != "" && word[0] != '-' && !strings.ContainsFunc(word, func(char rune) bool {
		return char > unicode.MaxASCII || !unicode.IsLetter(char) && !unicode.IsDigit(char) && !strings.ContainsRune("-._", char)
	})
}
