package job

import (
	"strconv"
	"strings"
)

// The placeholders in the values of Program.PerRank. Each host fills them, so that a world stays folded.
const (
	RankPlaceholder      = "{rank}"
	LocalRankPlaceholder = "{local_rank}"
	HostPlaceholder      = "{host}"
)

// IsPerRank reports whether a value holds one of the placeholders.
func IsPerRank(value string) bool {
	return strings.Contains(value, RankPlaceholder) || strings.Contains(value, LocalRankPlaceholder) || strings.Contains(value, HostPlaceholder)
}

// ForRank returns the named variables with one rank's place filled in.
func (e Env) ForRank(names Names, rank, localRank int, host string) Env {
	if len(names) == 0 {
		return nil
	}
	filled := e.Only(names)
	place := strings.NewReplacer(RankPlaceholder, strconv.Itoa(rank), LocalRankPlaceholder, strconv.Itoa(localRank), HostPlaceholder, host)
	for i, entry := range filled {
		filled[i] = place.Replace(entry)
	}
	return filled
}
