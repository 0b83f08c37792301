// Squares numbers through NVIDIA's runtime, with the calls that nvcc would generate: runtime_client CUDART FATBIN
#include <stdio.h>
#include <windows.h>

#define FUNCTION(name) ((long long (*)())GetProcAddress(runtime, #name))
#define CALL(name, ...)                                       \
    do {                                                      \
        int result = FUNCTION(name)(__VA_ARGS__);             \
        if (result) printf(#name " gave %d\n", result), exit(1); \
    } while (0)

enum { TO_DEVICE = 1, TO_HOST, ON_DEVICE };
typedef struct { unsigned x, y, z; } dim3;

static _Alignas(8) char fatbin[1 << 16];
static struct { int magic, version; void *container, *unused; } wrapper = {0x466243b1, 1, fatbin};

int main(int count, char **words) {
    HMODULE runtime = LoadLibraryA(words[1]);
    if (!runtime || !fread(fatbin, 1, sizeof fatbin, fopen(words[2], "rb"))) return 2;
    void *module = (void *)FUNCTION(__cudaRegisterFatBinary)(&wrapper), *square = &wrapper;
    FUNCTION(__cudaRegisterFunction)(module, square, "square", "square", -1, NULL, NULL, NULL, NULL, NULL);
    FUNCTION(__cudaRegisterFatBinaryEnd)(module);

    int values[100], sum = 0, *first, *second;
    for (int index = 0; index < 100; index++) values[index] = index;
    CALL(cudaMalloc, &first, sizeof values);
    CALL(cudaMalloc, &second, sizeof values);
    CALL(cudaMemcpy, first, values, sizeof values, TO_DEVICE);
    CALL(cudaMemcpy, second, first, sizeof values, ON_DEVICE);
    CALL(cudaLaunchKernel, square, (dim3){1, 1, 1}, (dim3){100, 1, 1}, (void *[]){&second}, 0ULL, NULL);
    CALL(cudaMemcpy, values, second, sizeof values, TO_HOST);
    CALL(cudaFree, first);
    for (int index = 0; index < 100; index++) sum += values[index];
    printf("%d\n", sum);
}
