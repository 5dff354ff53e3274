package machine

import (
	"path"
	"slices"
	"strings"
)

// LookInstalled is LookPath for a program that settings come from. It passes over the empty and
// relative entries of PATH, since anybody may have written to the working directory.
func (s System) LookInstalled(name string) (string, error) {
	if search, set := s.Env.Lookup("PATH"); set {
		return s.LookIn(name, slices.DeleteFunc(strings.Split(search, ":"), func(folder string) bool { return !path.IsAbs(folder) }))
	}
	return s.LookPath(name)
}
