/* The last rank ends as the argument says. The others notice, shrink their communicator and finish. */
#include <mpi.h>
#include <mpi-ext.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  MPI_Comm survivors;
  int rank, size, one = 1, count;

  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == size - 1) {
    if (strcmp(argv[1], "kill") == 0) raise(SIGKILL);
    if (strcmp(argv[1], "host") != 0) _exit(atoi(argv[1]));
    kill(getppid(), SIGKILL);
    pause();
  }
  while (MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS) {}
  MPIX_Comm_revoke(MPI_COMM_WORLD);
  MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors);
  MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, survivors);
  printf("%d survivors\n", count);
  return MPI_Finalize();
}
