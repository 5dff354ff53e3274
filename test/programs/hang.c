#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void read_input(void) {
  while (access("input", F_OK)) sleep(1);
}

int main(void) {
  int rank;

  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  puts("ready");
  fflush(stdout);

  if (rank == 2) read_input();
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
/* Rank 2 waits for the file "input", and the others for rank 2. Tests and the manual quote line numbers. */
