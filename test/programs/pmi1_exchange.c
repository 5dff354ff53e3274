/* A raw PMI-1 client that needs no library: it puts 200 bytes, passes a barrier, then gets and checks
 * the value of every rank, or of as many as its argument says. Rank 0 prints one line. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VALUE = 200, LINE = 2048 };

static int fd, rank;
static char reply[LINE];

static void fail(const char *what, const char *detail) {
    fprintf(stderr, "rank %d: %s: %s\n", rank, what, detail);
    exit(1);
}

static int variable(const char *name) {
    const char *text = getenv(name);
    if (!text) fail("not set", name);
    return atoi(text);
}

/* ask sends one request and reads its one line of reply. */
static void ask(const char *format, ...) {
    char request[LINE];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(request, sizeof request, format, args);
    va_end(args);
    if (write(fd, request, length) != length) fail("cannot send", request);
    for (length = 0; length == 0 || reply[length - 1] != '\n';) {
        ssize_t got = read(fd, reply + length, sizeof reply - length);
        if (got <= 0) fail("no reply to", request);
        length += got;
    }
    reply[length - 1] = 0;
    const char *code = strstr(reply, " rc=");
    if (code && code[4] != '0') fail("refused", reply);
}

/* field returns the value that follows a text such as " value=" in the last reply. */
static const char *field(const char *start) {
    char *value = strstr(reply, start);
    if (!value) fail("unexpected reply", reply);
    value += strlen(start);
    value[strcspn(value, " ")] = 0;
    return value;
}

static const char *value_of(int owner) {
    static char value[VALUE + 1];
    memset(value, 'g' + owner % 20, VALUE);
    value[sprintf(value, "%d", owner)] = '-';
    return value;
}

int main(int argc, char **argv) {
    rank = variable("PMI_RANK");
    fd = variable("PMI_FD");
    int size = variable("PMI_SIZE"), gets = argc > 1 ? atoi(argv[1]) : size;
    char space[256];

    ask("cmd=init pmi_version=1 pmi_subversion=1\n");
    ask("cmd=get_maxes\n");
    ask("cmd=get_my_kvsname\n");
    snprintf(space, sizeof space, "%s", field(" kvsname="));
    ask("cmd=put kvsname=%s key=card-%d value=%s\n", space, rank, value_of(rank));
    ask("cmd=barrier_in\n");
    for (int i = 1; i <= gets; i++) {
        int owner = (rank + i) % size;
        ask("cmd=get kvsname=%s key=card-%d\n", space, owner);
        if (strcmp(field(" value="), value_of(owner)) != 0) fail("wrong value", reply);
    }
    ask("cmd=finalize\n");
    if (rank == 0) printf("exchange ok: size %d\n", size);
    return 0;
}
