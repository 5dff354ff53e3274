/* names: rank 0 publishes a port, and rank 1 looks it up, connects and sends it a number. */
#include <mpi.h>
#include <stdio.h>

static const char service[] = "weather-service";

static void serve(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm client;
  int number;

  MPI_Open_port(MPI_INFO_NULL, port);
  MPI_Publish_name(service, MPI_INFO_NULL, port);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &client);
  MPI_Recv(&number, 1, MPI_INT, 0, 0, client, MPI_STATUS_IGNORE);
  printf("accepted %d\n", number);
  MPI_Comm_disconnect(&client);
  MPI_Unpublish_name(service, MPI_INFO_NULL, port);
  MPI_Close_port(port);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void call(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm server;
  int number = 42;

  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Lookup_name(service, MPI_INFO_NULL, port);
  MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &server);
  MPI_Send(&number, 1, MPI_INT, 0, 0, server);
  MPI_Comm_disconnect(&server);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  puts(MPI_Lookup_name(service, MPI_INFO_NULL, port) == MPI_SUCCESS ? "still published" : "withdrawn");
}

int main(int argc, char **argv) {
  int rank;

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    serve();
  } else {
    call();
  }
  MPI_Finalize();
  return 0;
}
