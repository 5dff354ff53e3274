/* pmi2 [spawn]: try every request of Slurm's libpmi2. Each rank prints its host's leader, and rank 0 the
 * process mapping. With "spawn", rank 0 also starts two children. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "pmi2: rank %d: %s\n", rank, #condition), exit(1)
#define OK(call) CHECK((call) == PMI2_SUCCESS)

static int rank, size;
static char job[256], value[PMI2_MAX_VALLEN];

static const char *card(int owner) {
  static char text[64];
  sprintf(text, "a;b=c ;;%d", (owner + size) % size);
  return text;
}

static void try_store(void) {
  int length;

  OK(PMI2_KVS_Put(card(rank) + 8, card(rank)));
  OK(PMI2_KVS_Fence());
  for (int other = 0; other < size; other++) {
    OK(PMI2_KVS_Get(job, PMI2_ID_NULL, card(other) + 8, value, sizeof value, &length));
    CHECK(strcmp(value, card(other)) == 0);
  }
  CHECK(PMI2_KVS_Get(job, PMI2_ID_NULL, "nobody's", value, sizeof value, &length) != PMI2_SUCCESS);
}

static void try_attributes(void) {
  int found;

  OK(PMI2_Info_GetJobAttr("PMI_process_mapping", value, sizeof value, &found));
  if (rank == 0 && found) puts(value);
  if (atoi(getenv("MPI_LOCALRANKID")) == 0) OK(PMI2_Info_PutNodeAttr("leader", getenv("PMI_RANK")));
  OK(PMI2_Info_GetNodeAttr("leader", value, sizeof value, &found, 1));
  printf("rank %d follows %s\n", rank, value);
}

static void try_ring(void) {
  char left[64], right[64];
  int place, count;

  OK(PMIX_Ring(card(rank), &place, &count, left, right, sizeof left));
  CHECK(place == rank && count == size);
  CHECK(strcmp(left, card(rank - 1)) == 0);
  CHECK(strcmp(right, card(rank + 1)) == 0);
}

static void try_names(void) {
  if (rank == 0) OK(PMI2_Nameserv_publish("a service", NULL, "a;port"));
  OK(PMI2_KVS_Fence());
  CHECK(PMI2_Nameserv_publish("a service", NULL, "another") != PMI2_SUCCESS);
  OK(PMI2_Nameserv_lookup("a service", NULL, value, sizeof value));
  CHECK(strcmp(value, "a;port") == 0);
  OK(PMI2_KVS_Fence());
  if (rank == 0) OK(PMI2_Nameserv_unpublish("a service", NULL));
  OK(PMI2_KVS_Fence());
  CHECK(PMI2_Nameserv_lookup("a service", NULL, value, sizeof value) != PMI2_SUCCESS);
}

static void spawn(const char *program) {
  const char *arguments[] = {"an; argument"}, **argvs[] = {arguments};
  MPID_Info parent = {.key = "parent", .value = job};
  const MPID_Info *preput[] = {&parent};
  int errors[2];

  OK(PMI2_Job_Spawn(1, &program, (int[]){1}, argvs, (int[]){2}, NULL, NULL, 1, preput, value, sizeof value, errors));
}

static void be_child(const char *argument) {
  char parent[256];
  int length;

  OK(PMI2_KVS_Get(job, PMI2_ID_NULL, "parent", parent, sizeof parent, &length));
  OK(PMI2_KVS_Get(parent, PMI2_ID_NULL, "0", value, sizeof value, &length));
  printf("child %d of %d has \"%s\" and read \"%s\"\n", rank, size, argument, value);
}

int main(int argc, char **argv) {
  int spawned, app;

  OK(PMI2_Init(&spawned, &size, &rank, &app));
  OK(PMI2_Job_GetId(job, sizeof job));
  if (spawned) {
    be_child(argv[1]);
  } else {
    try_store();
    try_attributes();
    try_ring();
    try_names();
    if (argc > 1 && rank == 0) spawn(argv[0]);
  }
  OK(PMI2_Finalize());
  return 0;
}
