package mpi

import (
	"syscall"

	"mpishim/job"
)

// PeerFailureSignal is how a dialect's launcher tells ranks that the job goes on without one, or 0. MPICH's
// ch3 device then asks for the key PMI_dead_processes.
func PeerFailureSignal(dialect job.Dialect) syscall.Signal {
	if dialect == job.DialectHydra {
		return syscall.SIGUSR1
	}
	return 0
}

// FaultToleranceVariable makes Open MPI 5 fail the calls that involve a dead rank, once it has been told of that.
const FaultToleranceVariable = "OMPI_MCA_mpi_ft_enable"

// TakesFailureEvents is false without it. Open MPI 4 aborts at such an event, also a rank that needs no other.
func TakesFailureEvents(world *job.World) bool {
	return world.Programs[0].Env.Has(FaultToleranceVariable)
}
