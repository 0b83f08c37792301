// A comgr under which `popc` is translated wrongly. The real one, which it is linked to, does the rest.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int amd_comgr_set_data(uint64_t data, size_t size, const char *bytes) {
    int (*real)(uint64_t, size_t, const char *) = dlsym(RTLD_NEXT, "amd_comgr_set_data");
    char *copy = memcpy(malloc(size), bytes, size);
    for (char *found; (found = memmem(copy, size, "@llvm.ctpop.i32", 15));) memcpy(found, "@llvm.bswap.i32", 15);
    int status = real(data, size, copy);
    free(copy);
    return status;
}
