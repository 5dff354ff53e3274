// Package kubeflow reads a job of Kubeflow's MPI Operator, whose workers are pods that run sshd.
package kubeflow

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"mpishim/internal/machine"
	"mpishim/job"
	"mpishim/schedulers/scheduler"
)

const role = "K_MPI_JOB_ROLE"

// Scheduler is the MPI Operator.
type Scheduler struct{ scheduler.Defaults }

// Traits describes the MPI Operator.
func (Scheduler) Traits() scheduler.Traits {
	return scheduler.Traits{
		Name: "kubeflow", Title: "Kubeflow", UnknownToVendors: true,
		Patience: 10 * time.Minute, // a worker may still be pulling its image
		// The launcher's pod has its GPUs hidden.
		Variables: scheduler.Variables{Job: role, Host: job.Names{role, "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES"}},
	}
}

// Present reports whether this is the launcher's pod.
func (Scheduler) Present(sys machine.System) bool { return sys.Env.Get(role) == "launcher" }

// Allocation reads lines of "HOST slots=N" or "HOST:N", whichever library the operator has written them for.
func (Scheduler) Allocation(sys machine.System) (job.Allocation, error) {
	file := hostFile(sys)
	fallback := cmp.Or(sys.Env.Get("OMPI_MCA_orte_set_default_slots"), sys.Env.Get("I_MPI_PERHOST"), "1")
	var lines []job.Share
	err := file.Read(sys, "a host and its slots", func(host string, rest []string) bool {
		count := strings.TrimLeft(strings.TrimPrefix(append(rest, fallback)[0], "slots="), ":")
		slots, err := strconv.ParseUint(count, 10, 16)
		lines = append(lines, job.Share{Host: host, Slots: int(slots)})
		return err == nil
	})
	if err != nil {
		return job.Allocation{}, err
	}
	shares, err := scheduler.ByHost(file.Path, lines)
	return job.Allocation{Shares: shares}, err
}

func hostFile(sys machine.System) scheduler.HostFile {
	for _, name := range []string{"OMPI_MCA_orte_default_hostfile", "I_MPI_HYDRA_HOST_FILE", "HYDRA_HOST_FILE"} {
		if sys.Env.Get(name) != "" {
			return scheduler.FileOf(sys, name)
		}
	}
	return scheduler.HostFile{Variable: "the host file", Path: "/etc/mpi/hostfile"}
}

// Login waits for workers, which the operator starts along with the launcher.
func (Scheduler) Login(_ machine.System, shell job.Bootstrap) job.Bootstrap {
	shell.NotYet = []string{
		"Could not resolve hostname", "Connection refused", "No route to host", "Network is unreachable", "timed out",
		"kex_exchange_identification", "got no answer",
	}
	return shell
}

// Check names the host file.
func (Scheduler) Check(sys machine.System, _ job.Allocation) []scheduler.Finding {
	return []scheduler.Finding{{Text: "the workers are those of " + hostFile(sys).Path + ", and are awaited until their sshd answers"}}
}
