package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"mpishim/job"
	"mpishim/mpi"
)

// preload writes a world's files into the job's scratch folder, and returns that if the world has a use for it.
func (j *hostJob) preload(world *job.World) (folder string, err error) {
	if len(world.Files) == 0 && !slices.ContainsFunc(world.Programs, func(program job.Program) bool { return program.InScratch }) {
		return "", nil
	}
	if folder = j.wireup.Folder(); folder == "" {
		return "", errors.New("cannot make a scratch folder; set TMPDIR to one that you may write to")
	}
	// A fork in another job would hold a program open for writing, and keep it from starting.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for _, file := range world.Files {
		name := filepath.Join(folder, file.Name)
		if err = os.MkdirAll(filepath.Dir(name), 0o700); err == nil {
			_ = os.Remove(name) // An earlier world may be running its copy.
			err = os.WriteFile(name, file.Data, file.Mode)
		}
		if err != nil {
			return "", fmt.Errorf("cannot preload %s: %w", file.Name, err)
		}
	}
	return folder, nil
}

// inScratch returns a program as it runs once preload has returned the folder.
func inScratch(program job.Program, folder string) job.Program {
	if folder == "" {
		return program
	}
	program.Env = program.Env.With(mpi.FolderVariable + "=" + folder)
	name := program.Argv[0]
	switch {
	case program.Preloaded:
		name = "./" + filepath.Base(name)
	case strings.Contains(name, "/") && !filepath.IsAbs(name):
		name = filepath.Join(program.Dir, name)
	}
	if program.InScratch {
		program.Dir, program.Argv = folder, append([]string{name}, program.Argv[1:]...)
	}
	return program
}
