package mpi

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"mpishim/internal/machine"
	"mpishim/job"
)

const libmpi = "libmpi.so.12"

// loaderCache spells an ld.so.cache with one entry, after a table in the older format.
func loaderCache(name, path string) string {
	const texts = 48 + 24
	header, _ := binary.Append([]byte("glibc-ld.so.cache1.1"), binary.NativeEndian,
		[13]uint32{0: 1, 8: texts, 9: uint32(texts + len(name) + 1)})
	return "ld.so-1.7.0\x00\x00\x00\x00\x00" + string(header) + name + "\x00" + path + "\x00"
}

func TestLibrariesAreFoundInTheLoadersOrder(t *testing.T) {
	rpath := func(list string, needs ...string) image {
		return app(needs...).with(func(im *image) { im.rpath = list })
	}
	runpath := func(list string, needs ...string) image {
		return app(needs...).with(func(im *image) { im.runpath = list })
	}
	cache := loaderCache(libmpi, "/cached/"+libmpi)
	for name, c := range map[string]struct {
		files map[string]any
		env   []string
		want  string
	}{
		"rpath beats the variable":       {map[string]any{"app": rpath("/a", libmpi)}, []string{"LD_LIBRARY_PATH=/b"}, "/a"},
		"the variable beats runpath":     {map[string]any{"app": runpath("/a", libmpi)}, []string{"LD_LIBRARY_PATH=/none;/b"}, "/b"},
		"runpath beats the cache":        {map[string]any{"app": runpath("/a", libmpi), "etc/ld.so.cache": cache}, nil, "/a"},
		"the cache beats default places": {map[string]any{"app": app(libmpi), "etc/ld.so.cache": cache}, nil, "/cached"},
		"default places come last":       {map[string]any{"app": app(libmpi)}, nil, "/usr/lib64"},
		"a preload beats all":            {map[string]any{"app": rpath("/a", libmpi)}, []string{"LD_PRELOAD=/none.so /b/" + libmpi}, "/b"},
		"an empty entry is the folder":   {map[string]any{"app": app(libmpi)}, []string{"LD_LIBRARY_PATH=/none:"}, "/work"},
		"other architectures are passed": {map[string]any{"app": rpath("/arm:/b", libmpi)}, nil, "/b"},
		"runpath switches rpath off": {
			map[string]any{"app": rpath("/a", libmpi).with(func(im *image) { im.runpath = "/b" })}, nil, "/b",
		},
		"rpath is inherited": {
			map[string]any{"app": rpath("/a", "libsolver.so"), "a/libsolver.so": image{needs: []string{libmpi}}}, nil, "/a",
		},
		"runpath is not inherited": {
			map[string]any{"app": runpath("/a", "libsolver.so"), "a/libsolver.so": image{needs: []string{libmpi}}}, nil, "/usr/lib64",
		},
		"a program's origin is where its link leads": {
			map[string]any{"app": link("b/bin/real"), "b/bin/real": rpath("${ORIGIN}/..", libmpi)}, nil, "/b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]any{"arm/" + libmpi: mpich("4.0").with(func(im *image) { im.machine = elf.EM_AARCH64 })}
			for _, folder := range []string{"a", "b", "cached", "usr/lib64", "work"} {
				files[folder+"/"+libmpi] = mpich("4.0").with(func(im *image) { im.soname = libmpi })
			}
			maps.Copy(files, c.files)
			if got := Inspect(fakeSystem(t, files, c.env...), "/app"); got.Flavor.Library != c.want+"/"+libmpi || got.Missing != nil {
				t.Errorf("found %q and missed %q, want the one in %s", got.Flavor.Library, got.Missing, c.want)
			}
		})
	}
}

func TestLibrariesAreToldApart(t *testing.T) {
	const base = "MPICH Version:\t%s\n\x00"
	baseVersion := map[string]string{"MPII_Version_string": "3.4a2"}
	for want, library := range map[string]image{
		"Open MPI 4.1.4":       openMPI("4.1.4"),
		"MPICH 3.3.2":          mpich("3.3.2"),
		"MPICH 4.3.2":          {constants: base, hidden: map[string]string{"MPII_Version_string": "4.3.2"}},
		"MPICH 5.0.1":          {constants: base}, // stripped, so pkg-config tells
		"MVAPICH 4.1":          {constants: base + "MVAPICH Version:  %s", hidden: map[string]string{"MPII_Version_string": "4.1"}},
		"MVAPICH 2.3.7":        {constants: "MVAPICH2 Version      :\t%s", exports: map[string]string{"MPIR_Version_string": "2.3.7"}},
		"Intel MPI 2021.17":    {constants: "Intel(R) MPI Library, Version %s", exports: baseVersion, hidden: map[string]string{"I_MPI_Library_version": "2021.17"}},
		"Intel MPI 2021.5":     {constants: "Intel(R) MPI Library, Version %s\x00Intel(R) MPI Library %s for Linux* OS\n\x00\x002021.5", exports: baseVersion},
		"Intel MPI 2019.7":     {constants: base + "Intel(R) MPI Library 2019 Update 7 for Linux* OS\n", exports: baseVersion},
		"Cray MPICH 8.1.25.17": {constants: base + "MPI VERSION    : CRAY MPICH version 8.1.25.17 (ANL base 3.4a2)", exports: baseVersion},
		"Cray MPICH":           {soname: "libmpi_gnu_91.so.12", constants: base, exports: baseVersion},
		"an unknown MPI":       {exports: map[string]string{"MPI_Init": "", "PMPI_Init": ""}},
		// The banner lies across two chunks of the search.
		"MVAPICH 3.0": {constants: strings.Repeat("x", chunkSize-5) + "MVAPICH Version: 3.0"},
	} {
		sys := fakeSystem(t, map[string]any{
			"app": app("libmpiP.so", libmpi), "lib/" + libmpi: library, "lib/pkgconfig/mpich.pc": "Name: mpich\r\nVersion: 5.0.1\r\n",
			"lib/libmpiP.so": image{exports: map[string]string{"MPI_Init": ""}},
		})
		if got := Inspect(sys, "/app").Flavor; got.String() != want || !got.Linked {
			t.Errorf("got %s (linked: %t), want %s", got, got.Linked, want)
		}
	}
}

func TestStaticMPIIsFoundButNotAToolThatOnlyNamesOne(t *testing.T) {
	tool := image{program: true, constants: "MPICH Version:", hidden: map[string]string{"MPII_Version_string": "4.2.0"}}
	sys := fakeSystem(t, map[string]any{"tool": tool, "app": tool.with(func(im *image) { im.constants += "\x00**commnull" })})
	if got := Inspect(sys, "/app").Flavor; got.String() != "MPICH 4.2.0" || !got.Linked {
		t.Errorf("app: got %s", got)
	}
	if got := Inspect(fakeSystem(t, map[string]any{"app": image{constants: "**commnull"}}), "/app").Flavor; got.Name != job.FlavorMPICH {
		t.Errorf("without a banner: got %s", got)
	}
	if got := Inspect(sys, "/tool").Flavor; got.Name != job.FlavorUnknown || got.Linked {
		t.Errorf("tool: got %s", got)
	}
}

func TestWeDoNotTakeOurselvesForAnMPI(t *testing.T) {
	if got := Inspect(machine.System{Dir: "/", FS: machine.RootFS("")}, "/proc/self/exe").Flavor; got.Name != job.FlavorUnknown || got.Linked {
		t.Errorf("got %s", got)
	}
}

func TestMissingLibrariesAreListedAndStillTellTheFlavor(t *testing.T) {
	sys := fakeSystem(t, map[string]any{"app": app("libmpi.so.40", "libsolver.so"), "lib/libsolver.so": image{needs: []string{"libblas.so.3"}}})
	want := job.Linkage{
		Flavor: job.Flavor{Name: job.FlavorOpenMPI, Linked: true}, Machine: "x86_64", Missing: []string{"libmpi.so.40", "libblas.so.3"},
	}
	if diff := cmp.Diff(want, Inspect(sys, "/app")); diff != "" {
		t.Error(diff)
	}
}

func TestAPlugInFindsItsOwnUCX(t *testing.T) {
	sys := fakeSystem(t, map[string]any{
		"app":                   app("libmpi.so.40"),
		"ompi/lib/libmpi.so.40": openMPI("4.1.5").with(func(im *image) { im.exports["mca_pml_ob1_component"] = "" }),
		"ompi/lib/openmpi/mca_pml_ucx.so": image{
			needs: []string{"libucp.so.0"}, runpath: "/old",
			imports: []string{"ucp_init", "ucp_tag_recv_nbx", "ucs_log"}, wishes: []string{"ucp_optional"},
		},
		"ompi/lib/openmpi/mca_coll_hcoll.so": image{needs: []string{"libhcoll.so.1"}},
		"ompi/lib/openmpi/mca_btl_tcp.so":    image{},
		"old/libucp.so.0":                    ucx("1.8.1", "ucp_init", "ucp_tag_recv_nb").with(func(im *image) { im.needs = []string{"libucs.so.0"} }),
		"lib/libucs.so.0":                    ucx("1.8.1", "ucs_log"),
		"lib/libucp.so.0":                    ucx("1.13.0", "ucp_init", "ucp_tag_recv_nbx"),
	}, "LD_LIBRARY_PATH=/ompi/lib")
	want := job.Linkage{
		Flavor:  job.Flavor{Name: job.FlavorOpenMPI, Version: "4.1.5", Library: "/ompi/lib/libmpi.so.40", Linked: true},
		Machine: "x86_64", Protocols: []job.Protocol{job.ProtocolPMIx}, ConfigDir: "/ompi/etc",
		Components: []string{"btl/tcp", "pml/ob1", "pml/ucx"},
		UCX:        job.Library{Path: "/old/libucp.so.0", Version: "1.8.1"}, MissingSymbols: []string{"ucp_tag_recv_nbx"},
	}
	if diff := cmp.Diff(want, Inspect(sys, "/app")); diff != "" {
		t.Error(diff)
	}
}

func TestIntelsProvidersCountOnlyIfTheyCanLoad(t *testing.T) {
	got := Inspect(fakeSystem(t, map[string]any{
		"app": app(libmpi), "lib/" + libmpi: image{constants: "Intel(R) MPI Library 2019 Update 6 for Linux* OS\x00libfabric.so.1"},
		"lib/libfabric.so.1":      image{constants: "1.9.0a1\x00-impi"},
		"prov/libmlx-fi.so":       image{needs: []string{"libucp.so.0"}},
		"prov/libverbs-1.1-fi.so": image{},
		"prov/libpsmx2-fi.so":     image{needs: []string{"libpsm2.so.2"}},
		"lib/libucp.so.0":         ucx("1.5.1"),
	}, "FI_PROVIDER_PATH=/none:/prov"), "/app")
	if !slices.Equal(got.Components, []string{"provider/mlx", "provider/verbs"}) || got.UCX.Version != "1.5.1" || got.Libfabric.Version != "1.9.0a1" {
		t.Errorf("got %+v", got)
	}
}

func TestProvidersArePlainOnlyInLibfabricsOwnFolders(t *testing.T) {
	for folders, want := range map[string][]string{
		"/lib/prov:/none": {"/lib/prov/libtcp-fi.so"}, "/lib/site": nil, "/lib/site:/lib/prov": nil, "@/lib/prov": nil,
	} {
		got := Inspect(fakeSystem(t, map[string]any{
			"app": app(libmpi), "lib/" + libmpi: image{constants: "Intel(R) MPI Library 2021.17 for Linux* OS\x00libfabric.so.1"},
			"lib/libfabric.so.1":    image{constants: namedFilesMark},
			"lib/prov/libtcp-fi.so": image{}, "lib/prov/libpsm3-fi.so": image{}, "lib/site/libtcp-fi.so": image{},
		}, "FI_PROVIDER_PATH="+folders), "/app")
		if !slices.Equal(got.PlainProviders, want) {
			t.Errorf("%s: got %q, want %q", folders, got.PlainProviders, want)
		}
	}
}

func TestProtocols(t *testing.T) {
	imports := func(name string) func(*image) { return func(im *image) { im.imports = []string{name} } }
	slurms := image{needs: []string{"libslurm_pmi.so"}, constants: "PMI_FD"}
	for name, c := range map[string]struct {
		mpi, pmi image
		slurm    bool
		want     []job.Protocol
	}{
		"plain":            {mpi: mpich("4.0"), want: []job.Protocol{job.ProtocolPMI1}},
		"Slurm's libpmi":   {mpi: mpich("4.0", "libpmi.so.0"), pmi: slurms, slurm: true},
		"MPICH's libpmi":   {mpi: mpich("4.2", "libpmi.so.0"), pmi: image{constants: "PMI_FD"}, want: []job.Protocol{job.ProtocolPMI1}},
		"both, using PMI2": {mpi: mpich("4.0", "libpmi.so.0", "libpmi2.so.0").with(imports("PMI2_Init")), pmi: slurms, want: []job.Protocol{job.ProtocolPMI2}},
		"PMIx":             {mpi: mpich("4.2").with(imports("PMIx_Init")), want: []job.Protocol{job.ProtocolPMIx}},
	} {
		got := Inspect(fakeSystem(t, map[string]any{
			"app": app(libmpi), "lib/" + libmpi: c.mpi, "lib/libpmi.so.0": c.pmi, "lib/libpmi2.so.0": image{},
		}), "/app")
		if got.SchedulerPMI != c.slurm || !slices.Equal(got.Protocols, c.want) {
			t.Errorf("%s: got %v, Slurm's: %t", name, got.Protocols, got.SchedulerPMI)
		}
	}
}

func TestWhatIsNoProgramIsUnknown(t *testing.T) {
	sys := fakeSystem(t, map[string]any{"empty": "", "script": "#!/bin/sh\n", "folder/file": "", "loop": link("loop")})
	if err := syscall.Mkfifo(string(sys.FS.(machine.RootFS))+"/pipe", 0o755); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"/empty", "/script", "/folder", "/loop", "/pipe", "/none", ""} {
		if diff := cmp.Diff(job.Linkage{Flavor: job.Flavor{Name: job.FlavorUnknown}}, Inspect(sys, name)); diff != "" {
			t.Errorf("%q: %s", name, diff)
		}
	}
}

// FuzzInspect gives the same bytes as the program, its libraries and the loader's cache.
func FuzzInspect(f *testing.F) {
	for _, im := range []image{app(libmpi), mpich("4.0", "libucp.so.0", libmpi), openMPI("5.0.1", "libfabric.so.1"), ucx("1.9.0", "ucp_init")} {
		whole := im.with(func(im *image) { im.soname, im.rpath = libmpi, "$ORIGIN/$LIB" }).bytes()
		for cut := len(whole); cut > 0; cut -= 41 {
			f.Add(whole[:cut])
		}
	}
	f.Add([]byte(loaderCache(libmpi, "/app")))
	f.Fuzz(func(t *testing.T, data []byte) {
		files := fstest.MapFS{"real": {Data: app(libmpi).bytes()}}
		for _, name := range []string{"app", "lib/" + libmpi, "lib/libucp.so.0", "lib/libfabric.so.1", "etc/ld.so.cache"} {
			files[name] = &fstest.MapFile{Data: data}
		}
		for _, name := range []string{"/app", "/real"} {
			if got := Inspect(machine.System{Dir: "/", FS: files}, name).Flavor; !slices.Contains(names, string(got.Name)) {
				t.Errorf("%s has the flavor %q", name, got.Name)
			}
		}
	})
}

func TestUsesAreThoseOfTheProgramsOwnFiles(t *testing.T) {
	imports := func(names ...string) func(*image) { return func(im *image) { im.imports = names } }
	sys := fakeSystem(t, map[string]any{
		"lib/libmpi.so.12":   mpich("4.1").with(imports("setenv", "dlopen", "fi_getinfo")),
		"lib/libsolver.so":   image{imports: []string{"mpi_comm_split_type_f08_", "mpi_info_set_f08_", "system_clock"}},
		"fixed/libmpi.so.12": mpich("4.1").with(func(im *image) { im.exports["MPII_Version_device"] = "ch4:ofi:sockets" }),
		"work/plain":         app("libmpi.so.12").with(imports("MPI_Comm_split_type", "getenv")),
		"work/busy":          app("libmpi.so.12", "libsolver.so").with(imports("putenv", "PMPI_Comm_accept")),
		"work/fixed":         app("libmpi.so.12").with(func(im *image) { im.rpath = "/fixed" }),
	})
	for program, want := range map[string]string{"plain": "[]", "busy": "[setenv hardware ports]", "fixed": "[own-provider]"} {
		if got := fmt.Sprint(Inspect(sys, program).Uses); got != want {
			t.Errorf("%s: got %s, want %s", program, got, want)
		}
	}
}
