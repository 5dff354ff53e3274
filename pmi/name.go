package pmi

import (
	"fmt"
	"strings"
)

const worldPrefix = "mpishim-"

// jobNumbers bounds the N of a name FAMILY@N: Open MPI 5 loses its way between hosts from 32768 on.
const jobNumbers = 1<<15 - 1

// WorldName returns the name of a job's world number id. The seed is random for each job.
//
// Open MPI 5 names its shared-memory files by 16 bits of the family's hash and by N, so N starts at a
// random place too, which keeps two jobs on one host apart. When N runs out, the family changes.
func WorldName(seed uint64, id int) string {
	number := seed>>48%(jobNumbers/2) + uint64(id)
	return fmt.Sprintf("%s%012x@%d", worldPrefix, (seed+number/jobNumbers)&(1<<48-1), number%jobNumbers+1)
}

// JobOf returns the family of a world's name, or "" for a name that is not one of ours.
func JobOf(world string) string {
	family, _, _ := strings.Cut(world, "@")
	if !strings.HasPrefix(family, worldPrefix) || strings.Contains(family, "/") {
		return ""
	}
	return family
}
