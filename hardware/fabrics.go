package hardware

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"mpishim/internal/intset"
	"mpishim/job"
)

const (
	vendorMellanox = "0x15b3"
	vendorIntel    = "0x8086"
	vendorAmazon   = "0x1d0f"
)

// Fabrics lists the ports of the RDMA and other fast network devices under root, up or down. A port
// is active only if ranks could open its device. env is theirs.
func Fabrics(root fs.FS, env job.Env) []job.Port {
	var ports []job.Port
	for _, device := range entryNames(root, "sys/class/infiniband") {
		ports = append(ports, verbsPorts(root, device)...)
	}
	for _, device := range entryNames(root, "sys/class/cxi") {
		ports = append(ports, slingshotPort(root, device, env))
	}
	for _, device := range entriesLike(root, "sys/class/gni", "kgni") {
		ports = append(ports, job.Port{Device: device, Number: 1, Fabric: job.FabricAries, Driver: "kgni", Active: true})
	}
	return ports
}

func verbsPorts(root fs.FS, device string) []job.Port {
	folder := "sys/class/infiniband/" + device
	driver := verbsDriver(root, folder)
	var ports []job.Port
	for _, number := range entryNames(root, folder+"/ports") {
		at := folder + "/ports/" + number
		port := job.Port{Device: device, Driver: driver, Fabric: verbsFabric(driver, attribute(root, at+"/link_layer"))}
		port.Number, _ = strconv.Atoi(number)
		port.Near, _ = intset.ParseUpTo(attribute(root, folder+"/device/local_cpulist"), job.MaxCPUs)
		// The file reads "4: ACTIVE".
		switch state := attribute(root, at+"/state"); {
		case strings.HasSuffix(state, "INIT"):
			port.Trouble = "no subnet manager has set it up"
		case !strings.HasSuffix(state, "ACTIVE"):
			port.Trouble = "link down"
		default:
			port.Trouble = troubleOpening(root, deviceFiles(root, device, driver))
		}
		if port.Active = port.Trouble == ""; port.Active {
			port.Abilities = abilities(root, folder, port)
		}
		ports = append(ports, port)
	}
	if len(ports) == 0 {
		// It is an RDMA device all the same, and so rules out a choice of TCP.
		return []job.Port{{Device: device, Driver: driver, Fabric: job.FabricUnknown, Trouble: "no ports"}}
	}
	return ports
}

// deviceFiles lists the files through one of which a process drives an adapter.
func deviceFiles(root fs.FS, device, driver string) []string {
	if driver == "hfi1" {
		return []string{"dev/" + device}
	}
	names := entryNames(root, "sys/class/infiniband/"+device+"/device/infiniband_verbs")
	if len(names) == 0 {
		names = entriesLike(root, "dev/infiniband", "uverbs")
	}
	if len(names) == 0 {
		return []string{"dev/infiniband/uverbs0"}
	}
	for i, name := range names {
		names[i] = "dev/infiniband/" + name
	}
	return names
}

// troubleOpening is "" if one of the files can be opened. A container shows its host's sysfs, devices or not.
func troubleOpening(root fs.FS, files []string) string {
	if slices.ContainsFunc(files, func(file string) bool { return canOpen(root, file) }) {
		return ""
	}
	return "/" + files[0] + " cannot be opened"
}

func abilities(root fs.FS, folder string, port job.Port) (found []job.Ability) {
	// The file reads "ChipABI 3.0, ChipRev 7.17, SW Compat 3". CN5000 has revision 8, and is not Intel's.
	_, revision, known := strings.Cut(attribute(root, folder+"/boardversion"), "ChipRev ")
	if port.Fabric == job.FabricOmniPath && (strings.HasPrefix(revision, "7.") || !known && attribute(root, folder+"/device/vendor") == vendorIntel) {
		found = append(found, job.AblePSM2)
	}
	if canOpen(root, "dev/infiniband/rdma_cm") && hasAddress(root, folder, port.Number) {
		found = append(found, job.AbleRDMACM)
	}
	return found
}

// verbsDriver judges by the device's name last, since udev may rename it.
func verbsDriver(root fs.FS, folder string) string {
	if link, err := fs.ReadLink(root, folder+"/device/driver"); err == nil {
		// Mellanox's sub-functions have drivers such as mlx5_core.sf.
		driver, _, _ := strings.Cut(path.Base(link), "_core")
		return driver
	}
	name, _, _ := strings.Cut(path.Base(folder), "_")
	switch vendor, id := attribute(root, folder+"/device/vendor"), attribute(root, folder+"/device/device"); {
	case vendor == vendorMellanox && (id == "0x1003" || id == "0x1007" || name == "mlx4"):
		return "mlx4"
	case vendor == vendorMellanox:
		return "mlx5"
	case vendor == vendorAmazon:
		return "efa"
	}
	return name
}

func verbsFabric(driver, linkLayer string) job.Fabric {
	switch mellanox := driver == "mlx4" || driver == "mlx5"; {
	case driver == "hfi1": // Its link layer reads InfiniBand too.
		return job.FabricOmniPath
	case driver == "efa":
		return job.FabricEFA
	case mellanox && linkLayer == "InfiniBand":
		return job.FabricInfiniBand
	case mellanox && linkLayer == "Ethernet":
		return job.FabricRoCE
	}
	return job.FabricUnknown
}

func slingshotPort(root fs.FS, device string, env job.Env) job.Port {
	port := job.Port{Device: device, Number: 1, Fabric: job.FabricSlingshot, Driver: "cxi", Trouble: troubleOpening(root, []string{"dev/" + device})}
	interfaces := "sys/class/cxi/" + device + "/device/net"
	for _, name := range entryNames(root, interfaces) {
		if attribute(root, interfaces+"/"+name+"/operstate") == "down" {
			port.Trouble = "link down"
		}
	}
	// Without this libfabric asks the adapter for a service of the user's, which we cannot.
	if env.Get("SLINGSHOT_VNIS") != "" {
		port.Abilities = []job.Ability{job.AbleVNI}
	}
	port.Active = port.Trouble == ""
	return port
}

// Bridges lists the interfaces that Docker and libvirt make. They have the same address on every
// host, and lead to no other.
func Bridges(root fs.FS) []string {
	var found []string
	for _, name := range []string{"docker0", "virbr0"} {
		if present(root, "sys/class/net/"+name) {
			found = append(found, name)
		}
	}
	return found
}
