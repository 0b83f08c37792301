// Stands for NVIDIA's driver.
__declspec(dllexport) int cuDriverGetVersion(int *version) {
    *version = 7;
    return 0;
}
