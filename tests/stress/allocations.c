// Prints how often the driver itself allocates in calls that must not. HIP's own allocations are not counted.
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK(call) ((call) ? (printf("%s failed\n", #call), exit(1)) : (void)0)

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);

static _Thread_local int is_counting, count;

static void note(void *caller) {
    Dl_info place;
    count += is_counting && dladdr(caller, &place) && strstr(place.dli_fname, "libcuda.so");
}

void *malloc(size_t size) { return note(__builtin_return_address(0)), __libc_malloc(size); }
void *calloc(size_t items, size_t size) { return note(__builtin_return_address(0)), __libc_calloc(items, size); }
void *realloc(void *old, size_t size) { return note(__builtin_return_address(0)), __libc_realloc(old, size); }

int main(int argument_count, char **arguments) {
    CUcontext context;
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    CUevent event;
    CUstream streams[] = {NULL, CU_STREAM_PER_THREAD, NULL}, other;
    CUdeviceptr vector;
    int length = 0;
    float factor = 2;
    void *parameters[] = {&length, &factor, &vector, &vector};
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuLibraryLoadFromFile(&library, arguments[1], NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "saxpy"));
    OK(cuKernelGetFunction(&function, kernel));
    OK(cuStreamCreate(&streams[2], CU_STREAM_DEFAULT));
    OK(cuEventCreate(&event, CU_EVENT_DEFAULT));
    is_counting = 1;
    OK(cuMemAlloc(&vector, 256));
    printf("an allocation: %s\n", count ? "some" : "none");
    for (int stream = 0; stream < 3; stream++) {
        // The first round on a stream sets it up.
        for (int round = 0; round < 20; round++) {
            if (round == 1) count = 0;
            OK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, streams[stream], parameters, NULL));
            OK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 32, 1, 1, 0, streams[stream], parameters, NULL));
            OK(cuMemcpyAsync(vector, vector + 128, 128, streams[stream]));
            OK(cuEventRecord(event, streams[stream]));
        }
        // The thread must then look its stream up anew.
        is_counting = 0;
        OK(cuStreamCreate(&other, CU_STREAM_DEFAULT));
        OK(cuStreamDestroy(other));
        is_counting = 1;
        OK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, streams[stream], parameters, NULL));
        printf("launches, copies and records: %d\n", count);
    }
}
