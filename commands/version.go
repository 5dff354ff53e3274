package commands

import (
	"fmt"
	"runtime/debug"
)

// release is the version of a build that no tag names. packaging/version reads it from here.
const release = "0.3.0"

// stamp is the version that packaging/build gives the linker.
var stamp string

func version() string {
	if stamp != "" {
		return stamp
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				return fmt.Sprintf("%s (%.12s)", release, setting.Value)
			}
		}
	}
	return release
}
