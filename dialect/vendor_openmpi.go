package dialect

import (
	"slices"
	"strconv"
	"strings"

	"mpishim/job"
)

func (v Vendor) spellOpenMPI(handover *job.Handover, spoken job.Dialect) {
	handover.Argv = append(handover.Argv, "--allow-run-as-root")
	handover.Argv = slices.Concat(handover.Argv, v.openMPIBootstrap(spoken), v.openMPIHosts(handover, spoken), []string{"--bind-to", "none"})
	switch stdin := v.Plan.Request.Stdin; {
	case stdin.All || len(stdin.Ranks) > 1:
		handover.Argv = append(handover.Argv, "--stdin", "all")
	case len(stdin.Ranks) == 1 && stdin.Ranks[0] != 0:
		handover.Argv = append(handover.Argv, "--stdin", strconv.Itoa(stdin.Ranks[0]))
	}
	// -x belongs to one program, so each repeats those of the entry.
	var forward []string
	for _, entry := range v.Forward {
		name, _, _ := strings.Cut(entry, "=")
		forward = append(forward, "-x", name)
	}
	v.Entry = append(forward, v.Entry...)
	v.addPrograms(handover, func(name, value string) []string { return []string{"-x", name + "=" + value} })
}

// openMPIHosts places the ranks. A host list serves only blocks that begin on the launcher's host or
// leave it out, since most releases move that host to the front. The sequential mapper serves the rest.
func (v Vendor) openMPIHosts(handover *job.Handover, spoken job.Dialect) []string {
	world := &v.Plan.World
	runs := world.Shares()
	list := vendorHostList(runs, ",")
	localFirst := world.HostOf(0).Local || !slices.ContainsFunc(world.UsedHosts(), func(host int) bool { return world.Host(host).Local })
	if job.InBlocks(runs) && localFirst && len(world.Programs) == 1 && len(list) <= maxVendorHostList && v.inAllocationOrder(runs) {
		return []string{"--host", list, "--map-by", "slot", "--oversubscribe"}
	}
	var file strings.Builder
	for rank := range world.Size() {
		file.WriteString(world.HostOf(rank).Name + "\n")
	}
	// Only the default host file runs on from one program to the next.
	handover.File = file.String()
	if spoken == job.DialectOpenMPI5 {
		return []string{"--default-hostfile", job.HandoverFile, "--map-by", "seq:oversubscribe"}
	}
	return []string{"--default-hostfile", job.HandoverFile, "--mca", "rmaps", "seq", "--oversubscribe"}
}

// inAllocationOrder reports whether runs would survive Open MPI's own reading of the allocation, whose
// order and slot counts beat those of a host list.
func (v Vendor) inAllocationOrder(runs []job.Share) bool {
	shares := v.Plan.Allocation.Shares
	return len(shares) == 0 || len(runs) <= len(shares) && slices.Equal(runs, shares[:len(runs)])
}

func (v Vendor) openMPIBootstrap(spoken job.Dialect) []string {
	option, remote := "--mca", "rsh"
	if spoken == job.DialectOpenMPI5 {
		option, remote = "--prtemca", "ssh"
	}
	switch way := v.VendorStart; {
	case way.Component != "":
		return []string{option, "plm", way.Component}
	case len(way.Shell) == 0:
		return nil
	case way.AsTasks:
		// A build with the scheduler's own library prefers that.
		return []string{
			option, "plm_" + remote + "_agent", strings.Join(way.Shell, " "),
			option, "plm_" + remote + "_no_tree_spawn", "1", "--leave-session-attached",
		}
	default:
		return []string{option, "plm", remote, option, "plm_" + remote + "_agent", strings.Join(way.Shell, " ")}
	}
}
