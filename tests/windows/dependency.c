// A program's own DLL that imports the driver. With AT_START it loads the driver as it is loaded itself.
#include <windows.h>

#ifdef AT_START
static int (*cuDriverGetVersion)(int *);

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *reserved) {
    HMODULE driver = reason == DLL_PROCESS_ATTACH ? LoadLibraryA("C:\\windows\\system32\\nvcuda.dll") : NULL;
    if (driver) cuDriverGetVersion = (void *)GetProcAddress(driver, "cuDriverGetVersion");
    return TRUE;
}
#else
int cuDriverGetVersion(int *version);
#endif

__declspec(dllexport) int dependency_version(int *version) { return cuDriverGetVersion(version); }
