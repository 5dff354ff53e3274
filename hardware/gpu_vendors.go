package hardware

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
)

const (
	nvidiaGPUs         = "proc/driver/nvidia/gpus"
	nvidiaCapabilities = "proc/driver/nvidia/capabilities"
	amdNodes           = "sys/class/kfd/kfd/topology/nodes"
)

// nvidiaUnits counts in the order of the PCI bus, as CUDA_DEVICE_ORDER=PCI_BUS_ID does.
func nvidiaUnits(root fs.FS, _ job.Env, cards []string) []unit {
	var units []unit
	for _, address := range cards {
		about := attribute(root, nvidiaGPUs+"/"+address+"/information")
		minor, uuid := field(about, "Device Minor:"), field(about, "GPU UUID:")
		// One kind of container lists only its own GPUs here. Another, and a cgroup, lists them all.
		if about == "" && present(root, nvidiaGPUs) || minor != "" && withheld(root, "dev/nvidia"+minor) {
			continue
		}
		whole := unit{address: address, uuid: uuid}
		instances := nvidiaCapabilities + "/gpu" + minor + "/mig"
		for _, instance := range numbered(root, instances, "gi") {
			for _, part := range numbered(root, fmt.Sprintf("%s/gi%d", instances, instance), "ci") {
				access := attribute(root, fmt.Sprintf("%s/gi%d/ci%d/access", instances, instance, part))
				// These files are for reading alone, so whether they exist is all that we can ask.
				if present(root, "dev/nvidia-caps/nvidia-cap"+field(access, "DeviceFileMinor:")) || !present(root, "dev/nvidia-caps") {
					whole.parts = append(whole.parts, fmt.Sprintf("MIG-%s/%d/%d", uuid, instance, part))
				}
			}
		}
		units = append(units, whole)
	}
	return units
}

// amdUnits counts as ROCm does: the kernel driver's nodes, whose order is not that of the bus, and of
// which a partitioned card has several.
func amdUnits(root fs.FS, _ job.Env, cards []string) []unit {
	if withheld(root, "dev/kfd") {
		return nil
	}
	nodes := numbered(root, amdNodes, "")
	if len(nodes) == 0 {
		return wholeCards(cards)
	}
	var units []unit
	for _, node := range nodes {
		properties := attribute(root, fmt.Sprintf("%s/%d/properties", amdNodes, node))
		number := func(name string) uint64 {
			value, _ := strconv.ParseUint(field(properties, name+" "), 10, 64)
			return value
		}
		if number("simd_count") == 0 || withheld(root, fmt.Sprint("dev/dri/renderD", number("drm_render_minor"))) {
			continue
		}
		// The last three bits number a card's partitions.
		location := number("location_id")
		units = append(units, unit{
			address: fmt.Sprintf("%04x:%02x:%02x.0", number("domain"), location>>8, location>>3&0x1f),
			uuid:    fmt.Sprintf("GPU-%016x", number("unique_id")),
		})
	}
	return units
}

// intelUnits counts as Level Zero does: each tile is a device, unless the hierarchy is COMPOSITE.
func intelUnits(root fs.FS, env job.Env, cards []string) []unit {
	var units []unit
	number := 0
	for _, address := range cards {
		card := pciDevices + address
		nodes := entriesLike(root, card+"/drm", "renderD")
		// The one on the first bus is part of the processor.
		if strings.HasPrefix(address, "0000:00:") || len(nodes) > 0 && withheld(root, "dev/dri/"+nodes[0]) {
			continue
		}
		tiles := len(numbered(root, card, "tile")) // the driver xe
		for _, name := range entriesLike(root, card+"/drm", "card") {
			tiles = cmp.Or(tiles, len(numbered(root, card+"/drm/"+name+"/gt", "gt"))) // the driver i915
		}
		whole := unit{address: address}
		if env.Get("ZE_FLAT_DEVICE_HIERARCHY") != "COMPOSITE" {
			units = append(units, slices.Repeat([]unit{whole}, max(tiles, 1))...)
			continue
		}
		for tile := 0; tile < tiles && tiles > 1; tile++ {
			whole.parts = append(whole.parts, fmt.Sprintf("%d.%d", number, tile))
		}
		units, number = append(units, whole), number+1
	}
	return units
}

func wholeCards(addresses []string) []unit {
	units := make([]unit, len(addresses))
	for i, address := range addresses {
		units[i].address = address
	}
	return units
}

// withheld reports whether a device is closed to us. A copy of a host's sysfs comes with no /dev at all.
func withheld(root fs.FS, device string) bool {
	return !canOpen(root, device) && present(root, "dev/null")
}

// numbered lists, in order, the numbers that follow prefix in the names in a folder.
func numbered(root fs.FS, folder, prefix string) []int {
	var numbers []int
	for _, name := range entriesLike(root, folder, prefix) {
		if number, err := strconv.Atoi(name[len(prefix):]); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}
