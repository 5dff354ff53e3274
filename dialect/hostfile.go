package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"mpishim/internal/comments"
	"mpishim/internal/hostlist"
	"mpishim/job"
)

// readHostFile reads a host file in any vendor's grammar.
func (p *parser) readHostFile(name string, kind job.HostListKind) (job.HostList, error) {
	list := job.HostList{Source: name, Kind: kind}
	text, err := p.sys.ReadText(name)
	if err != nil {
		return list, job.Usagef("cannot read the host file %s: %w", name, err)
	}
	size, err := countEntries(name, text)
	if err != nil {
		return list, err
	}
	list.Entries = slices.Grow(list.Entries, size)
	counted, excluded := map[string]bool{}, map[string]bool{}
	err = eachLine(name, text, func(line string, _ int) error {
		line, excludes := strings.CutPrefix(line, "^")
		entries, err := p.parseHostLine(line)
		for _, entry := range entries {
			if excludes {
				excluded[entry.Name] = true
				continue
			}
			if len(list.Entries) > 0 {
				if err := checkAlike(list.Entries[0].Name, entry.Name); err != nil {
					return err
				}
			}
			if entry.Firm && p.dialect.IsOpenMPI() {
				if counted[entry.Name] {
					return fmt.Errorf("%s has a second slot count; give it one", entry.Name)
				}
				counted[entry.Name] = true
			}
			list.Entries = append(list.Entries, entry)
		}
		return err
	})
	list.Entries = slices.DeleteFunc(list.Entries, func(entry job.HostEntry) bool { return excluded[entry.Name] })
	if err == nil && len(list.Entries) == 0 && kind != job.HostsDefault && p.dialect != job.DialectHydra {
		err = job.Usagef("the host file %s names no host", name)
	}
	return list, err
}

// countEntries refuses a file that is too long before any of its ranges takes memory.
func countEntries(name, text string) (int, error) {
	total := 0
	err := eachLine(name, text, func(line string, _ int) error {
		count := 1
		if strings.ContainsAny(line, "[,") {
			count, _ = hostlist.Count(lineWords(line)[0]) // the reader reports a bad line
		}
		if total += count; total > job.MaxRanks {
			return fmt.Errorf("the file has more than the limit of %d entries", job.MaxRanks)
		}
		return nil
	})
	return total, err
}

// eachLine hands over the lines that are not blank, without comments, and places any error.
func eachLine(file, text string, use func(line string, number int) error) error {
	number := 0
	for line := range strings.Lines(comments.WithoutBlocks(text)) {
		number++
		line, _, _ = strings.Cut(line, "#")
		line, _, _ = strings.Cut(line, "//")
		if line = strings.TrimFunc(line, isBlank); line == "" {
			continue
		}
		if err := use(line, number); err != nil {
			return job.Usagef("%s:%d: %w", file, number, err)
		}
	}
	return nil
}

// isBlank also covers what editors leave unseen: byte order marks, zero-width spaces and DOS's end of file.
func isBlank(char rune) bool {
	return unicode.IsSpace(char) || char == '\ufeff' || char == '\u200b' || char == '\x1a'
}

// lineWords cuts a line at blanks, but not at those round "=" or ":".
func lineWords(line string) []string {
	var words []string
	for fields := strings.FieldsFunc(line, isBlank); len(fields) > 0; {
		end := 1
		for end < len(fields) && joins(fields[end-1], fields[end]) {
			end++
		}
		words, fields = append(words, strings.Join(fields[:end], "")), fields[end:]
	}
	return words
}

func joins(left, right string) bool {
	return strings.ContainsAny(left[len(left)-1:], "=:,") || strings.ContainsAny(right[:1], "=:,")
}

// openMPIWords keeps the words that Open MPI reads on a host line. A rank file's line is one slot of its host.
func (p *parser) openMPIWords(words []string) []string {
	if len(words) > 1 && words[0] == "rank" {
		if _, host, found := strings.Cut(words[1], "="); found {
			return []string{host + ":1"}
		}
	}
	keys := slices.DeleteFunc(words[1:], func(word string) bool { return !strings.Contains(word, "=") })
	if 1+len(keys) < len(words) {
		p.warn(`a host file has words that Open MPI ignores, and so do we; write one host on a line, as "host" or "host slots=4"`)
	}
	return words[:1+len(keys)]
}

func (p *parser) parseHostLine(line string) ([]job.HostEntry, error) {
	words := lineWords(line)
	if len(words) == 0 {
		return nil, errors.New("the line names no host")
	}
	if p.dialect.IsOpenMPI() {
		words = p.openMPIWords(words)
	}
	entries, err := parseHostList(words[0])
	if err != nil {
		return nil, err
	}
	var keys job.HostEntry
	for _, word := range words[1:] {
		if err := setHostKey(&keys, word); err != nil {
			return nil, err
		}
	}
	for i := range entries {
		entry := &entries[i]
		entry.User, entry.MaxSlots, entry.Binding = cmp.Or(keys.User, entry.User), keys.MaxSlots, keys.Binding
		if entry.Port = keys.Port; keys.Counted {
			entry.Slots, entry.Counted, entry.Firm = keys.Slots, true, true
		}
		switch {
		case entry.MaxSlots > 0 && !entry.Counted:
			entry.Slots, entry.Counted, entry.Firm = entry.MaxSlots, true, true
		case entry.MaxSlots > 0 && entry.Slots > entry.MaxSlots:
			return nil, fmt.Errorf("max_slots=%d is less than slots=%d", entry.MaxSlots, entry.Slots)
		}
	}
	return entries, nil
}

func setHostKey(entry *job.HostEntry, word string) error {
	key, value, found := strings.Cut(word, "=")
	if !found {
		return fmt.Errorf(`%q has no meaning here; write one host on a line, as "host", "host:4" or "host slots=4"`, shortened(word))
	}
	name := strings.ReplaceAll(strings.ToLower(key), "-", "_")
	for _, row := range hostKeys() {
		if row.has(name) {
			return row.set(entry, value)
		}
	}
	return fmt.Errorf("unknown key %q; a host takes slots=, max_slots=, user=, port= and binding=", shortened(key))
}

func parseSlots(text string) (int, error) {
	if text == "*" || strings.EqualFold(text, "auto") {
		return job.Cores, nil
	}
	return parseCount(text, 0)
}

// parseHostList reads "a,user@b:4,n[1-3]:2".
func parseHostList(text string) ([]job.HostEntry, error) {
	count, err := hostlist.Count(text)
	if err != nil {
		return nil, err
	}
	entries := make([]job.HostEntry, 0, count)
	for _, item := range hostlist.Split(text) {
		entry, err := parseHostItem(item)
		if err != nil {
			return nil, err
		}
		names := []string{entry.Name}
		if strings.ContainsAny(entry.Name, "[]") {
			if names, err = hostlist.Expand(entry.Name); err != nil {
				return nil, err
			}
		}
		for _, entry.Name = range names {
			if err := checkName(entry.Name, "host"); err != nil {
				return nil, err
			}
			entries = append(entries, entry)
			if err := checkAlike(entries[0].Name, entry.Name); err != nil {
				return nil, err
			}
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("the list names no host")
	}
	return entries, nil
}

func parseHostItem(item string) (entry job.HostEntry, err error) {
	if user, host, found := strings.Cut(item, "@"); found {
		if entry.User, item = user, host; checkName(user, "user") != nil {
			return entry, checkName(user, "user")
		}
	}
	entry.Name = strings.ToLower(item)
	if strings.Count(item, ":") > 1 {
		if _, err := netip.ParseAddr(item); err == nil {
			return entry, nil
		}
	}
	if strings.HasPrefix(entry.Name, "+e") {
		return entry, lacking(item, "We do not pick empty hosts; name them, or write +n0, +n1 and so on")
	}
	var count string
	entry.Name, count, _ = strings.Cut(entry.Name, ":")
	if entry.Counted = count != ""; entry.Counted {
		count, _, _ = strings.Cut(count, ":") // Hydra passes over the adapter in MVAPICH's "host:4:mlx5_0".
		entry.Slots, err = parseSlots(count)
	}
	return entry, err
}

// checkAlike refuses a count among names, as in "node1,4". A list of nothing but numbers may be a Cray's
// nodes, so placement judges that.
func checkAlike(first, name string) error {
	switch {
	case hostlist.LooksLikeCount(first) == hostlist.LooksLikeCount(name):
		return nil
	case hostlist.LooksLikeCount(first):
		return hostlist.CountAsHost(first)
	}
	return hostlist.CountAsHost(name)
}

// checkName keeps out what ssh would take for an option, and the debris of a wrong file.
func checkName(name, kind string) error {
	odd := func(char rune) bool {
		return char > unicode.MaxASCII || !unicode.IsLetter(char) && !unicode.IsDigit(char) && !strings.ContainsRune("._-:%", char)
	}
	if name == "" || name[0] == '-' || len(name) > hostlist.MaxHostName || strings.ContainsFunc(strings.TrimPrefix(name, "+"), odd) {
		return fmt.Errorf("%q is not a %s name", shortened(name), kind)
	}
	return nil
}

// shortened shortens text from a file that may hold anything.
func shortened(text string) string {
	const most = 60
	if len(text) > most {
		return text[:most] + "..."
	}
	return text
}
