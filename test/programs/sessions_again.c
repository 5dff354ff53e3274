/* sessions_again [COMMAND]: sum the ranks in three sessions, one after another. Rank 0 runs COMMAND in the first. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  for (int round = 0; round < 3; round++) {
    MPI_Session session;
    MPI_Group world;
    MPI_Comm comm;
    int rank, total;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Comm_create_from_group(world, "world", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    if (argc > 1 && rank == 0 && system(argv[1]) != 0) return 1;
    MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, comm);
    if (rank == 0) printf("round %d: %d\n", round, total);
    MPI_Comm_free(&comm);
    MPI_Group_free(&world);
    MPI_Session_finalize(&session);
  }
  return 0;
}
