/* spawn_where COUNT [KEY VALUE]...: spawn so many children with these info keys, and print the universe and each
 * child's host, in order. With the key "abort", the last child aborts with that code. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  MPI_Comm others;
  MPI_Info info;
  char host[64] = "";
  int *universe, isSet, count = atoi(argv[1]), rank;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_get_parent(&others);
  if (others != MPI_COMM_NULL) {
    if (rank == count - 1 && argc > 3 && !strcmp(argv[2], "abort")) {
      MPI_Abort(MPI_COMM_WORLD, atoi(argv[3]));
      for (;;) pause(); /* MPICH's MPI_Abort returns, and leaves the rest to the launcher. */
    }
    gethostname(host, sizeof host - 1);
    MPI_Send(host, sizeof host, MPI_CHAR, 0, 0, others);
  } else {
    MPI_Info_create(&info);
    for (int i = 2; i + 1 < argc; i += 2) MPI_Info_set(info, argv[i], argv[i + 1]);
    if (count > 0) MPI_Comm_spawn(argv[0], argv + 1, count, info, 0, MPI_COMM_SELF, &others, MPI_ERRCODES_IGNORE);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &isSet);
    isSet ? printf("universe %d:", *universe) : printf("no universe:");
    for (int child = 0; child < count; child++) {
      MPI_Recv(host, sizeof host, MPI_CHAR, child, 0, others, MPI_STATUS_IGNORE);
      printf(" %s", host);
    }
    puts("");
  }
  if (count > 0) MPI_Comm_disconnect(&others);
  MPI_Finalize();
  return 0;
}
