package mpi

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"mpishim/internal/machine"
	"mpishim/job"
)

const self = "/shim/mpishim"

// site has modules under /opt, and both of Debian's libraries in /usr.
func site(t *testing.T, env ...string) machine.System {
	t.Helper()
	own, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	system := "usr/lib/" + hostTriplet() + "/"
	return fakeSystem(t, map[string]any{
		"shim/mpishim": app(), "shim/mpirun": link("mpishim"), "copy/mpirun": string(own),
		"wrap/mpirun": "#!/bin/sh\nexec \"/shim/mpishim\" run \"$@\"\n",

		"usr/bin/mpirun": link("mpirun.openmpi"), "usr/bin/mpirun.openmpi": link("orterun"), "usr/bin/orterun": app(),
		"usr/bin/mpirun.mpich": link("mpiexec.hydra"), "usr/bin/mpiexec.hydra": app(),
		system + "libmpi.so.40": openMPI("4.1.4"), system + "libmpich.so.12": mpich("4.0.2"),

		"opt/ompi5/bin/mpirun": app(), "opt/ompi5/bin/ompi_info": app(), "opt/ompi5/lib/libmpi.so.40": openMPI("5.0.3"),
		"opt/mva/bin/mpirun": link("mpiexec.hydra"), "opt/mva/bin/mpiexec.hydra": app(),
		"opt/mva/lib/libmpi.so.0": image{constants: "MVAPICH Version: 4.1"},
		"opt/impi/bin/mpirun":     "#!/bin/sh\n# not mpishim\n", "opt/impi/bin/hydra_bstrap_proxy": app(),
		"opt/impi/lib/release/libmpi.so.12": image{constants: "Intel(R) MPI Library 2019 Update 7 for Linux* OS"},
		"opt/bare/lib/libmpi.so.40":         openMPI("3.1.6"),

		"bin/true": app(), "bin/python": app().with(func(im *image) { im.imports = []string{"dlopen"} }),
		"bin/env": app().with(func(im *image) { im.imports = []string{"execvp"} }), "bin/sh": link("env"),
		"work/job.sh": "#!/bin/sh\n", "work/app": app(libmpi), "mpich/" + libmpi: mpich("4.3.0"), "lib/" + libmpi: mpich("3.3"),
		"lib/libucp.so.0": ucx("1.7.0"),
	}, env...)
}

func TestTheLoadedModuleIsTheFirstMpirunThatIsNotOurs(t *testing.T) {
	for _, c := range []struct{ env, mpirun, quick, full string }{
		{"PATH=/shim:/copy:/wrap:/usr/bin", "/usr/bin/mpirun", "Open MPI 4.1.4", "Open MPI 4.1.4"},
		{"PATH=/opt/ompi5/bin:/usr/bin", "/opt/ompi5/bin/mpirun", "Open MPI 5.0.3", "Open MPI 5.0.3"},
		{"PATH=/opt/mva/bin", "/opt/mva/bin/mpirun", "MPICH", "MVAPICH 4.1"},
		{"PATH=/opt/impi/bin", "/opt/impi/bin/mpirun", "Intel MPI", "Intel MPI 2019.7"},
		{"PATH=/shim CRAY_MPICH_DIR=/opt/cray CRAY_MPICH_VERSION=8.1.25", "", "Cray MPICH 8.1.25", "Cray MPICH 8.1.25"},
		{"PATH=/shim:/bin", "", "an unknown MPI", "an unknown MPI"},
	} {
		sys := site(t, strings.Fields(c.env)...)
		quick, mpirun := Loaded(sys, self)
		if full := Module(sys, self).Flavor; mpirun != c.mpirun || quick.String() != c.quick || full.String() != c.full || full.Linked {
			t.Errorf("%s: got %q, %s, %s", c.env, mpirun, quick, full)
		}
	}
}

type countingFS struct {
	machine.RootFS
	opened *int
}

func (c countingFS) Open(name string) (fs.File, error) {
	*c.opened++
	return c.RootFS.Open(name)
}

func TestAProgramIsReadOnceUnlessItsArgumentsOrVariablesMatter(t *testing.T) {
	sys, opened := site(t, "PATH=/bin"), 0
	sys.FS = countingFS{sys.FS.(machine.RootFS), &opened}
	programs := []job.ProbeProgram{
		{Path: "/work/app", Argv: []string{"app", "1"}, Env: sys.Env},
		{Path: "/work/app", Argv: []string{"app"}, Env: sys.Env.With("LD_LIBRARY_PATH=/mpich")},
		{Path: "/bin/env", Argv: []string{"env", "./app"}, Env: sys.Env},
		{Path: "/bin/env", Argv: []string{"env", "true"}, Env: sys.Env},
	}
	Of(sys, programs, job.Flavor{}, self)
	once := opened
	programs = append(programs, job.ProbeProgram{Path: "/work/app", Argv: []string{"app", "2"}, Env: sys.Env}, programs[2])
	var got []string
	for _, linkage := range Of(sys, programs, job.Flavor{}, self) {
		got = append(got, linkage.Flavor.Version)
	}
	if want := "3.3,4.3.0,3.3,,3.3,3.3"; strings.Join(got, ",") != want || once == 0 || opened != 2*once {
		t.Errorf("got %q, want %s; %d files were opened for four programs, and %d for six", got, want, once, opened-once)
	}
}

func TestWhatAProgramsRanksWillLoad(t *testing.T) {
	sys := site(t, "PATH=/bin:/opt/ompi5/bin")
	for _, c := range []struct {
		command, setting, want string
		linked                 bool
	}{
		{"./app", "", "MPICH 3.3", true},
		{"true|./app", "", "an unknown MPI", false},
		{"./job.sh", "", "Open MPI 5.0.3", false},
		{"python|-u|x.py", "", "Open MPI 5.0.3", false},
		{"env|-i|LD_LIBRARY_PATH=/mpich|./app", "", "MPICH 4.3.0", true},
		{"sh|-c|ulimit -s 1000; ./app >out", "", "MPICH 3.3", false},
		{"./job.sh|./app", "", "MPICH 3.3", false},
		{"./app", "mpich", "MPICH 3.3", true},
		{"./app", "mpich@3.1", "MPICH 3.1", true},
		{"./job.sh", "openmpi@5", "Open MPI 5.0.3", false},
		{"./job.sh", "openmpi@5.0.30", "Open MPI 5.0.30", false},
		{"./job.sh", "unknown", "an unknown MPI", false},
		{"true", "Intel@2019.7", "Intel MPI 2019.7", false},
	} {
		program := job.ProbeProgram{Argv: strings.Split(c.command, "|"), Env: sys.Env}
		program.Path, _ = sys.LookPath(program.Argv[0])
		setting, _ := Parse(c.setting)
		got := Of(sys, []job.ProbeProgram{program}, setting, self)[0]
		if got.Flavor.String() != c.want || got.Flavor.Linked != c.linked {
			t.Errorf("%s as %q: got %s, linked: %t", c.command, c.setting, got.Flavor, got.Flavor.Linked)
		}
		if setting.Name == job.FlavorIntel && got.UCX.Version != "1.7.0" {
			t.Errorf("a flavor with no library should get the system's UCX, got %v", got.UCX)
		}
	}
}

func TestALibrarysOwnLauncher(t *testing.T) {
	sys, system := site(t, "PATH=/shim:/opt/ompi5/bin:/usr/bin"), "/usr/lib/"+hostTriplet()
	for f, want := range map[job.Flavor]string{
		{Name: job.FlavorOpenMPI, Library: system + "/libmpi.so.40"}:           "/usr/bin/mpirun.openmpi",
		{Name: job.FlavorMPICH, Library: system + "/libmpich.so.12"}:           "/usr/bin/mpirun.mpich",
		{Name: job.FlavorMVAPICH, Library: "/opt/mva/lib/libmpi.so.0"}:         "/opt/mva/bin/mpirun",
		{Name: job.FlavorIntel, Library: "/opt/impi/lib/release/libmpi.so.12"}: "/opt/impi/bin/mpirun",
		{Name: job.FlavorOpenMPI}:                   "/opt/ompi5/bin/mpirun",
		{Name: job.FlavorOpenMPI, Version: "4.0.2"}: "/usr/bin/mpirun.openmpi",
		{Name: job.FlavorIntel}:                     "",
		{Name: job.FlavorOpenMPI, Version: "3.1.6", Library: "/opt/bare/lib/libmpi.so.40"}: "",
	} {
		if got, err := Launcher(sys, f, self); got != want || (err == nil) != (want != "") {
			t.Errorf("%s at %q: got %q, %v; want %q", f, f.Library, got, err, want)
		}
	}
}

func TestABadFlavorSettingSaysWhatIsWrong(t *testing.T) {
	for setting, want := range map[string]string{
		"opnmpi": "did you mean openmpi", "intel@": "not a version", "intel@new": "not a version", "mpich@4..1": "not a version", "@4": "unknown flavor",
	} {
		if _, err := Parse(setting); job.StatusOf(err) != job.StatusUsage || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", setting, err, want)
		}
	}
}

// BenchmarkOf takes programs from the machine; BENCH_PROGRAMS adds more, apart by colons.
func BenchmarkOf(b *testing.B) {
	sys := machine.System{Env: os.Environ(), Dir: "/", FS: machine.RootFS("")}
	for _, name := range splitAt("/bin/true:/bin/sh:"+sys.Env.Get("BENCH_PROGRAMS"), ":") {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Of(sys, []job.ProbeProgram{{Path: name, Env: sys.Env}}, job.Flavor{}, "/proc/self/exe")
			}
		})
	}
}

func BenchmarkLoaded(b *testing.B) {
	sys := machine.System{Env: os.Environ(), Dir: "/", FS: machine.RootFS("")}
	for b.Loop() {
		Loaded(sys, "/proc/self/exe")
	}
}
