/* faulty ACT N: join the job, print "ready", and then:
 *
 *     finish  print N lines and end well     flood  print lines without end     wait  sleep
 *     exit    with N, without MPI_Finalize   abort  with N                      die   by SIGKILL
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  const char *act = argv[1];
  int number = atoi(argv[2]);

  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  printf("%s", "ready\n");
  fflush(stdout);
  if (strcmp(act, "finish") == 0) {
    while (number-- > 0) puts("line");
    return MPI_Finalize();
  }
  if (strcmp(act, "exit") == 0) return number;
  if (strcmp(act, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, number);
  if (strcmp(act, "die") == 0) raise(SIGKILL);
  while (strcmp(act, "flood") == 0) puts("line");
  for (;;) pause();
}
