package link

import (
	"fmt"
	"runtime/debug"
	"strings"
)

// messageShape is the wire.Shape of all messages. A test keeps it true, which spares every agent the work.
const messageShape = "f9a8b678eb4891c6"

// A Build names what both ends of a link must share: a digest of the messages' types and, after a
// hyphen, the source's revision if the binary knows it. It is the same on every architecture.
type Build string

// ThisBuild names the running binary.
func ThisBuild() Build {
	build := messageShape
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				build += fmt.Sprintf("-%.12s", setting.Value)
			}
		}
	}
	return Build(build)
}

// Fits reports whether two builds can work together.
func (b Build) Fits(other Build) bool {
	types, revision, _ := strings.Cut(string(b), "-")
	otherTypes, otherRevision, _ := strings.Cut(string(other), "-")
	return types == otherTypes && (revision == otherRevision || revision == "" || otherRevision == "")
}
