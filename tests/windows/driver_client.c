// Squares numbers through the driver's interface, on a thread that then ends: driver_client PTX_FILE
#include <cuda.h>
#include <stdio.h>
#include <windows.h>

#define CALL(function, ...)                                                                           \
    do {                                                                                              \
        CUresult result = ((typeof(function) *)(void *)GetProcAddress(driver, #function))(__VA_ARGS__); \
        if (result) printf(#function " gave %d\n", result), exit(1);                                  \
    } while (0)

static DWORD WINAPI work(void *file) {
    HMODULE driver = LoadLibraryA("nvcuda.dll");
    CUcontext context;
    CUmodule module;
    CUfunction square, print;
    CUdeviceptr buffer;
    int values[100], sum = 0;
    for (int index = 0; index < 100; index++) values[index] = index;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoad, &module, file);
    CALL(cuModuleGetFunction, &square, module, "square");
    CALL(cuModuleGetFunction, &print, module, "print");
    CALL(cuMemAlloc_v2, &buffer, sizeof values);
    CALL(cuMemcpyHtoD_v2, buffer, values, sizeof values);
    CALL(cuLaunchKernel, square, 1, 1, 1, 100, 1, 1, 0, CU_STREAM_PER_THREAD, (void *[]){&buffer}, NULL);
    CALL(cuMemcpyDtoH_v2, values, buffer, sizeof values);
    for (int index = 0; index < 100; index++) sum += values[index];
    printf("%d\n", sum);
    CALL(cuLaunchKernel, print, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    CALL(cuCtxSynchronize);
    return 0;
}

int main(int count, char **words) { return WaitForSingleObject(CreateThread(NULL, 0, work, words[1], 0, NULL), INFINITE); }
