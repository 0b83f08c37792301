// Stands for mscoree.dll, which takes over a .NET program and loads the driver as P/Invoke would.
#include <stdio.h>
#include <windows.h>

__declspec(dllexport) int _CorExeMain(void) {
    int version = 0;
    int (*ask)(int *) = (void *)GetProcAddress(LoadLibraryA("C:\\windows\\system32\\nvcuda.dll"), "cuDriverGetVersion");
    ask(&version);
    printf("%d\n", version);
    fflush(stdout);
    ExitProcess(0);
}
