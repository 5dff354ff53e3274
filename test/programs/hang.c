#include <mpi.h>
#include <stdio.h>

/* "input" is a named pipe, which opens when it has a writer. */
static void read_input(void) {
  fclose(fopen("input", "r"));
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
/* Rank 2 waits for its input, and the others for rank 2. Tests and the manual quote line numbers. */
