package job

import (
	"errors"
	"fmt"
	"strings"

	"mpishim/internal/intset"
)

// A Tool is a command that goes before the program of some ranks of the first world.
type Tool struct {
	// In Argv, ToolRank stands for the rank's number.
	Argv  []string
	Ranks RankChoice
	// OnePerHost keeps it to the first of those ranks on each host.
	OnePerHost bool
}

// ToolRank is for a Tool's Argv.
const ToolRank = "%{rank}"

// ErrToolMode is for the parts of Intel's grammar that only its own launcher can heed.
var ErrToolMode = errors.New("the modes attach and node-wide, and the choice of a processor, are not supported")

// ParseTools reads "COMMAND:RANKS[=exclusive][;…]" as Intel's launcher does: the command ends at the last
// colon, and is split at blanks with no regard for quotes.
func ParseTools(text string) (tools []Tool, err error) {
	for entry := range strings.SplitSeq(text, ";") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		colon := strings.LastIndexByte(entry, ':')
		tool := Tool{Argv: strings.Fields(entry[:max(colon, 0)])}
		if len(tool.Argv) == 0 {
			return nil, fmt.Errorf("%q is not COMMAND:RANKS, as in \"valgrind -q:0,2-3\" or \"perf stat:all\"", entry)
		}
		ranks, mode, _ := strings.Cut(strings.ToLower(strings.Join(strings.Fields(entry[colon+1:]), "")), "=")
		if tool.OnePerHost = mode == "exclusive"; mode != "" && !tool.OnePerHost || strings.Contains(ranks, "@") {
			return nil, fmt.Errorf("%q: %w", entry, ErrToolMode)
		}
		if tool.Ranks.All = ranks == "all"; !tool.Ranks.All {
			if tool.Ranks.Ranks, err = intset.Parse(ranks); err != nil || ranks == "" {
				return nil, fmt.Errorf("%q must end with ranks, as in :0,2-3 or :all", entry)
			}
		}
		tools = append(tools, tool)
	}
	return tools, nil
}
