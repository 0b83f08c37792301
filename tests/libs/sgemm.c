// One product by cuBLAS, as a program that knows only NVIDIA's libraries makes it. It prints the result or the status.
#include <cuda.h>
#include <stdio.h>

int cublasCreate_v2(void **handle);
int cublasGetVersion_v2(void *handle, int *version);
int cublasSgemm_v2(void *handle, int transa, int transb, int m, int n, int k, const float *alpha, CUdeviceptr a, int lda,
                   CUdeviceptr b, int ldb, const float *beta, CUdeviceptr c, int ldc);

int main(void) {
    float values[8] = {1, 2, 3, 4}, one = 1, zero = 0;
    void *handle;
    CUdeviceptr a;
    int version, status = cublasCreate_v2(&handle);
    if (status) return printf("status %d\n", status), 0;
    status = cublasGetVersion_v2(handle, &version) || cuMemAlloc(&a, sizeof values) || cuMemcpyHtoD(a, values, sizeof values) ||
             cublasSgemm_v2(handle, 0, 0, 2, 2, 2, &one, a, 2, a, 2, &zero, a + 16, 2) || cuMemcpyDtoH(values, a + 16, 16);
    printf("cuBLAS %d: %g %g %g %g\n", version / 10000, values[0], values[1], values[2], values[3]);
    return status;
}
