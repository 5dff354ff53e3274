/* pmix: try, with four ranks of a real PMIx client, the requests that an MPI program cannot single out. */
#include <pmix.h>
#include <semaphore.h>
#include <stdio.h>

#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "pmix: rank %u: %s\n", self.rank, #condition), exit(1)
#define OK(call) CHECK((call) == PMIX_SUCCESS)

enum { SIZE = 4, EVENT = PMIX_EXTERNAL_ERR_BASE - 7, LARGE = 3 << 20 };

static pmix_proc_t self;
static sem_t notified;

static pmix_proc_t *peer(pmix_rank_t rank) {
  static pmix_proc_t proc;
  proc = self;
  proc.rank = rank;
  return &proc;
}

static pmix_info_t *directive(const char *key, const void *data, pmix_data_type_t type) {
  static pmix_info_t info;
  PMIx_Info_load(&info, key, data, type);
  return &info;
}

/* With no fence before it, a get must wait for the commit and fetch it from the owner's host. */
static void try_fetch(void) {
  pmix_value_t put = {.type = PMIX_BYTE_OBJECT, .data.bo = {malloc(LARGE), LARGE}}, *got;
  pmix_rank_t next = (self.rank + 1) % SIZE;

  memset(put.data.bo.bytes, self.rank, LARGE);
  OK(PMIx_Put(PMIX_GLOBAL, "large", &put));
  OK(PMIx_Commit());
  OK(PMIx_Get(peer(next), "large", NULL, 0, &got));
  CHECK(got->data.bo.size == LARGE && got->data.bo.bytes[LARGE - 1] == (char)next);
  OK(PMIx_Get(peer(next), PMIX_HOSTNAME, NULL, 0, &got));
  printf("rank %u is on %s\n", next, got->data.string);
  CHECK(PMIx_Get(peer(SIZE), "large", NULL, 0, &got) == PMIX_ERR_NOT_FOUND);
}

static void try_partial_fence(void) {
  pmix_proc_t pair[] = {self, *peer(SIZE - 1 - self.rank)};
  pmix_value_t put = {.type = PMIX_UINT32, .data.uint32 = 100 + self.rank}, *got;

  OK(PMIx_Put(PMIX_GLOBAL, "later", &put));
  OK(PMIx_Commit());
  OK(PMIx_Fence(pair, 2, directive(PMIX_COLLECT_DATA, &(bool){true}, PMIX_BOOL), 1));
  OK(PMIx_Get(&pair[1], "later", NULL, 0, &got));
  CHECK(got->data.uint32 == 100 + pair[1].rank);
  OK(PMIx_Connect(pair, 2, NULL, 0));
  OK(PMIx_Disconnect(pair, 2, NULL, 0));
}

static void try_names(void) {
  pmix_pdata_t number = {.key = "number"}, missing = {.key = "missing"};
  pmix_info_t wait[2];

  PMIx_Info_load(&wait[0], PMIX_WAIT, &(int){0}, PMIX_INT);
  PMIx_Info_load(&wait[1], PMIX_TIMEOUT, &(int){1}, PMIX_INT);
  if (self.rank == SIZE - 1) OK(PMIx_Publish(directive("number", &(double){1.5}, PMIX_DOUBLE), 1));
  OK(PMIx_Lookup(&number, 1, wait, 1));
  CHECK(number.value.data.dval == 1.5 && number.proc.rank == SIZE - 1);
  CHECK(PMIx_Lookup(&missing, 1, NULL, 0) == PMIX_ERR_NOT_FOUND);
  CHECK(PMIx_Lookup(&missing, 1, wait, 2) == PMIX_ERR_TIMEOUT);
}

static void on_event(size_t id, pmix_status_t code, const pmix_proc_t *source, pmix_info_t info[], size_t count,
                     pmix_info_t results[], size_t result_count, pmix_event_notification_cbfunc_fn_t done, void *data) {
  for (size_t i = 0; i < count; i++) {
    if (PMIX_CHECK_KEY(&info[i], "news") && source->rank == 0 && self.rank != 0) {
      printf("rank %u heard %s\n", self.rank, info[i].value.data.string);
      sem_post(&notified);
    }
  }
  done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, data);
}

/* Rank 1 listens before the event is sent, and the others only after. */
static void try_events(void) {
  pmix_status_t code = EVENT;

  sem_init(&notified, 0, 0);
  if (self.rank == 1) CHECK(PMIx_Register_event_handler(&code, 1, NULL, 0, on_event, NULL, NULL) >= 0);
  OK(PMIx_Fence(NULL, 0, NULL, 0));
  if (self.rank == 0) OK(PMIx_Notify_event(EVENT, &self, PMIX_RANGE_NAMESPACE, directive("news", "rain", PMIX_STRING), 1, NULL, NULL));
  OK(PMIx_Fence(NULL, 0, NULL, 0));
  if (self.rank > 1) CHECK(PMIx_Register_event_handler(&code, 1, NULL, 0, on_event, NULL, NULL) >= 0);
  if (self.rank > 0) sem_wait(&notified);
}

static void try_unserved(void) {
  pmix_info_t *results;
  size_t count;

  CHECK(PMIx_Allocation_request(PMIX_ALLOC_EXTEND, directive(PMIX_ALLOC_NUM_NODES, &(uint64_t){1}, PMIX_UINT64), 1,
                                &results, &count) == PMIX_ERR_NOT_SUPPORTED);
}

int main(void) {
  OK(PMIx_Init(&self, NULL, 0));
  try_fetch();
  try_partial_fence();
  try_names();
  try_events();
  try_unserved();
  OK(PMIx_Fence(NULL, 0, NULL, 0));
  OK(PMIx_Finalize(NULL, 0));
  return 0;
}
