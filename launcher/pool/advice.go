package pool

import "strings"

// adviceFor recognises what a shell or scheduler says when it cannot run our binary.
func adviceFor(said, self string) string {
	said = strings.ToLower(said)
	switch {
	case strings.Contains(said, "another version of mpishim"):
		return otherVersion(self)
	case strings.Contains(said, "too many open files"):
		return "raise the hard limit, ulimit -Hn, or narrow the tree with --shim-fanout"
	case !strings.Contains(said, strings.ToLower(self)):
		return ""
	case strings.Contains(said, "format"), strings.Contains(said, "cannot execute binary"):
		return "that host has another architecture; put a build for it beside this one, named by uname -m, as in " + self + ".aarch64"
	case strings.Contains(said, "no such file"), strings.Contains(said, "not found"):
		return "install mpishim as " + self + " on every host, or in a folder that they share"
	}
	return ""
}

func otherVersion(self string) string {
	return self + " is another version there; install the same mpishim on every host"
}
