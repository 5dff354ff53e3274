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
)

type gpuVendor struct {
	name, id string
	drivers  []string
	// variables limit the GPUs that a program sees. The first that is set counts.
	variables []string
	// units lists what the vendor's runtime numbers from 0, given the vendor's cards.
	units func(root fs.FS, env job.Env, cards []string) []unit
}

var gpuVendors = []gpuVendor{
	{"nvidia", "0x10de", []string{"nvidia"}, []string{"CUDA_VISIBLE_DEVICES"}, nvidiaUnits},
	{"amd", "0x1002", []string{"amdgpu"}, []string{"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}, amdUnits},
	{"intel", "0x8086", []string{"i915", "xe"}, []string{"ZE_AFFINITY_MASK"}, intelUnits},
}

// A unit is a device that can be opened: a card, or a part of one that has a number of its own.
type unit struct {
	address, uuid string
	// parts names its pieces, if it is used piece by piece.
	parts []string
}

// GPUs lists the GPUs under root that a program started with env may use, in the order that it
// sees them. given, unless nil, holds their real numbers, which a scheduler may have hidden.
func GPUs(root fs.FS, env job.Env, given []string) []job.GPU {
	var gpus []job.GPU
	driven := present(root, pciDrivers)
	for _, vendor := range gpuVendors {
		cards := vendor.addresses(root, driven)
		if len(cards) == 0 {
			continue
		}
		units := vendor.units(root, env, cards)
		ids := vendor.visible(env, units)
		for i, id := range ids {
			number := id
			// Where the other jobs' GPUs are closed to us, they have not been counted.
			if id == strconv.Itoa(i) && len(given) == len(ids) && given[i] != "" && len(units) > len(ids) {
				number = given[i]
			}
			address, valid := addressOf(units, number)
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
	return display || accelerator && v.name == "amd"
}

func (v gpuVendor) visible(env job.Env, units []unit) []string {
	for _, name := range v.variables {
		if list, set := env.Lookup(name); set {
			return strings.Split(strings.ReplaceAll(list, " ", ""), ",")
		}
	}
	var ids []string
	for i, u := range units {
		if ids = append(ids, u.parts...); u.parts == nil {
			ids = append(ids, strconv.Itoa(i))
		}
	}
	return ids
}

// addressOf finds the card that id names: a number, Intel's NUMBER.TILE, or a UUID or its start. The address
// is empty for a UUID that cannot be traced.
func addressOf(units []unit, id string) (address string, valid bool) {
	if strings.HasPrefix(id, "GPU-") || strings.HasPrefix(id, "MIG-") {
		if i := slices.IndexFunc(units, func(u unit) bool { return strings.HasPrefix(u.uuid, id) || slices.Contains(u.parts, id) }); i >= 0 {
			return units[i].address, true
		}
		return "", true
	}
	id, _, _ = strings.Cut(id, ".")
	number, err := strconv.Atoi(id)
	if err != nil || number < 0 || number >= len(units) {
		return "", false
	}
	return units[number].address, true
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
