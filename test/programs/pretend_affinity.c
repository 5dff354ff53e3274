/* A library to preload into a vendor's launcher, so that it binds ranks on an HWLOC_SYNTHETIC host of
 * 16 CPUs. A process's mask goes to the file affinity.PID in its working directory, not to the kernel. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum { CPUS = 16 };

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *mask) {
    char name[64];
    snprintf(name, sizeof name, "affinity.%d", pid ? pid : getpid());
    FILE *file = fopen(name, "w");
    if (!file) return -1;
    const char *separator = "";
    for (int cpu = 0; cpu < CPUS; cpu++) {
        if (CPU_ISSET_S(cpu, size, mask)) {
            fprintf(file, "%s%d", separator, cpu);
            separator = ",";
        }
    }
    return fclose(file);
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *mask) {
    CPU_ZERO_S(size, mask);
    for (int cpu = 0; cpu < CPUS; cpu++) CPU_SET_S(cpu, size, mask);
    return 0;
}
