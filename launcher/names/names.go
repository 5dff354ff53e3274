// Package names keeps a job's published names where jobs that were started separately can find them: in a
// folder of the user's, or on Hydra's name server.
package names

import (
	"fmt"
	"os"
	"path/filepath"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/pmi"
)

// Open returns the registry of the job that has this world, which may be nil, and what to call at its end.
func Open(scope job.NameScope, world string, sys machine.System) (_ pmi.Registry, withdraw func()) {
	// As a rule the home is the one folder that all hosts share.
	path := filepath.Join(sys.Env.Get("HOME"), ".mpishim-names")
	switch {
	case scope.Server != "":
		return Server(scope.Server), func() {}
	case scope.Private:
		return nil, func() {}
	case scope.Folder != "":
		path = sys.Abs(scope.Folder)
	case !filepath.IsAbs(path):
		path = fmt.Sprint("/tmp/mpishim-names.", os.Geteuid())
	}
	folder := InFolder(path, world, sys.Hostname)
	return folder, folder.Close
}
