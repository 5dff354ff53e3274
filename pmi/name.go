package pmi

import "fmt"

// jobNumbers bounds the N of a name FAMILY@N: Open MPI 5 loses its way between hosts from 32768 on.
const jobNumbers = 1<<15 - 1

// WorldName returns the name of a job's world number id. The seed is random for each job.
//
// Open MPI 5 names its shared-memory files by 16 bits of the family's hash and by N, so N starts at a
// random place too, which keeps two jobs on one host apart. When N runs out, the family changes.
func WorldName(seed uint64, id int) string {
	number := seed>>48%(jobNumbers/2) + uint64(id)
	return fmt.Sprintf("mpishim-%012x@%d", (seed+number/jobNumbers)&(1<<48-1), number%jobNumbers+1)
}
