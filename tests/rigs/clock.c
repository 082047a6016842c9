/* Gives one process the clock that tests/rigs/clock.py keeps in a file.

   libfaketime can neither say that the clock is synced, nor let the uptime run ahead of the
   monotonic clock. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/timex.h>
#include <time.h>

static volatile struct { long long stepped_s, passed_s, is_synced; } *state;
static int (*true_gettime)(clockid_t, struct timespec *);
/* So that the time and the uptime of one moment agree. */
static __thread long long passed_s;

__attribute__((constructor)) static void attach(void) {
    true_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    int file = open(getenv("CLOCK_FILE"), O_RDONLY | O_CLOEXEC);
    state = mmap(NULL, sizeof *state, PROT_READ, MAP_SHARED, file, 0);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    if (!state) attach();
    int result = true_gettime(clock, now);
    if (clock == CLOCK_REALTIME) now->tv_sec += state->stepped_s + (passed_s = state->passed_s);
    if (clock == CLOCK_BOOTTIME) now->tv_sec += passed_s;
    return result;
}

time_t time(time_t *out) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return out ? (*out = now.tv_sec) : now.tv_sec;
}

int adjtimex(struct timex *unused) { return state->is_synced ? TIME_OK : TIME_ERROR; }
