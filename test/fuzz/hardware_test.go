package fuzz

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/hardware"
	"mpishim/job"
	"mpishim/placement"
)

// hardwareFiles are the kernel's texts, which FuzzHardware fills in this order, with a value to begin from.
var hardwareFiles = [][2]string{
	{"sys/devices/system/cpu/online", "0-3"},
	{"sys/devices/system/cpu/cpu0/topology/thread_siblings_list", "0,2"},
	{"sys/devices/system/cpu/cpu1/topology/thread_siblings_list", "1,3"},
	{"sys/devices/system/cpu/cpu0/topology/core_siblings_list", "0-3"},
	{"sys/devices/system/cpu/cpu1/topology/core_siblings_list", "0-3"},
	{"sys/devices/system/cpu/cpu0/cache/index1/level", "2"},
	{"sys/devices/system/cpu/cpu0/cache/index1/shared_cpu_list", "0-3"},
	{"sys/devices/system/cpu/cpu0/cache/index2/level", "3"},
	{"sys/devices/system/cpu/cpu0/cache/index2/shared_cpu_list", "0-3"},
	{"sys/devices/system/node/online", "0-1"},
	{"sys/devices/system/node/node0/cpulist", "0,2"},
	{"sys/devices/system/node/node1/cpulist", "1,3"},
	{"sys/bus/pci/devices/0000:3b:00.0/vendor", "0x10de"},
	{"sys/bus/pci/devices/0000:3b:00.0/class", "0x030200"},
	{"sys/bus/pci/devices/0000:3b:00.0/local_cpulist", ""},
	{"sys/bus/pci/devices/0000:3b:00.0/local_cpus", "00,00000005"},
	{"sys/bus/pci/devices/0000:3b:00.0/numa_node", "0"},
	{"sys/class/infiniband/mlx5_0/device/vendor", "0x15b3"},
	{"sys/class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE"},
	{"sys/class/infiniband/mlx5_0/ports/1/link_layer", "InfiniBand"},
	{"proc/self/limits", "Max locked memory 65536 65536 bytes"},
	{"proc/sys/kernel/yama/ptrace_scope", "1"},
}

// FuzzHardware shows that synthetic topologies and the kernel's texts give CPUs that ranks can be bound to.
func FuzzHardware(f *testing.F) {
	var usual []string
	for _, file := range hardwareFiles {
		usual = append(usual, file[1])
	}
	f.Add("package:2 [numa] l3:2 core:2 pu:2(indexes=2*8:1*2)", strings.Join(usual, "\n"), "0")
	f.Add("Socket:1 group:2 core:2 pu:1(indexes=0,2,1,3)", "0\n0", "GPU-1f,0.1")
	f.Fuzz(func(t *testing.T, synthetic, texts, visible string) {
		if topology, err := hardware.Synthetic(synthetic); err == nil {
			checkTopology(t, topology)
		} else {
			checkRefusal(t, err)
		}
		root := fstest.MapFS{}
		for i, text := range strings.SplitN(texts, "\n", len(hardwareFiles)) {
			if strings.Contains(text, "-") && longestNumber(text) > 4 {
				return
			}
			root[hardwareFiles[i][0]] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		if topology, err := hardware.Topology(root, nil); err == nil {
			checkTopology(t, topology)
		}
		for _, gpu := range hardware.GPUs(root, job.Env{"CUDA_VISIBLE_DEVICES=" + visible}, nil) {
			checkSet(t, gpu.Near)
		}
		for _, port := range hardware.Fabrics(root, nil) {
			if port.Active == (port.Trouble != "") {
				t.Errorf("%+v is both up and down", port)
			}
		}
		hardware.Limits(root)
	})
}

func checkTopology(t *testing.T, topology job.Topology) {
	t.Helper()
	if count := len(topology.CPUs); count == 0 || count > job.MaxCPUs || len(topology.Usable()) != count {
		t.Fatalf("%d CPUs have the numbers %s", count, topology.Usable())
	}
	if len(topology.CPUs) > 256 {
		return
	}
	for d := range slices.Values(dialects) {
		request := job.Request{Dialect: d, Programs: []job.Program{{Argv: []string{"app"}}}}
		checkPlacement(t, placement.Input{Request: request, Hostname: "n1"}, topology)
	}
}
