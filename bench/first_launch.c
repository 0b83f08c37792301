// first_launch MODULE.ptx: prints the seconds from loading a module to the end of one launch of its kernel `saxpy`.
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
    CUdeviceptr vector;
    int count = 32;
    float factor = 2;
    void *parameters[] = {&count, &factor, &vector, &vector};
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuMemAlloc(&vector, 4 * count));
    // HIP makes its queue and its own kernels at the first work, whatever the module.
    OK(cuMemsetD32(vector, 0, count));
    OK(cuCtxSynchronize());

    double start = seconds();
    OK(cuModuleLoad(&module, arguments[1]));
    OK(cuModuleGetFunction(&function, module, "saxpy"));
    OK(cuLaunchKernel(function, 1, 1, 1, count, 1, 1, 0, NULL, parameters, NULL));
    OK(cuCtxSynchronize());
    printf("%f\n", seconds() - start);
}
