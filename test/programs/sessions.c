/* sessions: with no MPI_Init, sum the ranks of the world, then those of its odd ranks alone. */
#include <mpi.h>
#include <stdio.h>

static void sum(MPI_Group group, const char *name, int number) {
  int total, rank;
  MPI_Comm comm;

  MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Allreduce(&number, &total, 1, MPI_INT, MPI_SUM, comm);
  MPI_Comm_rank(comm, &rank);
  if (rank == 0) printf("%s: %d\n", name, total);
  MPI_Comm_free(&comm);
}

int main(void) {
  MPI_Session session;
  MPI_Group world, odd;
  int rank, size;

  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  MPI_Group_rank(world, &rank);
  MPI_Group_size(world, &size);
  MPI_Group_range_incl(world, 1, (int[][3]){{1, size - 1, 2}}, &odd);
  if (rank % 2) sum(odd, "odd", rank);
  sum(world, "world", rank);
  MPI_Group_free(&odd);
  MPI_Group_free(&world);
  MPI_Session_finalize(&session);
  return 0;
}
