// Package machine gives a stage its view of the host: variables, files and commands, which a test can replace.
package machine

import (
	"io/fs"
	"path"
	"strings"

	"mpishim/job"
)

// System is all that a stage may know of the machine that it runs on.
type System struct {
	Env      job.Env
	Dir      string // absolute working directory
	Hostname string
	// FS is the machine's file system, rooted at "/". Its files offer io.ReaderAt.
	FS fs.FS
	// Texts, unless nil, keeps what ReadText has read from pipes, which can be read only once.
	Texts map[string]string
	// Run runs a command to its end and returns its standard output. The error holds its standard error.
	Run func(job.Command) ([]byte, error)
}

// Abs resolves name against the working directory.
func (s System) Abs(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(s.Dir, "/") + "/" + name
}

// FSName spells an absolute or relative path the way FS wants it. It keeps "..", which only the
// kernel can resolve when links are involved.
func (s System) FSName(name string) string {
	var parts []string
	for part := range strings.SplitSeq(s.Abs(name), "/") {
		if part != "" && part != "." {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return "."
	}
	return strings.Join(parts, "/")
}

// Stat describes the file at an absolute or relative path.
func (s System) Stat(name string) (fs.FileInfo, error) { return fs.Stat(s.FS, s.FSName(name)) }

// LookPath finds a program as a shell would, by the PATH in Env, and returns its absolute path.
// The error is fs.ErrNotExist, or fs.ErrPermission when only a file that cannot be run was found.
func (s System) LookPath(name string) (string, error) {
	search, set := s.Env.Lookup("PATH")
	if !set {
		search = "/usr/local/bin:/usr/bin:/bin"
	}
	return s.LookIn(name, strings.Split(search, ":"))
}

// LookIn is LookPath over the given folders.
func (s System) LookIn(name string, folders []string) (string, error) {
	if strings.Contains(name, "/") {
		folders = []string{""}
	}
	failure := fs.ErrNotExist
	for _, folder := range folders {
		candidate := name
		if folder != "" {
			candidate = folder + "/" + name
		}
		info, err := s.Stat(candidate)
		switch {
		case err != nil || name == "":
		case info.Mode().IsRegular() && info.Mode()&0o111 != 0:
			return s.Abs(candidate), nil
		case !info.IsDir() || strings.Contains(name, "/"):
			failure = fs.ErrPermission
		}
	}
	return "", failure
}
