package rank

import (
	"strconv"

	"mpishim/job"
)

// A Place is where a rank stands in its world and on its host. A size that is not known is 0.
type Place struct{ Rank, Size, LocalRank, LocalSize int }

// PlaceNames are the variables for the fields of a Place, in their order.
type PlaceNames [4]string

// OwnNames are those that every rank gets.
func OwnNames() PlaceNames {
	return PlaceNames{"MPISHIM_RANK", "MPISHIM_SIZE", "MPISHIM_LOCAL_RANK", "MPISHIM_LOCAL_SIZE"}
}

// Env spells what is known of the place, as far as there are names for it.
func (p Place) Env(names PlaceNames) (env job.Env) {
	known := [...]bool{true, p.Size > 0, p.LocalSize > 0, p.LocalSize > 0}
	for field, value := range [...]int{p.Rank, p.Size, p.LocalRank, p.LocalSize} {
		if names[field] != "" && known[field] {
			env = append(env, names[field]+"="+strconv.Itoa(value))
		}
	}
	return env
}
