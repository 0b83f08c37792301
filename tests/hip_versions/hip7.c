// A mock of HIP 7 over the real HIP 6 and the software GPU: the differences that matter to the driver.
// `forwarders.h`, which versions.py generates, passes every other function through.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void *hip;
#define REAL(name, ...) ((int (*)(__VA_ARGS__))dlsym(hip, #name))

#define FORWARD(name) \
    __attribute__((used)) static void *name##_target; \
    __attribute__((constructor(102))) static void bind_##name(void) { name##_target = dlsym(hip, #name); } \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ": jmp *" #name "_target(%rip)\n");
#include "forwarders.h"

// An error stays until it is read. The driver shares HIP with others, so it must leave none behind.
static int last_error;

static int remember(int status) { return status ? last_error = status : 0; }

int hipGetLastError(void) { return __atomic_exchange_n(&last_error, 0, __ATOMIC_RELAXED); }

__attribute__((destructor)) static void check_last_error(void) {
    if (last_error) fprintf(stderr, "HIP error %d was left unread\n", last_error), abort();
}

int hipMalloc(void **out, size_t size) { return remember(REAL(hipMalloc, void **, size_t)(out, size)); }

int hipRuntimeGetVersion(int *version) {
    *version = 70100000;
    return 0;
}

// HIP 7 takes memory faults itself, and from then on gives 700 for every wait.
static int has_faulted;

static int note_fault(const void *event, void *data) {
    has_faulted = 1;
    return 0;
}

int hipStreamSynchronize(void *stream) {
    int status = REAL(hipStreamSynchronize, void *)(stream);
    return remember(has_faulted ? 700 : status);
}

int hipStreamQuery(void *stream) {
    int status = REAL(hipStreamQuery, void *)(stream);
    return remember(has_faulted ? 700 : status);
}

int hipInit(unsigned flags) {
    int status = REAL(hipInit, unsigned)(flags);
    return status ? status : REAL(hsa_amd_register_system_event_handler, void *, void *)(note_fault, NULL);
}

// Since 7.1 the pointer is the descriptor, where before it pointed to it.
int hipMemImportFromShareableHandle(void *out, void *shared, int kind) {
    int descriptor = (intptr_t)shared;
    if (descriptor != (intptr_t)shared) return remember(1);
    return REAL(hipMemImportFromShareableHandle, void *, void *, int)(out, &descriptor, kind);
}

__attribute__((constructor(101))) static void load(void) {
    if (!dlopen(getenv("MOCK_HSA"), RTLD_NOW) || !(hip = dlopen(getenv("MOCK_HIP"), RTLD_NOW))) fprintf(stderr, "%s\n", dlerror()), abort();
}
