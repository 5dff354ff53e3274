package mpi

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"slices"

	"mpishim/internal/machine"
	"mpishim/job"
)

// A family says how one kind of installation names its files, the likeliest first.
type family struct {
	libraries, launchers []string
}

var (
	openMPIFamily = family{
		libraries: []string{"libmpi.so.40", "libmpi.so.20", "libmpi.so"},
		launchers: []string{"mpirun.openmpi", "mpirun", "orterun", "mpiexec"},
	}
	hydraFamily = family{
		libraries: []string{"libmpich.so.12", "libmpi.so.12", "libmpi.so.0", "libmpi.so", "libmpi.so.40"},
		launchers: []string{"mpirun.mpich", "mpirun", "mpiexec.hydra", "mpiexec"},
	}
)

func familyOf(name job.FlavorName) family {
	if name == job.FlavorOpenMPI {
		return openMPIFamily
	}
	return hydraFamily
}

// Loaded returns the MPI of the loaded module, and its mpirun: the first on PATH that is not ours.
// self is our executable. It is on the path of every launch, so it reads no more than a dialect
// depends on: only Open MPI gets a version, and MVAPICH passes for MPICH. Module tells the rest.
func Loaded(sys machine.System, self string) (f job.Flavor, mpirun string) {
	for _, folder := range splitAt(sys.Env.Get("PATH"), ":") {
		if mpirun = sys.Abs(folder) + "/mpirun"; isOtherLauncher(sys, mpirun, self) {
			return flavorOfLauncher(sys, mpirun), mpirun
		}
	}
	// Cray's module has no mpirun.
	if prefix := sys.Env.Get("CRAY_MPICH_DIR"); prefix != "" {
		return job.Flavor{
			Name: job.FlavorCray, Version: leadingVersion(sys.Env.Get("CRAY_MPICH_VERSION")),
			Library: libraryUnder(sys, prefix, family{libraries: []string{"libmpi.so", "libmpich.so"}}),
		}, ""
	}
	return job.Flavor{Name: job.FlavorUnknown}, ""
}

// Module tells what a program would load if it used the loaded module's MPI.
func Module(sys machine.System, self string) job.Linkage {
	loaded, _ := Loaded(sys, self)
	if loaded.Library != "" {
		if linkage := Inspect(sys, loaded.Library); linkage.Flavor.Name != job.FlavorUnknown {
			linkage.Flavor.Linked, linkage.Machine, linkage.Missing = false, "", nil
			return linkage
		}
	}
	return job.Linkage{Flavor: loaded}
}

func flavorOfLauncher(sys machine.System, mpirun string) job.Flavor {
	target := followLinks(sys, mpirun)
	bin := folderOf(target)
	f := job.Flavor{Name: launcherName(sys, target)}
	prefix := tidy(sys, bin+"/..")
	if f.Name == job.FlavorUnknown && slices.Contains([]string{"/", "/usr"}, prefix) {
		return f // A system's libraries say nothing about a stranger's mpirun.
	}
	f.Library = libraryUnder(sys, prefix, familyOf(f.Name))
	if f.Library == "" || f.Name != job.FlavorOpenMPI && f.Name != job.FlavorUnknown {
		return f
	}
	if o := openObject(sys, f.Library, new([]byte)); o != nil {
		defer o.close()
		id := identify(sys, o)
		f.Name, f.Version = id.name, id.version
	}
	return f
}

// launcherName tells an installation by its launcher's real name and by the programs beside it.
func launcherName(sys machine.System, target string) job.FlavorName {
	bin := folderOf(target)
	switch name := path.Base(target); {
	case name == "orterun":
		return job.FlavorOpenMPI
	case exists(sys, bin+"/hydra_bstrap_proxy") || exists(sys, bin+"/mpitune"):
		return job.FlavorIntel
	case name == "mpiexec.hydra":
		return job.FlavorMPICH
	case name == "prte" || exists(sys, bin+"/ompi_info"):
		return job.FlavorOpenMPI
	}
	return job.FlavorUnknown
}

func libraryUnder(sys machine.System, prefix string, f family) string {
	folders := []string{"lib/release", "lib", "lib64"}
	if prefix == "/usr" || prefix == "/" {
		folders = []string{"lib/" + hostTriplet(), "lib64", "lib"}
	}
	for _, name := range f.libraries {
		for _, folder := range folders {
			if library := path.Join(prefix, folder, name); exists(sys, library) {
				return library
			}
		}
	}
	return ""
}

func hostTriplet() string {
	switch runtime.GOARCH {
	case "amd64":
		return "x86_64-linux-gnu"
	case "arm64":
		return "aarch64-linux-gnu"
	case "ppc64le":
		return "powerpc64le-linux-gnu"
	}
	return runtime.GOARCH + "-linux-gnu"
}

// isOtherLauncher reports whether name is a program, and neither a link to mpishim, nor a copy of
// any release of it, nor a script that calls it.
func isOtherLauncher(sys machine.System, name, self string) bool {
	const ourName, smallestBuild, scriptHead = "mpishim", 1 << 20, 4096
	info, err := sys.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	if ours, err := sys.Stat(self); err == nil && os.SameFile(info, ours) {
		return false
	}
	if info.Size() > smallestBuild {
		o := openObject(sys, name, new([]byte))
		if o == nil {
			return true
		}
		defer o.close()
		return !bytes.Contains(o.read(o.section(goBuildInfo)), []byte("path\t"+ourName))
	}
	file, err := sys.FS.Open(sys.FSName(name))
	if err != nil {
		return true
	}
	defer func() { _ = file.Close() }()
	magic := make([]byte, 2)
	if _, err := io.ReadFull(file, magic); err != nil || string(magic) != "#!" {
		return true
	}
	head, _ := io.ReadAll(io.LimitReader(file, scriptHead))
	callsUs := func(line []byte) bool {
		return slices.ContainsFunc(bytes.Fields(line), func(word []byte) bool {
			return path.Base(string(bytes.Trim(word, `"'`))) == ourName
		}) && !bytes.HasPrefix(line, []byte("#"))
	}
	return !slices.ContainsFunc(bytes.Split(head, []byte("\n")), callsUs)
}

// Launcher returns the mpirun that belongs to a library: the one installed with it, or else the
// first of its kind on PATH. self is our executable.
func Launcher(sys machine.System, f job.Flavor, self string) (string, error) {
	var installed []string
	if f.Library != "" {
		// The library lies in PREFIX/lib, or one folder deeper.
		libraries := folderOf(followLinks(sys, f.Library))
		installed = []string{tidy(sys, libraries+"/../bin"), tidy(sys, libraries+"/../../bin")}
	}
	launchers := familyOf(f.Name).launchers
	if f.Name == job.FlavorUnknown {
		launchers = []string{"mpirun", "mpiexec"}
	}
	var otherRelease string
	for i, folder := range slices.Concat(installed, splitAt(sys.Env.Get("PATH"), ":")) {
		for _, name := range launchers {
			candidate := sys.Abs(folder) + "/" + name
			if !isOtherLauncher(sys, candidate, self) {
				continue
			}
			switch launcher := flavorOfLauncher(sys, candidate); {
			case !sameKind(launcher.Name, f.Name):
			case i < len(installed) || sameMajor(launcher, f):
				return candidate, nil
			case f.Library == "":
				// The version is only the user's word, so this one will do if none fits better.
				otherRelease = cmp.Or(otherRelease, candidate)
			}
		}
	}
	if otherRelease != "" {
		return otherRelease, nil
	}
	return "", fmt.Errorf("vendor mode needs the mpirun of %s, but there is none beside its library or on PATH; "+
		"load the library's module, or choose another mode with --shim-mode", f)
}

// sameKind takes on trust what it cannot identify.
func sameKind(launcher, library job.FlavorName) bool {
	return launcher == library || launcher == job.FlavorUnknown || library == job.FlavorUnknown ||
		launcher == job.FlavorMPICH && library == job.FlavorMVAPICH
}

// sameMajor matters for Open MPI, whose launchers do not start the libraries of other major versions.
func sameMajor(launcher, library job.Flavor) bool {
	return library.Name != job.FlavorOpenMPI || launcher.Version == "" || library.Version == "" ||
		launcher.Version[0] == library.Version[0]
}
