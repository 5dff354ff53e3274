package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/survey"
)

// maxPreload bounds the files of --preload-binary and --preload-files together. They travel in one message.
const maxPreload = 1 << 30

// addFiles reads the files that are to be copied to the hosts.
func (d *Draft) addFiles(world *job.World, sys machine.System, names []string) error {
	sources, total := map[string]string{}, int64(0)
	for _, name := range names {
		// As under Open MPI, a name keeps its folders but for those that lead out of the scratch folder.
		sources[path.Clean("/" + name)[1:]] = name
	}
	for _, program := range world.Programs {
		if !program.Preloaded {
			continue
		}
		found, problem := survey.Resolve(sys, program, d.inherited)
		if problem.Status != 0 {
			return job.Faultf(problem.Status, "%s", problem.Text)
		}
		sources[path.Base(program.Argv[0])] = found.Path
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		info, err := sys.Stat(sources[name])
		var data []byte
		switch {
		case err != nil:
		case !info.Mode().IsRegular():
			err = errors.New("it is not a plain file")
		case total+info.Size() > maxPreload:
			err = fmt.Errorf("the files together are larger than the limit of %d MiB; use --shim-mode vendor", maxPreload>>20)
		default:
			data, err = fs.ReadFile(sys.FS, sys.FSName(sources[name]))
		}
		if err != nil {
			return job.Usagef("cannot preload %s: %w", sources[name], err)
		}
		total += info.Size()
		world.Files = append(world.Files, job.File{Name: name, Mode: info.Mode().Perm(), Data: data})
	}
	return nil
}
