/* meet serve CLIENTS | meet call NUMBER: the server publishes a port and accepts so many jobs in turn. Each
 * pair of jobs merges, and all their ranks add up their numbers; the server's are 1. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char service[] = "meeting-point";
static char port[MPI_MAX_PORT_NAME];
static int rank;

static void add_up(MPI_Comm others, int number, const char *role) {
  MPI_Comm all;
  int size, sum, *numbers, *own;

  MPI_Intercomm_merge(others, number > 1, &all);
  MPI_Comm_size(all, &size);
  own = malloc(size * sizeof *own), numbers = malloc(size * sizeof *numbers);
  for (int i = 0; i < size; i++) own[i] = number;
  MPI_Alltoall(own, 1, MPI_INT, numbers, 1, MPI_INT, all);
  for (int i = sum = 0; i < size; i++) sum += numbers[i];
  if (rank == 0) printf("%s: %d ranks, sum %d\n", role, size, sum), fflush(stdout);
  MPI_Comm_free(&all);
  MPI_Comm_disconnect(&others);
}

int main(int argc, char **argv) {
  MPI_Comm others;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argv[1][0] == 's') {
    if (rank == 0) {
      MPI_Open_port(MPI_INFO_NULL, port);
      MPI_Publish_name(service, MPI_INFO_NULL, port);
      puts("published"), fflush(stdout);
    }
    for (int left = atoi(argv[2]); left > 0; left--) {
      MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others);
      add_up(others, 1, "server");
    }
    if (rank == 0) MPI_Unpublish_name(service, MPI_INFO_NULL, port);
  } else {
    if (rank == 0) MPI_Lookup_name(service, MPI_INFO_NULL, port);
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others);
    add_up(others, atoi(argv[2]), "client");
  }
  MPI_Finalize();
  return 0;
}
