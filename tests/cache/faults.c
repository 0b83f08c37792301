// Preloaded, it makes each write to a new cache entry go wrong: as on a full disk, or by a kill halfway.
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LARGER_THAN_AN_INDEX = 2000 };

ssize_t write(int file, const void *bytes, size_t size) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, "/partial-")) return syscall(SYS_write, file, bytes, size);
    if (!strcmp(getenv("FAULT"), "full")) return errno = ENOSPC, -1;
    if (size < LARGER_THAN_AN_INDEX) return syscall(SYS_write, file, bytes, size);
    syscall(SYS_write, file, bytes, size / 2);
    return raise(SIGKILL);
}
