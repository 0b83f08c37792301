// The one function of bcryptprimitives.dll that Rust's library imports. Wine 8 lacks the DLL.
#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T size) { return RtlGenRandom(bytes, size); }
