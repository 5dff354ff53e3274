#!/bin/bash
# Submit with: qsub -v PROGRAM=./app pbs.sh
# Under Torque, ask for -l nodes=2:ppn=2 in place of the select line.
#PBS -N mpishim
#PBS -l select=2:ncpus=2:mpiprocs=2
#PBS -l walltime=00:10:00

cd "$PBS_O_WORKDIR" || exit

# Load your MPI's module here, and mpishim's, in either order.

# With no -n, one rank starts for each line of $PBS_NODEFILE.
mpirun "$PROGRAM"
