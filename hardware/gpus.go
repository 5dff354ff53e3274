package hardware

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

const (
	pciDevices = "sys/bus/pci/devices/"
	pciDrivers = "sys/bus/pci/drivers"
	nvidiaGPUs = "proc/driver/nvidia/gpus"
)

type gpuVendor struct {
	name, id string
	drivers  []string
	// variables limit the GPUs that a program sees. The first that is set counts.
	variables []string
}

var gpuVendors = []gpuVendor{
	{"nvidia", "0x10de", []string{"nvidia"}, []string{"CUDA_VISIBLE_DEVICES"}},
	{"amd", "0x1002", []string{"amdgpu"}, []string{"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}},
	{"intel", "0x8086", []string{"i915", "xe"}, []string{"ZE_AFFINITY_MASK"}},
}

// GPUs lists the GPUs under root that a program started with env may use, in the order that it
// sees them. given, unless nil, holds their real numbers, which a scheduler may have hidden.
func GPUs(root fs.FS, env job.Env, given []string) []job.GPU {
	var gpus []job.GPU
	driven := present(root, pciDrivers)
	for _, vendor := range gpuVendors {
		addresses := vendor.addresses(root, driven)
		if len(addresses) == 0 {
			continue
		}
		ids := vendor.visible(env, len(addresses))
		for i, id := range ids {
			number := id
			if id == strconv.Itoa(i) && len(given) == len(ids) && given[i] != "" {
				number = given[i]
			}
			address, valid := addressOf(root, addresses, number)
			if !valid {
				break // CUDA ignores the rest of a list from its first bad entry.
			}
			gpus = append(gpus, job.GPU{Vendor: vendor.name, ID: id, Near: cpusNear(root, address)})
		}
	}
	return gpus
}

// addresses lists the vendor's GPUs in PCI order. A server has hundreds of PCI devices, so only
// those of the vendor's drivers are read, where the tree tells drivers at all.
func (v gpuVendor) addresses(root fs.FS, driven bool) []string {
	var candidates []string
	if driven {
		for _, driver := range v.drivers {
			candidates = append(candidates, entryNames(root, pciDrivers+"/"+driver)...)
		}
	} else {
		candidates = entryNames(root, strings.TrimSuffix(pciDevices, "/"))
	}
	slices.Sort(candidates)
	return slices.DeleteFunc(candidates, func(address string) bool { return !v.computesAt(root, address) })
}

func (v gpuVendor) computesAt(root fs.FS, address string) bool {
	if !strings.Contains(address, ":") || attribute(root, pciDevices+address+"/vendor") != v.id {
		return false
	}
	class := attribute(root, pciDevices+address+"/class")
	display, accelerator := strings.HasPrefix(class, "0x03"), strings.HasPrefix(class, "0x1200")
	switch v.name {
	case "nvidia":
		// A container lists only the GPUs that it was given.
		return display && (present(root, nvidiaGPUs+"/"+address) || !present(root, nvidiaGPUs))
	case "amd":
		return (display || accelerator) && !lacksDevice(root, "dev/kfd")
	}
	return display && !strings.HasPrefix(address, "0000:00:") // That one is part of the processor.
}

func (v gpuVendor) visible(env job.Env, count int) []string {
	for _, name := range v.variables {
		if list, set := env.Lookup(name); set {
			return strings.Split(strings.ReplaceAll(list, " ", ""), ",")
		}
	}
	ids := make([]string, count)
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	return ids
}

// addressOf finds the GPU that id names: a number, Intel's NUMBER.TILE, or a UUID. The address is
// empty for a UUID that cannot be traced, such as that of a part of a GPU.
func addressOf(root fs.FS, addresses []string, id string) (address string, valid bool) {
	if strings.HasPrefix(id, "GPU-") || strings.HasPrefix(id, "MIG-") {
		for _, address := range addresses {
			if strings.Contains(attribute(root, nvidiaGPUs+"/"+address+"/information"), id) {
				return address, true
			}
		}
		return "", true
	}
	id, _, _ = strings.Cut(id, ".")
	number, err := strconv.Atoi(id)
	if err != nil || number < 0 || number >= len(addresses) {
		return "", false
	}
	return addresses[number], true
}

func cpusNear(root fs.FS, address string) intset.Set {
	if address == "" {
		return nil
	}
	device := pciDevices + address
	if cpus, _ := intset.Parse(attribute(root, device+"/local_cpulist")); len(cpus) > 0 {
		return cpus
	}
	if cpus := maskedCPUs(attribute(root, device+"/local_cpus")); len(cpus) > 0 {
		return cpus
	}
	cpus, _ := intset.Parse(attribute(root, "sys/devices/system/node/node"+attribute(root, device+"/numa_node")+"/cpulist"))
	return cpus
}

// maskedCPUs reads the kernel's form "ff,0000ffff": words of 32 bits, the highest first.
func maskedCPUs(mask string) intset.Set {
	const wordBits = 32
	var cpus intset.Set
	words := strings.Split(mask, ",")
	slices.Reverse(words)
	for i, word := range words {
		bits, _ := strconv.ParseUint(word, 16, wordBits)
		for bit := range wordBits {
			if bits&(1<<bit) != 0 {
				cpus = append(cpus, i*wordBits+bit)
			}
		}
	}
	return cpus
}
