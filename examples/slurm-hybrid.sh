#!/bin/bash
# One rank on each node, with two threads. Submit with: sbatch slurm-hybrid.sh ./app [arguments]
#SBATCH --job-name=mpishim-hybrid
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --time=10

# Load your MPI's module here, and mpishim's, in either order.

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK

# The plan goes to the job's log: hosts, cores, and each variable with its reason.
mpirun --dry-run "$@"
mpirun "$@"
