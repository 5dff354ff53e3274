package hardware

import (
	"io/fs"
	"slices"
	"strings"
)

// memoryModules are the kernel modules through which MPI libraries move or register memory, each with
// the files that give it away where sysfs does not list it, as in a container.
var memoryModules = []struct {
	name  string
	files []string
}{
	{"knem", []string{"dev/knem"}},
	{"xpmem", []string{"dev/xpmem"}},
	{"gdrdrv", []string{"dev/gdrdrv"}},
	{"nvidia", []string{"dev/nvidiactl", "dev/nvidia0", "proc/driver/nvidia", "dev/dxg"}}, // the last is WSL's
	{"amdgpu", []string{"dev/kfd"}},
	{"habanalabs", []string{"dev/accel", "dev/hl0"}},
	{"ib_uverbs", []string{"dev/infiniband"}},
}

// Modules lists the kernel modules under root that an MPI library could move data through. It sees
// those of GPUs that the job was not given, too.
func Modules(root fs.FS) []string {
	loaded := func(name string) bool { return present(root, "sys/module/"+name) }
	if !present(root, "sys/module") {
		list := "\n" + attribute(root, "proc/modules")
		loaded = func(name string) bool { return strings.Contains(list, "\n"+name+" ") }
	}
	var found []string
	for _, module := range memoryModules {
		if loaded(module.name) || slices.ContainsFunc(module.files, func(file string) bool { return present(root, file) }) {
			found = append(found, module.name)
		}
	}
	return found
}
