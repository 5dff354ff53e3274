package mpi

import (
	"io"
	"path"
	"slices"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
)

// A library of the MPICH family takes the socket in PMI_FD if that is set, never checks it, and never falls
// back on the port. Neither way suits every script, so its words decide.

// maxScript is how much of a script is read for those words.
const maxScript = 64 << 10

var (
	// closers start other programs with none but the standard descriptors.
	closers = job.Names{"python*", "pypy*", "ipython*", "java", "julia", "ruby"}
	// portless need the socket: they use it themselves, or move to where the port refuses or cannot be reached.
	portless = job.Names{"PMI_FD", "sudo", "su", "runuser", "setpriv", "unshare", "docker", "podman", "bwrap", "--net", "--network", "--unshare-*"}
)

// prefersPort reports whether a program that does not link its MPI is better served by PMI_PORT. guess is
// the library that it seems to use.
func prefersPort(sys machine.System, program job.ProbeProgram, guess job.Linkage) bool {
	words, binaries := readCommand(sys, program)
	mentions := func(names job.Names) bool {
		return slices.ContainsFunc(words, func(word string) bool { return names.Match(path.Base(word)) })
	}
	if !mentions(closers) && !slices.Contains(guess.Protocols, job.ProtocolPMI1) || mentions(portless) || TraitsOf(guess.Flavor).NoPort {
		return false
	}
	// The guess may be wrong, so look at all else that could be run.
	folders := splitAt(sys.Env.Get("LD_LIBRARY_PATH"), ":")
	for _, file := range binaries {
		if closers.Match(path.Base(file)) {
			folders = append(folders, folderOf(followLinks(sys, file))+"/../lib") // where conda puts mpi4py's MPI
		} else if needsSocket(sys, file) {
			return false
		}
	}
	return !slices.ContainsFunc(folders, func(folder string) bool { return exists(sys, folder+"/"+portlessLibrary) })
}

// needsSocket knows a program with a PMI client of its own or a scheduler's, and one with a library that cannot use the port.
func needsSocket(sys machine.System, file string) bool {
	o := openObject(sys, file, new([]byte))
	if o == nil {
		return false
	}
	defer o.close()
	if !o.needs("libmpi") {
		return o.needs("libpmi") || o.mentions("PMI_FD")
	}
	linkage := Inspect(sys, file)
	return TraitsOf(linkage.Flavor).NoPort || linkage.LoadsPMI2
}

// readCommand lists the words of a command and of the scripts that it leads to, and the other programs among them.
func readCommand(sys machine.System, program job.ProbeProgram) (words, binaries []string) {
	const separators = " \t\r\n;&|()[]{}<>'\"`,=$!#"
	words = append([]string{program.Path}, splitAt(strings.Join(program.Argv, " "), separators)...)
	typed, seen := min(len(words), maxWords), map[string]bool{}
	for i := 0; i < len(words) && len(seen) < 2*maxWords; i++ {
		// A script has too many words to try them all as files.
		word := words[i]
		if seen[word] || i >= typed && !strings.Contains(word, "/") && !closers.Match(word) && !slices.Contains([]string{".py", ".sh"}, path.Ext(word)) {
			continue
		}
		seen[word] = true
		file, err := sys.LookPath(word)
		if err != nil {
			file = sys.Abs(word)
		}
		if text, isText := readScript(sys, file); isText {
			words = append(words, splitAt(text, separators)...)
		} else if err == nil && !slices.Contains(binaries, file) {
			binaries = append(binaries, file)
		}
	}
	return words, binaries
}

func readScript(sys machine.System, name string) (text string, isText bool) {
	if info, err := sys.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return "", false // Files in /proc and /sys have no size, and to read one may wait.
	}
	file, err := sys.FS.Open(sys.FSName(name))
	if err != nil {
		return "", false
	}
	defer func() { _ = file.Close() }()
	const head = 16
	start, _ := io.ReadAll(io.LimitReader(file, head))
	if slices.Contains(start, 0) {
		return "", false
	}
	rest, _ := io.ReadAll(io.LimitReader(file, maxScript))
	return string(start) + string(rest), true
}
