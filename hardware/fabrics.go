package hardware

import (
	"io/fs"
	"path"
	"strconv"
	"strings"

	"mpishim/job"
)

const (
	vendorMellanox = "0x15b3"
	vendorAmazon   = "0x1d0f"
)

// Fabrics lists the ports of the RDMA and other fast network devices under root, up or down.
func Fabrics(root fs.FS) []job.Port {
	var ports []job.Port
	for _, device := range entryNames(root, "sys/class/infiniband") {
		ports = append(ports, verbsPorts(root, device)...)
	}
	for _, device := range entryNames(root, "sys/class/cxi") {
		ports = append(ports, slingshotPort(root, device))
	}
	for _, device := range entryNames(root, "sys/class/gni") {
		if strings.HasPrefix(device, "kgni") {
			ports = append(ports, job.Port{Device: device, Number: 1, Fabric: job.FabricAries, Driver: "kgni", Active: true})
		}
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
		// The file reads "4: ACTIVE".
		switch state := attribute(root, at+"/state"); {
		case strings.HasSuffix(state, "INIT"):
			port.Trouble = "no subnet manager has set it up"
		case !strings.HasSuffix(state, "ACTIVE"):
			port.Trouble = "link down"
		case lacksDevice(root, "dev/infiniband") && port.Fabric != job.FabricOmniPath:
			port.Trouble = "/dev/infiniband is missing"
		}
		port.Active = port.Trouble == ""
		ports = append(ports, port)
	}
	if len(ports) == 0 {
		// It is an RDMA device all the same, and so rules out a choice of TCP.
		return []job.Port{{Device: device, Driver: driver, Fabric: job.FabricUnknown, Trouble: "no ports"}}
	}
	return ports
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

func slingshotPort(root fs.FS, device string) job.Port {
	port := job.Port{Device: device, Number: 1, Fabric: job.FabricSlingshot, Driver: "cxi", Active: true}
	interfaces := "sys/class/cxi/" + device + "/device/net"
	for _, name := range entryNames(root, interfaces) {
		if attribute(root, interfaces+"/"+name+"/operstate") == "down" {
			port.Active, port.Trouble = false, "link down"
		}
	}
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

// lacksDevice reports whether a device is missing from a /dev that is otherwise in use, as in a
// container. A copy of a host's sysfs comes with no /dev at all.
func lacksDevice(root fs.FS, name string) bool {
	return !present(root, name) && present(root, "dev/null")
}

func present(root fs.FS, name string) bool {
	_, err := fs.Stat(root, name)
	return err == nil
}

func attribute(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(data))
}

func entryNames(root fs.FS, folder string) []string {
	entries, _ := fs.ReadDir(root, folder)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}
