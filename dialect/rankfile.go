package dialect

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

// readRankFile reads lines of "rank R=HOST slot=CORES", in any order. The lines end before the first
// rank that is missing, which is an error unless the job is smaller than that.
func (p *parser) readRankFile(name string) ([]job.RankLine, error) {
	text, err := p.sys.ReadText(name)
	if err != nil {
		return nil, job.Usagef("cannot read the rank file %s: %w", name, err)
	}
	byRank, cores := map[int]job.RankLine{}, coreReader{known: map[string][]job.CoreRange{}}
	err = eachLine(name, text, func(line string, number int) error {
		rank, placed, err := parseRankLine(strings.ToLower(line), &cores)
		if earlier, repeated := byRank[rank]; repeated && err == nil {
			return fmt.Errorf("rank %d already has a line, at %s", rank, earlier.Where)
		}
		placed.Where = name + ":" + strconv.Itoa(number)
		byRank[rank] = placed
		return err
	})
	if err != nil {
		return nil, err
	}
	wanted := 0
	for _, program := range p.request.Programs {
		if wanted += program.Count; program.Count == 0 {
			wanted = max(wanted+1, len(byRank))
		}
	}
	var lines []job.RankLine
	for rank := range wanted {
		placed, found := byRank[rank]
		if !found {
			return nil, job.Usagef("the rank file %s has no line for rank %d", name, rank)
		}
		lines = append(lines, placed)
	}
	return lines, nil
}

func parseRankLine(line string, reader *coreReader) (rank int, placed job.RankLine, err error) {
	malformed := errors.New(`write the line like "rank 0=host slot=0-3" or "rank 0=host slot=1:0-3"`)
	words := lineWords(line)
	if len(words) < 2 || len(words) > 3 || words[0] != "rank" {
		return 0, placed, malformed
	}
	number, host, _ := strings.Cut(words[1], "=")
	if rank, err = parseCount(number, 0); err != nil {
		return 0, placed, malformed
	}
	entry, err := parseHostItem(host)
	if err != nil || entry.Counted || checkName(entry.Name, "host") != nil {
		return 0, placed, malformed
	}
	if placed.Host = entry.Name; len(words) == 2 {
		return rank, placed, nil
	}
	key, cores, _ := strings.Cut(words[2], "=")
	if key != "slot" && key != "slots" {
		return 0, placed, malformed
	}
	placed.Cores, err = reader.read(cores)
	return rank, placed, err
}

// A coreReader reads each different text of one file once, since its lines mostly repeat a few.
type coreReader struct {
	known   map[string][]job.CoreRange
	numbers int
}

// read takes "0,3", "1:0-1", "1:*" and "0:0-1;1:2", where a number before ":" is a package.
func (c *coreReader) read(text string) ([]job.CoreRange, error) {
	if ranges, seen := c.known[text]; seen {
		return ranges, nil
	}
	var ranges []job.CoreRange
	for group := range strings.SplitSeq(text, ";") {
		var packages intset.Set
		for item := range strings.SplitSeq(group, ",") {
			var err error
			if before, after, found := strings.Cut(item, ":"); found {
				if packages, err = parseCPUs(strings.TrimPrefix(before, "s")); err != nil {
					return nil, err
				}
				item = strings.TrimPrefix(after, "c")
			}
			picked := job.CoreRange{Packages: packages}
			if item != "*" {
				if picked.Cores, err = parseCPUs(item); err != nil {
					return nil, err
				}
			}
			if c.numbers += len(packages) + len(picked.Cores); c.numbers > job.MaxRanks {
				return nil, fmt.Errorf("the file's different slot lists have more than the limit of %d numbers", job.MaxRanks)
			}
			ranges = append(ranges, picked)
		}
	}
	c.known[text] = ranges
	return ranges, nil
}

func parseCPUs(text string) (intset.Set, error) { return parseNumbers(text, job.MaxCPUs) }

// parseNumbers reads a list such as "0-3,8" that must not be empty.
func parseNumbers(text string, most int) (intset.Set, error) {
	numbers, err := intset.ParseUpTo(text, most)
	if err == nil && len(numbers) == 0 {
		err = errors.New("a number or a range such as 0-3 is missing")
	}
	return numbers, err
}
