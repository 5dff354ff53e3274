#!/bin/bash
# For a Cray with PBS and ALPS. Submit with: qsub -v PROGRAM=./app alps.sh
#PBS -N mpishim
#PBS -l mppwidth=4
#PBS -l mppnppn=2
#PBS -l walltime=00:10:00

cd "$PBS_O_WORKDIR" || exit

# This becomes an aprun command with -n 4 -N 2; --dry-run shows it.
mpirun -n 4 -ppn 2 "$PROGRAM"
