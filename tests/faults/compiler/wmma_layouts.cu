// A program that looks into its fragments finds each element where NVIDIA's cards have it. The digests are an H200's.
#include <cstdio>
#include <mma.h>

using namespace nvcuda::wmma;

// Each element of the matrix is its own index, as far as its type can tell them apart.
template <class Fragment, class Element, class... Layout> __global__ void look(unsigned *digest, Layout... layout) {
    __shared__ __align__(32) Element matrix[32 * 32];
    for (int i = threadIdx.x; i < 32 * 32; i += 32) matrix[i] = (Element)(float)(i % 127);
    __syncwarp();
    Fragment part;
    load_matrix_sync(part, matrix, 32, layout...);
    unsigned own = 0;
    for (int i = 0; i < part.num_elements; i++) own = own * 131 + (int)(float)part.x[i];
    atomicAdd(digest, own * (2 * threadIdx.x * threadIdx.x + 1));
}

int failures;
unsigned *digest;

template <class Fragment, class Element, class... Layout> void expect(const char *name, unsigned want, Layout... layout) {
    *digest = 0;
    look<Fragment, Element><<<1, 32>>>(digest, layout...);
    if (cudaDeviceSynchronize() || *digest != want) failures += printf("FAIL: %s is 0x%08x, not 0x%08x\n", name, *digest, want);
}

template <int M, int N, int K, class Type, class Element, class Sum> void expect_all(const char *name, const unsigned (&want)[6]) {
    expect<fragment<matrix_a, M, N, K, Type, row_major>, Element>(name, want[0]);
    expect<fragment<matrix_a, M, N, K, Type, col_major>, Element>(name, want[1]);
    expect<fragment<matrix_b, M, N, K, Type, row_major>, Element>(name, want[2]);
    expect<fragment<matrix_b, M, N, K, Type, col_major>, Element>(name, want[3]);
    expect<fragment<accumulator, M, N, K, Sum>, Sum>(name, want[4], mem_row_major);
    expect<fragment<accumulator, M, N, K, Sum>, Sum>(name, want[5], mem_col_major);
}

int main() {
    cudaMallocManaged(&digest, sizeof *digest);
    expect_all<16, 16, 16, half, half, float>("f16 16x16", {0xf7497000, 0xd2f6f400, 0x9056b400, 0x39e9b000, 0xd3573800, 0x7fde5a00});
    expect_all<32, 8, 16, half, half, float>("f16 32x8", {0xef665000, 0x9a10e8ae, 0x9c66f400, 0x7cedc000, 0xce7e4800, 0x90cbd149});
    expect_all<8, 32, 16, half, half, float>("f16 8x32", {0x7cedc000, 0x9c66f400, 0x9a10e8ae, 0xef665000, 0x90cbd149, 0xce7e4800});
    expect_all<16, 16, 16, half, half, half>("f16 sums 16x16", {0xf7497000, 0xd2f6f400, 0x9056b400, 0x39e9b000, 0xd3573800, 0x7fde5a00});
    expect_all<32, 8, 16, half, half, half>("f16 sums 32x8", {0xef665000, 0x9a10e8ae, 0x9c66f400, 0x7cedc000, 0xce7e4800, 0x90cbd149});
    expect_all<8, 32, 16, half, half, half>("f16 sums 8x32", {0x7cedc000, 0x9c66f400, 0x9a10e8ae, 0xef665000, 0x90cbd149, 0xce7e4800});
    expect_all<16, 16, 16, nv_bfloat16, nv_bfloat16, float>("bf16 16x16", {0xd3573800, 0x7fde5a00, 0x20c83a00, 0x326d5800, 0xd3573800, 0x7fde5a00});
    expect_all<32, 8, 16, nv_bfloat16, nv_bfloat16, float>("bf16 32x8", {0xef665000, 0x9a10e8ae, 0x14f46500, 0x117af000, 0xce7e4800, 0x90cbd149});
    expect_all<8, 32, 16, nv_bfloat16, nv_bfloat16, float>("bf16 8x32", {0x117af000, 0x14f46500, 0x9a10e8ae, 0xef665000, 0x90cbd149, 0xce7e4800});
    expect_all<16, 16, 16, signed char, signed char, int>("s8 16x16", {0xf8ba7600, 0xa06ef300, 0xa06ef300, 0xf8ba7600, 0xd3573800, 0x7fde5a00});
    expect_all<32, 8, 16, signed char, signed char, int>("s8 32x8", {0x75e98c00, 0x710d8cde, 0x042ced80, 0xb1dde700, 0xce7e4800, 0x90cbd149});
    expect_all<8, 32, 16, signed char, signed char, int>("s8 8x32", {0xb1dde700, 0x042ced80, 0x710d8cde, 0x75e98c00, 0x90cbd149, 0xce7e4800});
    expect_all<16, 16, 8, precision::tf32, float, float>("tf32", {0x557af980, 0x3edf2e00, 0xaa9f8f00, 0x7fd64b80, 0xd3573800, 0x7fde5a00});
    expect_all<8, 8, 4, double, double, double>("f64", {0x0014ebb0, 0x00123e00, 0x00123e00, 0x0014ebb0, 0x0b0de000, 0x0688e280});
    if (!failures) puts("PASS");
    return failures != 0;
}
