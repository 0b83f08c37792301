// A comgr that crashes or hangs on kernels with certain names. The real one, which it is linked to, does the rest.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

int amd_comgr_set_data(uint64_t data, size_t size, const char *bytes) {
    if (memmem(bytes, size, "aborts", 6)) fputs("LLVM ERROR: planted\n", stderr), abort();
    if (memmem(bytes, size, "crashes", 7)) signal(SIGSEGV, SIG_DFL), raise(SIGSEGV);
    if (memmem(bytes, size, "exits", 5)) exit(0);
    while (memmem(bytes, size, "hangs", 5)) pause();
    // As a worker of low priority does on a busy machine.
    while (memmem(bytes, size, "starves", 7) && getpriority(PRIO_PROCESS, 0) == 19) pause();
    int (*real)(uint64_t, size_t, const char *) = dlsym(RTLD_NEXT, "amd_comgr_set_data");
    return real(data, size, bytes);
}
