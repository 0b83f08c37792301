// Stands for the DLL behind CUDA 13's runtime, which only NVIDIA's display driver has. CUDA 12's runtime does the work.
#include <stdlib.h>
#include <windows.h>

__declspec(dllexport) void *__cudaGetProcAddress(const char *name) {
    return GetProcAddress(LoadLibraryA(getenv("OLDER_RUNTIME")), name);
}
