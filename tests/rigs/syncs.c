/* Changes what a sync does to each file whose path holds the text in SYNCS_OF.

   With DIE_AT_SYNC=N the process is killed just before the Nth of them. Otherwise all are skipped. */
#define _GNU_SOURCE
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic int seen;

static int is_chosen(int file) {
    char link[32], path[PATH_MAX] = "";
    sprintf(link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, getenv("SYNCS_OF"));
}

static int sync_by(long call, int file) {
    if (is_chosen(file)) {
        const char *fatal = getenv("DIE_AT_SYNC");
        if (!fatal) return 0;
        if (++seen == atoi(fatal)) raise(SIGKILL);
    }
    return syscall(call, file);
}

int fsync(int file) { return sync_by(SYS_fsync, file); }
int fdatasync(int file) { return sync_by(SYS_fdatasync, file); }
