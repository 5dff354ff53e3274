package rules

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"mpishim/job"
)

// A launch trusts the built-in files, so they meet a site's checks here.
func TestBuiltinFilesAreValid(t *testing.T) {
	for _, topic := range builtinTopics {
		if m := (&Set{}).add(topic, builtinText(topic)); m != nil {
			t.Errorf("%s.toml:%d: %v", topic, m.lineIn(builtinText(topic)), m)
		}
	}
	files, err := builtinFiles.ReadDir("builtin")
	if err != nil || len(files) != len(builtinTopics) {
		t.Errorf("builtin/ has %d files for %d topics (%v)", len(files), len(builtinTopics), err)
	}
}

func TestEveryBuiltinEntryHasItsOwnIDASourceAndACase(t *testing.T) {
	set, seen := load(t), map[string]bool{}
	for _, item := range set.items(builtinTopics) {
		e := item.common()
		if seen[e.ID] || set.checkKnown(e) != nil || !strings.HasPrefix(e.Source, "https://") {
			t.Errorf("%s: repeated, or not written as id = \"…\", or without a source", e.ID)
		}
		seen[e.ID] = true
		if len(ruleCases[e.ID].quiet) == 0 && signatureCases[e.ID].fires == "" {
			t.Errorf("%s has no test case", e.ID)
		}
	}
}

// A ruleCase holds a job in which a rule fires, what it then does, and words that each silence it.
type ruleCase struct {
	fires, does string
	quiet       []string
}

func fires(words, does string, quiet ...string) ruleCase { return ruleCase{words, does, quiet} }

var ruleCases = map[string]ruleCase{
	"slurm-pmi-direct":       fires("libpmi scheduler=slurm", "direct", "scheduler=pbs"),
	"slurm-pmi-without-srun": fires("mpich@3.3 libpmi", "only to srun", "mode=direct"),
	"alps-direct":            fires("openmpi@2.1 aries scheduler=alps", "direct", "scheduler=torque"),
	"misspelt-variable": fires("FL_PROVIDER=mlx UCC_TLS=self AI_PROVIDER=other OMPI_MCA_plm=rsh MPI_DEBUG=1 MVP_ENABLE_AFFINITY=0 I_MPI_TMI_LIBRARY=/l",
		"FL_PROVIDER is set, but no library reads it; did you mean FI_PROVIDER?", "FI_PROVIDER=tcp", "FL_PROVIDER=florida"),

	"cray-direct":         fires("cray@8.1 scheduler=slurm", "direct", "mpich@4.0", "scheduler=none"),
	"cray-native":         fires("cray@8.1", "Cray MPICH 8.1 expects", "mode=direct"),
	"missing-libraries":   fires("mpich@4.0 n2:missing=libhwloc.so.15", "libhwloc.so.15, which cannot be found on n2;", "missing="),
	"mpi-versions-differ": fires("openmpi@5.0.3 n2:openmpi@5.0.6", "Open MPI 5.0.3 on n1; Open MPI 5.0.6 on n2", "openmpi@5.0.6", "n2:openmpi@"),
	"ucx-missing-symbols": fires("openmpi@5.0.0rc9 ucx=1.13.0 n2:ucx=1.8.1 n2:undefined=ucp_tag_recv_nbx",
		"on n2: /lib/libucp.so.0 (version 1.8.1) lacks ucp_tag_recv_nbx", "undefined=", "OMPI_MCA_pml=ob1", "intel@2021.1"),
	"ucx-1.8.0-corrupts":        fires("mpich@3.4 ucx=1.8.0", "corrupt", "ucx=1.8.1", "UCX_TLS=rc,sm", "openmpi@4.1.1", "has=default/ofi"),
	"ucx-no-memory-hooks":       fires("mpich@5.0 ucx=1.22.0", "UCX_MEM_MMAP_HOOK_MODE=none", "n2:gpu=amd", "n2:strange", "n2:module=xpmem", "UCX_RCACHE_ENABLE=y", "UCX_MEM_MMAP_HOOK_MODE=bistro"),
	"fabric-down":               fires("intel@2021.1 ib roce=unplugged n2:ib=dead", "down on n2 (infiniband port ib:1: dead", "ib", "one-host"),
	"fabrics-differ":            fires("mpich@4.0 n2:ib", "no fabric on n1; infiniband on n2", "ib", "ethernet"),
	"locked-memory":             fires("mpich@4.0 ib n2:locked=64", "only 64 KiB on n2", "ethernet", "locked=4194304"),
	"provider-without-hardware": fires("intel@2021.17 FI_PROVIDER=mlx", "FI_PROVIDER=mlx needs", "ib", "FI_PROVIDER=mlx,tcp", "mpich@4.3 has=default/ucx"),
	"omnipath-job-key":          fires("mpich@4.0 opa", "FI_PSM2_UUID=", "ethernet ib", "FI_PSM2_UUID=mine", "uses=ports"),
	"psm3-job-key":              fires("intel@2021.5 FI_PROVIDER=psm3", "FI_PSM3_UUID=", "FI_PROVIDER=^psm3"),

	"intel-tcp": fires("intel@2021.17", "FI_PROVIDER=tcp", "n2:strange", "ib=dead", "intel@2018.4", "FI_PROVIDER=sockets",
		"I_MPI_OFI_PROVIDER=psm3", "has=provider/sockets", "scheduler=alps", "uses=own-provider", "wrapper=I_MPI_OFI_PROVIDER=psm3"),
	"intel-plain-providers": fires("intel@2021.17 plain=/i/libtcp-fi.so FI_PROVIDER_PATH=/i", "FI_PROVIDER_PATH=+/i/libtcp-fi.so",
		"n2:plain=", "n2:plain=/j/libtcp-fi.so", "n2:strange", "n2:gpu=intel", "n2:module=knem", "script", "FI_PROVIDER=psm3", "FI_PROVIDER=^psm3", "I_MPI_OFI_PROVIDER=psm3", "uses=setenv", "uses=other-code", "wrapper=FI_PROVIDER=psm3"),
	"intel-mellanox-tcp":              fires("intel@2019.6 ib has=provider/tcp", "will run over TCP", "has=provider/tcp,provider/verbs", "has=provider/tcp,provider/mlx ucx=1.7.0"),
	"intel-verbs":                     fires("intel@2019.6 ib ucx=1.7.0 n2:ucx=1.5.1", "FI_PROVIDER=verbs", "ucx=1.7.0", "FI_PROVIDER=verbs;ofi_rxm", "n2:ethernet", "n2:unable"),
	"intel-mlx":                       fires("intel@2019.6 roce ucx=1.7.0", "FI_PROVIDER=mlx", "intel@2019.5", "n2:ucx=", "n2:has=provider/verbs", "I_MPI_OFI_PROVIDER=mlx", "FI_PROVIDER=^psm3", "n2:has=ucx/tcp"),
	"intel-mlx-without-dc":            fires("intel@2019.7 cx3 ucx=1.8.1", "UCX_TLS=rc,ud,sm,self", "ethernet ib", "FI_PROVIDER=verbs", "UCX_TLS=all"),
	"intel-psm2":                      fires("intel@2019.7 opa roce", "FI_PROVIDER=psm2", "n2:opa=dead", "FI_PROVIDER=opx", "ethernet opa n2:unable"),
	"intel-efa":                       fires("intel@2021.5 efa has=provider/efa", "FI_PROVIDER=efa", "has=provider/tcp", "n2:has="),
	"intel-cxi":                       fires("intel@2021.10 cxi has=provider/cxi", "FI_PROVIDER=cxi", "has=provider/tcp", "n2:unable"),
	"provider-missing":                fires("intel@2021.10 cxi ofi=1.18.0 has=provider/tcp", "no provider for the slingshot", "has=provider/cxi"),
	"intel-2019.7-topology":           fires("intel@2019.7.217 mode=vendor scheduler=torque", "I_MPI_HYDRA_TOPOLIB=ipl", "intel@2019.8", "mode=native", "scheduler=none"),
	"intel-provider-without-hardware": fires("intel@2021.17 I_MPI_OFI_PROVIDER=mlx", "I_MPI_OFI_PROVIDER=mlx needs", "ib", "I_MPI_OFI_PROVIDER=tcp"),
	"intel-shm-alone":                 fires("intel@2021.17 I_MPI_FABRICS=shm", "cannot connect the ranks of n[1-2]", "one-host", "I_MPI_FABRICS=shm:ofi"),

	"openmpi-old-vendor":        fires("openmpi@1.10.7", "vendor", "openmpi@3.0.0", "openmpi@"),
	"openmpi-aries-vendor":      fires("openmpi@4.0.2 aries scheduler=slurm", "vendor", "ethernet", "scheduler=alps"),
	"openmpi5-aries-direct":     fires("openmpi@5.0.1 aries scheduler=slurm", "direct", "openmpi@4.1.8"),
	"openmpi-aries-odls":        fires("openmpi@4.0.2 aries mode=vendor", "OMPI_MCA_odls=alps", "mode=direct", "openmpi@3.1.4"),
	"openmpi-aries-unsupported": fires("openmpi@4.0.2 aries has=btl/tcp", "without support for Aries", "has=btl/ugni"),
	"openmpi-aries-native":      fires("openmpi@4.0.2 aries", "fall back to TCP", "mode=vendor"),
	"openmpi-smcuda": fires("openmpi@4.0.2 n2:gpu=nvidia has=btl/smcuda OMPI_MCA_btl=ugni,vader,self", "GPU buffers on n2",
		"gpu=amd", "has=btl/ugni", "OMPI_MCA_btl=smcuda,self", "OMPI_MCA_btl=^tcp", "OMPI_MCA_pml=ucx"),
	"openmpi-hcoll-mixed": fires("openmpi@5.0.3 has=coll/basic,coll/hcoll n2:has=coll/basic", "OMPI_MCA_coll=^hcoll", "has=coll/hcoll", "OMPI_MCA_coll=basic", "OMPI_MCA_coll_hcoll_enable=0"),
	"openmpi-ucx": fires("openmpi@4.1.4 ib ucx=1.13.1 has=pml/ucx,ucx/ib", "OMPI_MCA_pml=ucx", "one-host", "n2:has=pml/ucx", "UCX_NET_DEVICES=hsn0", "n2:ucx=1.8.1", "n2:has=pml/ob1", "OMPI_MCA_btl=tcp,self", "n2:undefined=ucp_x",
		"UCX_TLS=tcp,self", "UCX_TLS=tcp,cuda_copy", "UCX_TLS=^ib", "UCX_NET_DEVICES=eth0"),
	"openmpi-no-openib":       fires("openmpi@4.1.4 ib ucx=1.13.1", "OMPI_MCA_btl=^openib,uct", "openmpi@5.0.0", "OMPI_MCA_pml=ob1"),
	"openmpi-openib":          fires("openmpi@4.0.1 ib has=btl/openib,pml/ob1", "OMPI_MCA_btl_openib_allow_ib=1", "has=btl/openib,pml/ucx", "OMPI_MCA_btl=^openib"),
	"openmpi-refuses-ucx-1.8": fires("openmpi@4.1.1 ib ucx=1.8.1", "refuses UCX 1.8.1", "openmpi@4.1.0", "ucx=1.9.0"),
	"openmpi-ucx-vector-datatypes": fires("openmpi@4.0.2 ib ucx=1.8.0", "4.0.6, 4.1.1",
		"openmpi@4.0.1", "openmpi@4.0.6", "openmpi@4.1.1", "ucx=1.7.0", "UCX_TLS=ud", "UCX_TLS=^rc,dc", "OMPI_MCA_pml=^ucx", "ethernet"),
	"openmpi-omnipath-ofi":   fires("openmpi@5.0.1 opa has=mtl/ofi,provider/psm2", "OMPI_MCA_mtl=ofi", "has=mtl/ofi,mtl/psm2,provider/psm2", "unable"),
	"openmpi-psm2":           fires("openmpi@4.1.4 opa has=mtl/psm2", "OMPI_MCA_mtl=psm2", "has=mtl/ofi", "unable", "one-host"),
	"openmpi-efa":            fires("openmpi@4.1.4 efa has=mtl/ofi,provider/efa", "OMPI_MCA_pml=cm", "has=mtl/ofi,provider/tcp", "has=mtl/ofi", "FI_PROVIDER=^efa", "one-host"),
	"openmpi-efa-no-openib":  fires("openmpi@4.1.4 efa", "OMPI_MCA_btl=^openib", "openmpi@5.0.0"),
	"openmpi-cxi":            fires("openmpi@5.0.5 cxi has=mtl/ofi,provider/cxi", "FI_PROVIDER=cxi", "one-host", "has=provider/tcp", "n2:unable"),
	"openmpi-no-fabric":      fires("openmpi@5.0.5 has=mtl/ofi", "OMPI_MCA_btl=^ofi", "n2:strange", "n2:gpu=nvidia", "n2:module=xpmem", "OMPI_MCA_pml=cm", "OMPI_MCA_btl=^tcp OMPI_MCA_mtl=ofi"),
	"openmpi-tcp":            fires("openmpi@5.0.5", "OMPI_MCA_pml=ob1", "n2:strange", "gpu=nvidia", "module=knem", "OMPI_MCA_pml=ucx", "UCX_TLS=tcp", "has=mtl/portals4", "OMPI_MCA_btl=^vader,tcp"),
	"openmpi-skip-bridges":   fires("openmpi@4.1.4 docker", "OMPI_MCA_btl_tcp_if_exclude=lo,sppp,docker0", "one-host", "OMPI_MCA_btl_tcp_if_include=eth0", "script", "uses=setenv", "wrapper=OMPI_MCA_btl_tcp_if_include=eth0"),
	"openmpi-no-single-copy": fires("openmpi@4.1.4 n2:no-ptrace", "single_copy_mechanism=none", "openmpi@5.0.0", "one-host"),

	"mpich-tcp": fires("mpich@4.1 has=default/ofi,provider/tcp ofi=1.17.0", "FI_PROVIDER=tcp", "has=default/ucx", "has=default/ofi", "strange", "uses=own-provider"),
	"mpich-no-device-scan": fires("mvapich@4.1", "HWLOC_COMPONENTS=-pci,-linuxio,-x86",
		"n2:strange", "n2:gpu=nvidia", "n2:module=nvidia", "hwloc", "script", "has=default/ofi", "HWLOC_COMPONENTS=-gl", "HWLOC_XMLFILE=/t.xml", "uses=hardware", "uses=other-code"),
	"mpich-no-rdma-plug-ins": fires("mpich@4.0 ucx=1.13.1", "UCX_MODULES=^ib,rdmacm",
		"n2:ib=dead", "n2:gpu=amd", "n2:module=ib_uverbs", "n2:ucx=1.11.0", "UCX_MODULES=all", "UCX_MODULES=^cma", "UCX_TLS=rc"),
	"mpich-verbs":          fires("mpich@4.1 ib has=netmod/ofi,provider/verbs", "FI_PROVIDER=verbs", "has=netmod/ucx,provider/verbs", "n2:unable", "uses=own-provider"),
	"mpich-ucx":            fires("mpich@4.1 ib has=default/ofi,netmod/ucx,ucx/ib", "MPIR_CVAR_CH4_NETMOD=ucx", "has=default/ucx,netmod/ucx", "has=default/ofi,netmod/ucx", "FI_PROVIDER=verbs"),
	"mpich-ofi":            fires("mvapich@4.1 efa ofi=2.3.1 has=default/ucx,netmod/ofi,provider/efa", "MPIR_CVAR_CH4_NETMOD=ofi", "ethernet opa", "MVP_CH4_NETMOD=ofi"),
	"mpich-psm2":           fires("mpich@4.1 opa has=netmod/ofi,provider/psm2", "FI_PROVIDER=psm2", "has=netmod/ofi", "unable"),
	"mpich-efa":            fires("mpich@4.1 efa has=netmod/ofi,provider/efa", "FI_PROVIDER=efa", "has=netmod/ofi"),
	"mpich-cxi":            fires("mvapich@4.1 cxi has=netmod/ofi,provider/cxi", "FI_PROVIDER=cxi", "has=netmod/ofi", "n2:unable"),
	"mpich-gni":            fires("mpich@3.4 aries has=netmod/ofi,provider/gni", "FI_PROVIDER=gni", "has=netmod/ofi"),
	"mpich-ch3-on-fabric":  fires("mpich@3.3.2 ib has=netmod/ch3", "will use TCP", "one-host", "mvapich@2.3"),
	"opx-job-key":          fires("intel@2021.17 opa I_MPI_OFI_PROVIDER=opx", "FI_OPX_UUID=", "uses=ports", "FI_OPX_UUID=mine"),
	"intel-psm3-job-key":   fires("intel@2021.17 I_MPI_OFI_PROVIDER=psm3", "FI_PSM3_UUID=", "I_MPI_OFI_PROVIDER=tcp"),
	"no-psm3":              fires("intel@2021.17 script has=provider/psm3", "FI_PROVIDER=^psm3", "named", "ib", "FI_PROVIDER=psm3", "I_MPI_OFI_PROVIDER=psm3"),
	"intel-no-mlx":         fires("intel@2019.6 ib unable ucx=1.5.1", "FI_PROVIDER=^mlx", "ucx=1.7.0", "ib"),
	"openmpi-no-ofi-btl":   fires("openmpi@5.0.5 script has=btl/ofi", "OMPI_MCA_btl=^ofi", "n2:strange", "named"),
	"mvapich2-no-affinity": fires("mvapich@2.3.7 bound", "MV2_ENABLE_AFFINITY=0", "mvapich@4.1", "MV2_ENABLE_AFFINITY=0"),
}

func TestEachRuleFiresAndKeepsQuiet(t *testing.T) {
	set := load(t)
	for _, rule := range inForce[*rule](set, builtinTopics) {
		effects := func(words string) string {
			s := describe(t, words, nil)
			if mode, reason := set.Mode(s); reason == signed(rule.Reason, rule) && rule.Mode != "" {
				return string(mode)
			}
			others := func(line string) bool { return !strings.HasSuffix(line, "[rule "+rule.ID+"]") }
			return strings.Join(slices.DeleteFunc(report(set, s), others), "\n")
		}
		c := ruleCases[rule.ID]
		if got := effects(c.fires); !strings.Contains(got, c.does) {
			t.Errorf("%s with %q: got %q, want %q", rule.ID, c.fires, got, c.does)
		}
		for _, change := range c.quiet {
			if got := effects(c.fires + " " + change); got != "" {
				t.Errorf("%s with %q: got %q, want nothing", rule.ID, c.fires+" "+change, got)
			}
		}
	}
}

// A new rule that forces a transport must hold back as the others do.
func TestAGuessedLibraryOrAClosedDeviceGetsNoHardChoice(t *testing.T) {
	set := load(t)
	choices := []string{"FI_PROVIDER", "FI_PROVIDER_PATH", "OMPI_MCA_pml", "OMPI_MCA_mtl", "OMPI_MCA_btl", "OMPI_MCA_btl_tcp_if_exclude", "MPIR_CVAR_CH4_NETMOD", "UCX_TLS"}
	for id, c := range ruleCases {
		situations := []Situation{describe(t, c.fires+" script", nil)}
		if closed := describe(t, c.fires, nil); len(closed.Facts[1].Fabrics) > 0 {
			for i := range closed.Facts[1].Fabrics {
				closed.Facts[1].Fabrics[i].Active = false
			}
			situations = append(situations, closed)
		}
		for _, s := range situations {
			verdict, _ := set.Apply(s)
			for _, a := range verdict.Env {
				if slices.Contains(choices, a.Name) && !strings.HasPrefix(a.Value, "^") {
					t.Errorf("in the job of %s: %+v", id, a)
				}
			}
		}
	}
}

func TestUCXIsChosenBesideSettingsThatKeepItsFabric(t *testing.T) {
	for _, setting := range []string{"UCX_TLS=rc_x,sm,self", "UCX_TLS=ud", "UCX_TLS=^tcp", "UCX_NET_DEVICES=mlx5_0:1", "UCX_NET_DEVICES=ibp1s0:1", "UCX_NET_DEVICES=all"} {
		got := strings.Join(report(load(t), describe(t, "openmpi@4.1.4 ib ucx=1.13.1 has=pml/ucx,ucx/ib "+setting, nil)), "\n")
		if !strings.Contains(got, "OMPI_MCA_pml=ucx") {
			t.Errorf("%s: got %q", setting, got)
		}
	}
}

func TestHardwareThatWeDoNotKnowGetsNothing(t *testing.T) {
	for _, flavor := range []string{"intel@2021.17", "openmpi@4.1.4", "openmpi@5.0.11", "mpich@4.3.2", "mvapich@4.1"} {
		s := describe(t, flavor+" strange ucx=1.15.0 ofi=1.20.0 has=mtl/ofi,default/ofi", nil)
		if got := report(load(t), s); got != nil {
			t.Errorf("%s: got %q", flavor, got)
		}
	}
}

const (
	getinfoFailed = "find_provider(3004)..: OFI fi_getinfo() failed (ofi_init.c:3004:find_provider:No data available)"
	crashAt11     = "[p1:7] Caught signal 11 (Segmentation fault: address not mapped to object at address 0x11)"
)

// signatureCases hold text that a signature must match in a job, and a near miss: other text, or more words.
var signatureCases = map[string]struct{ words, fires, says, otherText, otherWords string }{
	"provider-has-no-device": {"mpich@4.1 FI_PROVIDER=mlx", "find_provider(170)...: OFI fi_getinfo() failure", "FI_PROVIDER=mlx asks", "", "ib"},
	"provider-unavailable":   {"mpich@4.3", "OFI call getinfo failed (default nic=(n/a): No data available)", "FI_PROVIDER_PATH", "", "FI_PROVIDER=psm2"},
	"intel-mlx-old-ucx":      {"intel@2019.6 ib ucx=1.5.1 FI_PROVIDER=mlx", "MPIDI_OFI_mpi_init_hook(1389):", "UCX 1.5.1", "", "ucx=1.7.0"},
	"intel-mpirun-topology":  {"intel@2019.7 mode=vendor", `mpirun: line 103: 77 Floating point exception mpiexec.hydra "$@" 0<&0`, "TOPOLIB=ipl", "Floating point exception ./app", ""},
	"intel-no-pmi":           {"", "MPI startup(): PMI server not found. Please set I_MPI_PMI_LIBRARY variable", "libpmi2.so", "I_MPI_PMI_LIBRARY will be ignored", ""},
	"ucx-no-dc":              {"", "UCX  ERROR no active messages transport to <no debug data>", "rc,ud,sm,self", "UCX active messages transport: rc", ""},
	"ucx-no-transport":       {"", "UCX  ERROR no usable transports/devices (asked rc on network)", "UCX_TLS", "transport 'rc' is not available", ""},
	"ucx-undefined-symbol":   {"", "symbol lookup error: mca_pml_ucx.so: undefined symbol: ucp_tag_recv_nbx", "needs ucp_tag_recv_nbx,", "undefined symbol: dgemm_", ""},
	"ucx-start-up-segfault":  {"openmpi@5.0.0 ucx=1.13.0", crashAt11, "pml=ob1", strings.Replace(crashAt11, "0x11", "0x110", 1), ""},
	"ucx-init-segfault":      {"openmpi@5.0.0 ib ucx=1.13.0 has=pml/ucx,ucx/ib", "signal:11", "pml=ob1", "", "OMPI_MCA_pml=ob1"},
	"ucx-vector-assertion": {
		"", "opal_datatype_unpack.h:97: unpack_predefined_data: Assertion `0 == (cando_count % _elem->blocklen)' failed.",
		"4.0.6, 4.1.1, 5.0.0 or later; until then UCX_TLS=ud", "main: Assertion `0 == count' failed.", "",
	},
	"pml-ucx-not-selected":    {"", "[n1:1] PML ucx cannot be selected", "ob1", "[n1:1] PML cm cannot be selected", ""},
	"hcoll-hang":              {"", "frame:hcoll_create_context", "^hcoll", "hcoll is only printed", ""},
	"ugni-no-credentials":     {"", "select: init of component ugni returned failure", "odls=alps", "init of component ugni returned success", ""},
	"ugni-cuda-buffers":       {"", "Signal code: Invalid permissions (2)\n[ 2] opal_convertor_pack\n[ 3] mca_btl_ugni_sendi", "smcuda", "Invalid permissions (2)\n[ 2] main", ""},
	"openib-init":             {"", "WARNING: There was an error initializing an OpenFabrics device.", "^openib", "OpenFabrics device mlx5_0", ""},
	"psm3-nic":                {"", "n1.rank0: PSM3 can't open nic unit: 0 (err=23)", "^psm3", "PSM3 nic unit 0", ""},
	"psm2-transport-key":      {"", "Error obtaining unique transport key from ORTE", "orte_precondition_transports", "unique transport key", ""},
	"slingshot-no-vni":        {"", "Libfabric fi_domain failed.\n  Host: n1\n  Error: Function not implemented (38)", "single_node_vni", "flock: Function not implemented", ""},
	"efa-fork":                {"", "As a result, the libfabric EFA provider is operating in\na condition", "FI_EFA_FORK_SAFE=1", "using the EFA provider", ""},
	"single-copy-forbidden":   {"", "[n1:9] Read -1, expected 40000, errno = 1", "single_copy_mechanism none", "Read -1, expected 40000, errno = 14", ""},
	"locked-memory-exhausted": {"", "Please set max locked memory (ulimit -l) to 'unlimited' (current: 64 kbytes)", "hard limit", "max locked memory (kbytes, -l) 64", ""},
	"mca-component-not-found": {"", "A requested component was not found, or\n\nHost: n1\nFramework: btl\nComponent: mx\n", "the btl list asks for mx,", "Framework: btl\nComponent: mx", ""},
	"mca-mixed-list":          {"", "MCA framework parameters can only take a single negation operator", "^a,b", "a single negation", ""},
	"pmi-descriptor-closed":   {"", "[cli_0]: PMIU_write error; fd=8 buf=:cmd=init pmi_version=1", "--shim-pmi port", "write_line error; fd=-1 buf=:cmd=abort", ""},
	"pmi-port-refused":        {"", "[cli_0]: Unable to get host entry for 127.0.0.1", "--shim-pmi socket", "Unable to connect to db", ""},
	"pmi-second-program":      {"intel@2021.17", "exit:141", "--shim-pmi port", "exit:1", ""},
	"library-not-found":       {"n2:missing=libblas.so.3", "./app: error while loading shared libraries: libblas.so.3", "found on n2", "", "missing="},
}

// outcomeOf reads "frame:FUNCTION", "exit:STATUS" after MPI_Finalize, "signal:NUMBER" inside MPI_Init, or what ranks printed.
func outcomeOf(text string) job.Outcome {
	kind, detail, _ := strings.Cut(text, ":")
	code, _ := strconv.Atoi(detail)
	switch kind {
	case "frame":
		return job.Outcome{Stacks: []job.Stack{{Frames: []job.Frame{{Function: "poll"}, {Function: detail}, {Function: "PMPI_Init"}}}, {Frames: []job.Frame{{Function: detail}}}}}
	case "exit":
		return job.Outcome{Failures: []job.Failure{{Kind: job.FailedExit, Code: code}}, Progress: []job.Progress{{Stage: job.StageFinalized}}}
	case "signal":
		return job.Outcome{Failures: []job.Failure{{Kind: job.FailedSignal, Code: code}}, Progress: []job.Progress{{Stage: job.StageInit}}}
	}
	return job.Outcome{Printed: []byte(strings.Repeat(text+"\n", 3))}
}

func TestEachSignatureMatchesOnceAndKeepsQuiet(t *testing.T) {
	set := load(t)
	for id, c := range signatureCases {
		explain := func(words, text string) (said []string) {
			for _, e := range set.Explain(describe(t, words, nil), outcomeOf(text)) {
				if e.ID == id {
					said = append(said, e.Cause+": "+e.Remedy)
				}
			}
			return said
		}
		if got := explain(c.words, c.fires); len(got) != 1 || !strings.Contains(got[0], c.says) {
			t.Errorf("%s: got %q, want one that says %q", id, got, c.says)
		}
		if c.otherText == "" {
			c.otherText = c.fires
		}
		if got := explain(c.words+" "+c.otherWords, c.otherText); got != nil {
			t.Errorf("%s: got %q for a near miss", id, got)
		}
	}
}

func BenchmarkLoadAndApply(b *testing.B) {
	for _, words := range []string{"ethernet", "intel@2021.17", "openmpi@5.0.11 ib ucx=1.15.0"} {
		s := describe(b, words, nil)
		b.Run(words, func(b *testing.B) {
			for b.Loop() {
				set := load(b)
				set.Mode(s)
				report(set, s)
			}
		})
	}
}
