package hardware

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/job"
	"mpishim/schedulers"
)

// deviceTree reads entries of "name=content"; content after "->" is a link's target.
func deviceTree(entries ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		tree[name] = &fstest.MapFile{Data: []byte(content + "\n")}
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			tree[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return tree
}

func TestAPortKnowsTheCPUsNearIt(t *testing.T) {
	const device = "sys/class/infiniband/mlx5_0/"
	if ports := Fabrics(deviceTree(device+"ports/1/state=4: ACTIVE", device+"device/local_cpulist=4-7\n"), nil); ports[0].Near.String() != "4-7" {
		t.Errorf("got %+v", ports)
	}
}

func TestFabricPorts(t *testing.T) {
	adapter := func(name, driver, layer, state string, more ...string) fstest.MapFS {
		folder := "sys/class/infiniband/" + name
		return deviceTree(append(more, folder+"/device/"+driver, folder+"/ports/1/link_layer="+layer, folder+"/ports/1/state="+state)...)
	}
	const mlx5, up, verbs = "driver=->../../bus/pci/drivers/mlx5_core", "4: ACTIVE", "dev/infiniband/uverbs0="
	const a, cm, cxi = "sys/class/infiniband/a/", "dev/infiniband/rdma_cm=", "sys/class/cxi/cxi0/device/net/hsn0/operstate="
	const net, hfi = a + "device/net/ib0/dev_port=0", "sys/class/infiniband/hfi1_0/boardversion=ChipABI 3.0, ChipRev "
	for _, c := range []struct {
		want string
		tree fstest.MapFS
	}{
		{"", deviceTree("sys/class/net/eth0/operstate=up")},
		{"ibp59s0 1 infiniband mlx5 true  []", adapter("ibp59s0", mlx5, "InfiniBand", up, verbs)},
		{"mlx4_0 1 roce mlx4 true  []", adapter("mlx4_0", "vendor=0x15b3", "Ethernet", up, verbs)},
		{"hfi1_0 1 omnipath hfi1 true  [psm2]", adapter("hfi1_0", "vendor=0x8086", "InfiniBand", up, "dev/hfi1_0=")},
		{"hfi1_0 1 omnipath hfi1 true  [psm2]", adapter("hfi1_0", "driver=->../hfi1", "InfiniBand", up, "dev/hfi1_0=", hfi+"7.17")},
		{"hfi1_0 1 omnipath hfi1 true  []", adapter("hfi1_0", "vendor=0x8086", "InfiniBand", up, "dev/hfi1_0=", hfi+"8.0")},
		{"rdmap0s6 1 efa efa true  []", adapter("rdmap0s6", "vendor=0x1d0f", "Unspecified", up, verbs)},
		{"bnxt_re0 1 unknown bnxt_en true  []", adapter("bnxt_re0", "driver=->../bnxt_en", "Ethernet", up, verbs)},
		{"qib0 1 unknown ib_qib true  []", adapter("qib0", "driver=->../ib_qib", "InfiniBand", up, verbs)},
		{"mlx5_0 1 infiniband mlx5 false link down []", adapter("mlx5_0", mlx5, "InfiniBand", "1: DOWN", verbs)},
		{"x0 0 unknown x0 false no ports []", deviceTree("sys/class/infiniband/x0/node_type=1: CA")},
		{"cxi0 1 slingshot cxi true  []", deviceTree(cxi+"up", "dev/cxi0=")},
		{"cxi0 1 slingshot cxi false link down []", deviceTree(cxi+"down", "dev/cxi0=")},
		{"kgni0 1 aries kgni true  []", deviceTree("sys/class/gni/kgni0/dev=", "sys/class/gni/ghal0/dev=")},
		{"a 1 infiniband mlx5 false no subnet manager has set it up []", adapter("a", mlx5, "InfiniBand", "2: INIT")},

		{"a 1 roce mlx5 false /dev/infiniband/uverbs0 cannot be opened []", adapter("a", mlx5, "Ethernet", up)},
		{"a 1 roce mlx5 false /dev/infiniband/uverbs1 cannot be opened []", adapter("a", mlx5, "Ethernet", up, verbs, a+"device/infiniband_verbs/uverbs1/dev=")},
		{"hfi1_0 1 omnipath hfi1 false /dev/hfi1_0 cannot be opened []", adapter("hfi1_0", "vendor=0x8086", "InfiniBand", up, verbs)},
		{"cxi0 1 slingshot cxi false /dev/cxi0 cannot be opened []", deviceTree(cxi + "up")},

		{"a 1 infiniband mlx5 true  []", adapter("a", mlx5, "InfiniBand", up, verbs, cm, net, "proc/net/route=eth0\t0", "proc/net/if_inet6=fe80 02 40 20 80 ib0")},
		{"a 1 infiniband mlx5 true  []", adapter("a", mlx5, "InfiniBand", up, verbs, net, "proc/net/route=ib0\t0")},
		{"a 1 infiniband mlx5 true  [rdma_cm]", adapter("a", mlx5, "InfiniBand", up, verbs, cm, net, "proc/net/route=eth0\t0\nib0\t0")},
		{"a 1 roce mlx5 true  [rdma_cm]", adapter("a", mlx5, "Ethernet", up, verbs, cm, net, "sys/class/net/ib0/upper_bond0=", "proc/net/if_inet6=fd00 02 40 00 80 bond0")},
	} {
		var ports []string
		for _, p := range Fabrics(c.tree, nil) {
			ports = append(ports, fmt.Sprintf("%s %d %s %s %t %s %v", p.Device, p.Number, p.Fabric, p.Driver, p.Active, p.Trouble, p.Abilities))
		}
		if got := strings.Join(ports, "} {"); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	if got := Fabrics(deviceTree(cxi+"up", "dev/cxi0="), job.Env{"SLINGSHOT_VNIS=1024"})[0].Abilities; fmt.Sprint(got) != "[vni]" {
		t.Errorf("with a VNI: got %v", got)
	}
}

func TestModulesShowInSysfsOrInDevOrInProc(t *testing.T) {
	for want, tree := range map[string]fstest.MapFS{
		"[]":            deviceTree("sys/module/ext4/refcnt=1", "sys/module/xpmem_like/refcnt=1", "dev/null="),
		"[knem nvidia]": deviceTree("sys/module/knem/refcnt=0", "dev/nvidiactl="),
		"[xpmem]":       deviceTree("proc/modules=not_knem 1 0 - Live\nxpmem 45056 0 - Live"),
		"[ib_uverbs]":   deviceTree("dev/infiniband/uverbs0="),
	} {
		if got := fmt.Sprint(Modules(tree)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestGPUsAreThoseThatTheJobWasGiven(t *testing.T) {
	card := func(address, vendor, class, near string) []string {
		folder := pciDevices + address
		return []string{folder + "/vendor=" + vendor, folder + "/class=" + class, folder + "/" + near}
	}
	var nvidia, amd []string
	nvidia = append(nvidia, card("0000:3b:00.0", "0x10de", "0x030200", "local_cpulist=0-3")...)
	nvidia = append(nvidia, card("0000:86:00.0", "0x10de", "0x030200", "local_cpus=00000001,80000000")...)
	nvidia = append(nvidia, card("0000:c0:00.0", "0x10de", "0x068000", "numa_node=0")...)  // a switch
	nvidia = append(nvidia, card("0000:00:02.0", "0x8086", "0x030000", "numa_node=-1")...) // the processor's own
	amd = append(card("0000:c1:00.0", "0x1002", "0x120000", "numa_node=1"), "sys/devices/system/node/node1/cpulist=8-9")
	with := func(base []string, more ...string) fstest.MapFS { return deviceTree(append(more, base...)...) }
	const second = nvidiaGPUs + "/0000:86:00.0/information=GPU UUID: \t GPU-abc-123"
	minor := func(address, number string) string {
		return nvidiaGPUs + "/" + address + "/information=GPU UUID: \t GPU-" + number + "\nDevice Minor: \t " + number
	}
	both := append(slices.Clone(nvidia), minor("0000:3b:00.0", "0"), minor("0000:86:00.0", "1"))
	const mig = nvidiaCapabilities + "/gpu1/mig/"
	node := func(number, bus, partition int) string {
		return fmt.Sprintf("%s/%d/properties=simd_count 4\nlocation_id %d\ndomain 0\ndrm_render_minor %d", amdNodes, number, bus<<8+partition, 127+number)
	}
	kfd := slices.Concat(amd, card("0000:11:00.0", "0x1002", "0x120000", "local_cpulist=0"),
		[]string{amdNodes + "/0/properties=simd_count 0", node(1, 0xc1, 0), node(2, 0x11, 0), node(10, 0x11, 1)})
	intel := slices.Concat(card("0000:18:00.0", "0x8086", "0x038000", "local_cpulist=0"), card("0000:42:00.0", "0x8086", "0x038000", "local_cpulist=1"), []string{
		pciDevices + "0000:18:00.0/drm/card0/gt/gt0/id=", pciDevices + "0000:18:00.0/drm/card0/gt/gt1/id=", pciDevices + "0000:18:00.0/drm/renderD128/dev=",
		pciDevices + "0000:42:00.0/tile0/id=", pciDevices + "0000:42:00.0/tile1/id=", pciDevices + "0000:42:00.0/drm/renderD129/dev=",
	})
	for _, c := range []struct {
		tree      fstest.MapFS
		env, want string
	}{
		{with(nil), "CUDA_VISIBLE_DEVICES=0", "[]"},
		{with(nvidia), "", "[{nvidia 0 0-3} {nvidia 1 31-32}]"},
		{with(nvidia), "CUDA_VISIBLE_DEVICES=1,0 ROCR_VISIBLE_DEVICES=1,0", "[{nvidia 1 31-32} {nvidia 0 0-3}]"},
		{with(nvidia), "CUDA_VISIBLE_DEVICES=", "[]"},
		{with(nvidia), "CUDA_VISIBLE_DEVICES=1,-1,0", "[{nvidia 1 31-32}]"},
		{with(nvidia), "CUDA_VISIBLE_DEVICES=0 SLURM_JOB_GPUS=1", "[{nvidia 0 31-32}]"},
		{with(nvidia, second), "", "[{nvidia 0 31-32}]"},
		{with(nvidia, second), "CUDA_VISIBLE_DEVICES=GPU-abc,MIG-1", "[{nvidia GPU-abc 31-32} {nvidia MIG-1 }]"},
		{with(nvidia, pciDrivers+"/nvidia/0000:3b:00.0=", pciDrivers+"/nvidia/bind="), "", "[{nvidia 0 0-3}]"},
		{with(amd), "", "[{amd 0 8-9}]"},
		{with(amd, "dev/null="), "", "[]"},
		{with(both, "dev/null=", "dev/nvidia1="), "", "[{nvidia 0 31-32}]"},
		{with(both, "dev/null=", "dev/nvidia1="), "CUDA_VISIBLE_DEVICES=0 SLURM_JOB_GPUS=1", "[{nvidia 0 31-32}]"},
		{with(both, mig+"gi1/ci0/access=", mig+"gi2/ci0/access="), "", "[{nvidia 0 0-3} {nvidia MIG-GPU-1/1/0 31-32} {nvidia MIG-GPU-1/2/0 31-32}]"},
		{with(kfd), "", "[{amd 0 8-9} {amd 1 0} {amd 2 0}]"},
		{with(kfd, "dev/null=", "dev/kfd=", "dev/dri/renderD129="), "", "[{amd 0 0}]"},
		{with(intel), "", "[{intel 0 0} {intel 1 0} {intel 2 1} {intel 3 1}]"},
		{with(intel), "ZE_AFFINITY_MASK=3", "[{intel 3 1}]"},
		{with(intel), "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE", "[{intel 0.0 0} {intel 0.1 0} {intel 1.0 1} {intel 1.1 1}]"},
		{with(intel, "dev/null=", "dev/dri/renderD129="), "", "[{intel 0 1} {intel 1 1}]"},
	} {
		if got := fmt.Sprint(GPUs(c.tree, strings.Fields(c.env), schedulers.GrantedGPUs(strings.Fields(c.env)))); got != c.want {
			t.Errorf("with %q: got %s, want %s", c.env, got, c.want)
		}
	}
}

func TestLimitsAndBridges(t *testing.T) {
	const limits, yama = "proc/self/limits=Max open files 1024 4096 files\nMax locked memory ", "proc/sys/kernel/yama/ptrace_scope="
	for entry, want := range map[string]job.Limits{
		limits + "65536 unlimited bytes": {},
		limits + "4096 65536 bytes":      {LockedMemory: true, LockedBytes: 65536},
		yama + "1":                       {},
		yama + "2":                       {NoPeerMemory: true},
	} {
		if got := Limits(deviceTree(entry)); got != want {
			t.Errorf("%q: got %+v", entry, got)
		}
	}
	if got := fmt.Sprint(Bridges(deviceTree("sys/class/net/virbr0/mtu=", "sys/class/net/br0/mtu="))); got != "[virbr0]" {
		t.Errorf("bridges: got %s", got)
	}
}
