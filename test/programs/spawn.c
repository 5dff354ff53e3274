/* spawn [HOST [WDIR]]: start three children of this program with MPI_Comm_spawn_multiple, two with one
 * argument and one with another, and exchange data with each. The first parent prints what they report:
 *
 *     child 2 of 3: app 1, argument "b c", host n2, 3 on it, in /tmp
 *
 * With SPAWN_FAIL set, the last child exits with that status in place of answering.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHILDREN = 3, TEXT = 1024 };

static int attribute(int key) {
  int *value, found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
  return found ? *value : -1;
}

static MPI_Comm be_parent(int rank, int argc, char **argv) {
  char *commands[] = {argv[0], argv[0]}, *first[] = {"a", NULL}, *second[] = {"b c", NULL}, **arguments[] = {first, second};
  int counts[] = {2, 1};
  MPI_Info infos[2];
  MPI_Comm children;

  MPI_Info_create(&infos[0]);
  if (argc > 1) MPI_Info_set(infos[0], "host", argv[1]);
  if (argc > 2) MPI_Info_set(infos[0], "wdir", argv[2]);
  infos[1] = infos[0];
  MPI_Comm_spawn_multiple(2, commands, arguments, counts, infos, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
  MPI_Info_free(&infos[0]);
  if (rank != 0) return children;

  printf("universe %d\n", attribute(MPI_UNIVERSE_SIZE));
  for (int child = 0; child < CHILDREN; child++) {
    char report[TEXT];
    MPI_Send(&child, 1, MPI_INT, child, 0, children);
    MPI_Recv(report, TEXT, MPI_CHAR, child, 0, children, MPI_STATUS_IGNORE);
    puts(report);
  }
  return children;
}

static void be_child(MPI_Comm parents, int rank, const char *argument) {
  char report[TEXT], host[256] = "", dir[512];
  int size, number, neighbours;
  MPI_Comm shared;

  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared);
  MPI_Comm_size(shared, &neighbours);
  MPI_Comm_free(&shared);
  gethostname(host, sizeof host - 1);
  MPI_Recv(&number, 1, MPI_INT, 0, 0, parents, MPI_STATUS_IGNORE);
  if (rank == CHILDREN - 1 && getenv("SPAWN_FAIL")) exit(atoi(getenv("SPAWN_FAIL")));
  snprintf(report, TEXT, "child %d of %d: app %d, argument \"%s\", host %s, %d on it, in %s", number, size,
           attribute(MPI_APPNUM), argument, host, neighbours, getcwd(dir, sizeof dir));
  MPI_Send(report, TEXT, MPI_CHAR, 0, 0, parents);
  if (rank == 0) puts("a child's own output");
}

int main(int argc, char **argv) {
  MPI_Comm others;
  int rank;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_get_parent(&others);
  if (others == MPI_COMM_NULL) {
    others = be_parent(rank, argc, argv);
  } else {
    be_child(others, rank, argv[1]);
  }
  MPI_Barrier(others);
  MPI_Comm_disconnect(&others);
  MPI_Finalize();
  return 0;
}
