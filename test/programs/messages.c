/* messages: time a ping-pong and an allreduce of 8 bytes and of 1 MiB between two ranks. It prints the
 * table of Intel's IMB-MPI1, and stands in for it with Open MPI, which cannot load that binary. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { LARGE = 1 << 20 };

static float from[LARGE / sizeof(float)], to[LARGE / sizeof(float)];
static int rank;

static void ping_pong(int bytes) {
  if (rank == 0) MPI_Send(from, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  MPI_Recv(to, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(from, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

static void allreduce(int bytes) {
  MPI_Allreduce(from, to, bytes / sizeof(float), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static void measure(void (*step)(int), int messages, int bytes, int steps) {
  for (int i = 0; i < steps / 10; i++) step(bytes);
  double start = MPI_Wtime();
  for (int i = 0; i < steps; i++) step(bytes);
  if (rank == 0) printf("%d %d %.4f\n", bytes, steps, (MPI_Wtime() - start) * 1e6 / steps / messages);
}

static void benchmark(const char *name, void (*step)(int), int messages) {
  if (rank == 0) printf("# Benchmarking %s\n", name);
  measure(step, messages, 8, 50000);
  measure(step, messages, LARGE, 150);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (size_t i = 0; i < LARGE / sizeof(float); i++) from[i] = 1;
  /* The first case takes 30 ms, and would time the end of the launch along with the messages. */
  usleep(500000);
  benchmark("PingPong", ping_pong, 2);
  benchmark("Allreduce", allreduce, 1);
  MPI_Finalize();
  return 0;
}
