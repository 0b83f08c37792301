// first_launch MODULE.ptx KERNEL: prints the seconds from loading a module until one kernel is on the GPU.
// The launch itself is left out. It is the same for every module, and a real kernel would need its real arguments.
#include <cuda.h>
#include <time.h>

#include "check.h"

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

int main(int argument_count, char **arguments) {
    CUcontext context;
    CUmodule module;
    CUfunction function;
    CUdeviceptr word;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    // HIP compiles its own kernels at the first work. Every program pays that, but of modules only those with variables.
    OK(cuMemAlloc(&word, 4));
    OK(cuMemsetD32(word, 0, 1));
    OK(cuCtxSynchronize());

    double start = seconds();
    OK(cuModuleLoad(&module, arguments[1]));
    OK(cuModuleGetFunction(&function, module, arguments[2]));
    OK(cuFuncLoad(function));
    printf("%f\n", seconds() - start);
}
