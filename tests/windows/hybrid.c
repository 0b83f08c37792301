// Stands for the DLL behind CUDA 13's runtime, which only NVIDIA's display driver has. It shows only that it is reached.
#include <windows.h>

__declspec(dllexport) void __cudaGetProcAddress(void) { ExitProcess(13); }
