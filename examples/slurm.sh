#!/bin/bash
# Submit with: sbatch slurm.sh ./app [arguments]
#SBATCH --job-name=mpishim
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=10

# Load your MPI's module here, and mpishim's, in either order.

# With no -n, one rank starts for each of Slurm's tasks.
mpirun "$@"
