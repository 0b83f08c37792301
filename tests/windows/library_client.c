// Asks NVML for its devices, and has cuBLAS multiply two matrices. It imports both libraries.
#include <stdio.h>

int nvmlInit_v2(void), nvmlDeviceGetCount_v2(unsigned *), cublasCreate_v2(void **), cublasDestroy_v2(void *);
int cuMemAlloc_v2(float **, size_t), cuMemcpy(void *, const void *, size_t);
int cublasSgemm_v2(void *, int, int, int, int, int, float *, float *, int, float *, int, float *, float *, int);

int main(void) {
    unsigned devices;
    void *blas;
    float matrices[12] = {1, 2, 3, 4, 5, 6, 7, 8}, one = 1, zero = 0, *copy, *product = matrices + 8;
    if (nvmlInit_v2() || nvmlDeviceGetCount_v2(&devices) || cublasCreate_v2(&blas)) return 1;
    if (cuMemAlloc_v2(&copy, sizeof matrices) || cuMemcpy(copy, matrices, sizeof matrices)) return 2;
    if (cublasSgemm_v2(blas, 0, 0, 2, 2, 2, &one, copy, 2, copy + 4, 2, &zero, copy + 8, 2)) return 3;
    if (cuMemcpy(matrices, copy, sizeof matrices)) return 4;
    printf("%u: %g %g %g %g\n", devices, product[0], product[1], product[2], product[3]);
    return cublasDestroy_v2(blas);
}
