package mpi

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"mpishim/internal/machine"
	"mpishim/job"
)

// frameworks are those of Open MPI that decide how ranks start and talk.
var frameworks = []string{"pml", "btl", "mtl", "osc", "coll", "odls", "accelerator"}

// fabricPlugIns are the components of Open MPI that need a library which a host may lack.
var fabricPlugIns = []string{"pml/ucx", "mtl/ofi", "mtl/psm2", "coll/hcoll"}

// builtInProviders tells a provider inside libfabric by the library that it needs, or else by the
// names of its functions in log messages.
var builtInProviders = []struct{ provider, library, mark string }{
	{"verbs", "librdmacm.so", "vrb_getinfo"},
	{"efa", "libefa.so", "efa_getinfo"},
	{"psm2", "libpsm2.so", "psmx2_getinfo"},
	{"psm3", "", "psmx3_getinfo"},
	{"opx", "", "fi_opx_"},
	{"cxi", "libcxi.so", "cxip_"},
	{"gni", "libugni.so", "gnix_"},
	{"tcp", "", "xnet_"},
	{"tcp", "", "tcpx_"},
}

// namedFilesMark is in a libfabric that takes "+FILE" in FI_PROVIDER_PATH, as it does from 1.21.
const namedFilesMark = "preferred provider"

func (in *inspection) findComponents(id identity) {
	switch id.name {
	case job.FlavorOpenMPI:
		in.findOpenMPIComponents()
	case job.FlavorIntel:
		// Some releases link to libfabric, and others open it by name.
		if in.mpi.mentions("libfabric.so") {
			in.plugIn(cmp.Or(in.sys.Env.Get("I_MPI_OFI_LIBRARY"), "libfabric.so.1"), in.mpi)
		}
	default:
		if modules, isCH4 := strings.CutPrefix(id.device, "ch4:"); isCH4 {
			for i, module := range splitAt(modules, " ,") {
				// A build for ch4:ofi:sockets works with that provider alone.
				module, provider, _ := strings.Cut(module, ":")
				if module == "ofi" && provider != "" && provider != "runtime" {
					in.Uses = append(in.Uses, job.UsesOwnProvider)
				}
				if in.add("netmod/" + module); i == 0 {
					in.add("default/" + module)
				}
			}
		} else if id.device != "" {
			in.add("netmod/ch3")
		}
	}
	in.findUses()
	in.findLibfabric(id)
	in.findUCX(id)
	in.OwnHwloc = slices.ContainsFunc(in.objects, func(o *object) bool { return o.needs("libhwloc") && in.isOwn(o) })
	slices.Sort(in.Components)
	in.Components = slices.Compact(in.Components)
}

func (in *inspection) add(component string) { in.Components = append(in.Components, component) }

// findOpenMPIComponents lists those that are linked in, as most are from version 5, and the files.
func (in *inspection) findOpenMPIComponents() {
	core := cmp.Or(in.named("libopen-pal"), in.mpi)
	isComponent := func(name []byte) bool { return bytes.HasSuffix(name, []byte("_component")) }
	for _, o := range slices.Compact([]*object{in.mpi, core, cmp.Or(in.named("libopen-rte"), core)}) {
		for _, s := range o.symbolsWhere(unix.SHT_DYNSYM, []string{"mca_"}, isComponent) {
			if component, ok := componentOf(s.name, "_component"); ok && s.defined {
				in.add(component)
			}
		}
	}
	libraries := folderOf(tidy(in.sys, followLinks(in.sys, in.mpi.path)))
	in.ConfigDir = openMPIConfigDir(in.sys, libraries, core)
	for _, folder := range openMPIPlugInFolders(in.sys, libraries) {
		for _, file := range filesIn(in.sys, folder) {
			component, ok := componentOf(file, ".so")
			if ok && (!slices.Contains(fabricPlugIns, component) || in.plugIn(folder+"/"+file, core) != nil) {
				in.add(component)
			}
		}
	}
}

// componentOf reads a name such as mca_pml_ucx.so.
func componentOf(name, suffix string) (string, bool) {
	name, prefixed := strings.CutPrefix(name, "mca_")
	name, suffixed := strings.CutSuffix(name, suffix)
	framework, component, _ := strings.Cut(name, "_")
	ok := prefixed && suffixed && slices.Contains(frameworks, framework) &&
		component != "" && !strings.Contains(component, "_")
	return framework + "/" + component, ok
}

func openMPIPlugInFolders(sys machine.System, libraries string) []string {
	if list := cmp.Or(sys.Env.Get("OMPI_MCA_mca_base_component_path"), sys.Env.Get("OMPI_MCA_mca_component_path")); list != "" {
		return splitAt(list, ":")
	}
	folders := []string{libraries + "/openmpi", libraries + "/openmpi/lib/openmpi3"} // The second is Debian's.
	if home := sys.Env.Get("HOME"); home != "" {
		folders = append(folders, home+"/.openmpi/components")
	}
	return folders
}

func openMPIConfigDir(sys machine.System, libraries string, core *object) string {
	if folder := sys.Env.Get("OPAL_SYSCONFDIR"); folder != "" {
		return folder
	}
	// Distributions compile in a folder outside the prefix: /etc/openmpi, /etc/openmpi-x86_64.
	if folder := core.textFrom("/etc/openmpi"); folder != "" {
		return folder
	}
	return cmp.Or(sys.Env.Get("OPAL_PREFIX"), path.Dir(libraries)) + "/etc"
}

func (in *inspection) findLibfabric(id identity) {
	libfabric := in.named("libfabric.so")
	if libfabric == nil {
		// Intel's plug-ins still lead to UCX. Without tcp, which it always ships, they are not the whole set.
		if id.name == job.FlavorIntel {
			if providers, _ := in.providerPlugIns(in.mpi, id); slices.Contains(providers, "provider/tcp") {
				in.Components = append(in.Components, providers...)
			}
		}
		return
	}
	in.Libfabric = job.Library{Path: tidy(in.sys, libfabric.path), Version: libfabric.release()}
	marks := []string{namedFilesMark}
	for _, p := range builtInProviders {
		marks = append(marks, p.mark)
	}
	places := libfabric.find(libfabric.constants(), marks...)
	for _, p := range builtInProviders {
		if _, marked := places[p.mark]; marked || p.library != "" && libfabric.needs(p.library) {
			in.add("provider/" + p.provider)
		}
	}
	providers, files := in.providerPlugIns(libfabric, id)
	in.Components = append(in.Components, providers...)
	if _, takesFiles := places[namedFilesMark]; takesFiles && !strings.ContainsAny(in.sys.Env.Get("FI_PROVIDER_PATH"), "@+") {
		in.PlainProviders = plainProviders(in.sys, libfabric, files)
	}
}

// plainProviders picks from the providers' files, if all of them lie where Intel's installers or libfabric's own put them.
func plainProviders(sys machine.System, libfabric *object, files []string) []string {
	home := tidy(sys, libfabric.origin)
	var plain []string
	for _, file := range files {
		file = tidy(sys, sys.Abs(file))
		if !slices.Contains([]string{home, home + "/prov", home + "/libfabric"}, path.Dir(file)) {
			return nil
		}
		if hasAnyPrefix(path.Base(file), "libtcp-", "librxm-", "libshm-", "libsockets-") && !slices.Contains(plain, file) {
			plain = append(plain, file)
		}
	}
	return plain
}

// providerPlugIns lists the providers that are files of their own, and that can be loaded.
func (l *loader) providerPlugIns(from *object, id identity) (providers, files []string) {
	folders := splitAt(strings.TrimLeft(l.sys.Env.Get("FI_PROVIDER_PATH"), "@"), ":")
	if len(folders) == 0 {
		folders = []string{from.origin + "/libfabric"}
		if id.name == job.FlavorIntel {
			folders = append(folders, from.origin)
		}
	}
	for _, folder := range folders {
		inside := filesIn(l.sys, folder)
		if file, named := strings.CutPrefix(folder, "+/"); named {
			folder, inside = path.Dir("/"+file), []string{path.Base(file)}
		}
		for _, file := range inside {
			if name, ok := strings.CutSuffix(file, "-fi.so"); ok && l.plugIn(folder+"/"+file, from) != nil {
				name, _, _ = strings.Cut(strings.TrimPrefix(name, "lib"), "-") // libverbs-1.12-fi.so
				providers = append(providers, "provider/"+strings.Replace(name, "psmx2", "psm2", 1))
				files = append(files, folder+"/"+file)
			}
		}
	}
	return providers, files
}

func (in *inspection) findUCX(id identity) {
	ucp := in.named("libucp.so")
	if ucp == nil && id.name == job.FlavorIntel && !slices.ContainsFunc(in.Components, isProvider) {
		// Its plug-ins are out of sight, but a set-up script may yet point to them.
		ucp = in.plugIn("libucp.so.0", in.mpi)
	}
	if ucp == nil {
		return
	}
	in.UCX = job.Library{Path: tidy(in.sys, ucp.path), Version: ucp.release()}
	if len(ucp.allSections()) > 0 {
		in.MissingSymbols = in.missingUCXSymbols()
	}
	// Its transport for RDMA is a plug-in, which needs libibverbs. Before 1.6 it was built in.
	if uct := in.named("libuct.so"); uct != nil {
		in.add("ucx/tcp")
		if uct.needs("libibverbs") || in.plugIn(folderOf(followLinks(in.sys, uct.path))+"/ucx/libuct_ib.so.0", uct) != nil {
			in.add("ucx/ib")
		}
	}
}

// missingUCXSymbols compares what the loaded files need of UCX with what it has.
func (l *loader) missingUCXSymbols() []string {
	prefix, missing := []string{"uc"}, map[string]bool{}
	isUCXs := func(name []byte) bool {
		return len(name) > 4 && name[3] == '_' && strings.IndexByte("pstm", name[2]) >= 0
	}
	var parts []*object
	for _, o := range l.objects {
		if isUCXName(cmp.Or(o.soname, path.Base(o.path))) {
			parts = append(parts, o)
		} else if slices.ContainsFunc(o.needed, isUCXName) {
			for _, s := range o.symbolsWhere(unix.SHT_DYNSYM, prefix, isUCXs) {
				if !s.defined && !s.weak {
					missing[s.name] = true
				}
			}
		}
	}
	// Any library may supply a symbol, but UCX's own leave none to look for in the others.
	for _, o := range slices.Concat(parts, l.objects) {
		if len(missing) == 0 {
			return nil
		}
		for _, s := range o.symbolsWhere(unix.SHT_DYNSYM, prefix, func(name []byte) bool { return missing[string(name)] }) {
			if s.defined {
				delete(missing, s.name)
			}
		}
	}
	return slices.Sorted(maps.Keys(missing))
}

func isProvider(component string) bool { return strings.HasPrefix(component, "provider/") }

func isUCXName(name string) bool {
	return hasAnyPrefix(name, "libucp.so", "libucs.so", "libuct.so", "libucm.so")
}
