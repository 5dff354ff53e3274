/* ring [SIZE]: pass a token round all ranks, and check that the library's idea of who shares a host
 * agrees with the host names. Rank 0 prints each rank's host, in order:
 *
 *     ring ok: size 4, hosts n1 n1 n2 n2
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NAME = 256 };

static int rank, size;

static void expect(const char *what, int got, int want) {
  if (got == want) return;
  fprintf(stderr, "ring: rank %d: %s is %d, not %d\n", rank, what, got, want);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1); /* MPICH's MPI_Abort returns. */
}

static void pass_token(void) {
  int token = 1, left = (rank + size - 1) % size, right = (rank + 1) % size;

  if (size == 1) return;
  if (rank == 0) MPI_Send(&token, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
  MPI_Recv(&token, 1, MPI_INT, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  expect("the token", token++, left + 1);
  if (rank != 0) MPI_Send(&token, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
}

static void check_neighbours(char (*hosts)[NAME]) {
  int count = 0, sum = 0, shared_count, shared_sum;
  MPI_Comm shared;

  for (int other = 0; other < size; other++) {
    if (strcmp(hosts[other], hosts[rank]) != 0) continue;
    count++;
    sum += other;
  }
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared);
  MPI_Comm_size(shared, &shared_count);
  expect("the number of ranks that share memory", shared_count, count);
  MPI_Allreduce(&rank, &shared_sum, 1, MPI_INT, MPI_SUM, shared);
  expect("the sum of the ranks that share memory", shared_sum, sum);
  MPI_Comm_free(&shared);
}

int main(int argc, char **argv) {
  char host[NAME] = "", (*hosts)[NAME];

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc > 1) expect("the world's size", size, atoi(argv[1]));

  hosts = calloc(size, NAME);
  gethostname(host, NAME - 1);
  MPI_Allgather(host, NAME, MPI_CHAR, hosts, NAME, MPI_CHAR, MPI_COMM_WORLD);
  pass_token();
  check_neighbours(hosts);
  MPI_Barrier(MPI_COMM_WORLD);

  if (rank == 0) {
    printf("ring ok: size %d, hosts", size);
    for (int other = 0; other < size; other++) printf(" %s", hosts[other]);
    printf("\n");
  }
  free(hosts);
  MPI_Finalize();
  return 0;
}
