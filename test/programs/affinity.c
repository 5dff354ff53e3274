/* Each rank prints the CPUs that it may use after MPI_Init, when a library would have bound it again. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank;
  char line[4096], cpus[4096];

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  FILE *status = fopen("/proc/self/status", "r");
  while (status && fgets(line, sizeof line, status)) {
    if (sscanf(line, "Cpus_allowed_list: %4095s", cpus) == 1) printf("%d %s\n", rank, cpus);
  }
  MPI_Finalize();
  return 0;
}
