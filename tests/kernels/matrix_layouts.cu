// Uses of mma whose values are moved, paired and held in another layout on a matrix unit. Each prints a checksum.
// All inputs are small whole numbers, so every sum is exact. The three warps have different ones.
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

enum { THREADS = 96 };

#define OPERANDS "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
#define FACTORS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1])
#define SUMS(kind) kind(c[0]), kind(c[1]), kind(c[2]), kind(c[3])

__device__ int noise(unsigned seed) { return int((seed * THREADS + threadIdx.x) * 2654435761u >> 29) - 3; }

struct Halves {
    typedef float Sum;
    static __device__ unsigned word(int seed) { return __half_as_ushort(noise(seed)) | __half_as_ushort(noise(seed + 500)) << 16; }
    static __device__ void multiply(Sum *c, const unsigned *a, const unsigned *b) {
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 " OPERANDS : SUMS("+f") : FACTORS);
    }
};

struct Brains {
    typedef float Sum;
    static __device__ unsigned word(int seed) { return __bfloat16_as_ushort(float(noise(seed))) | __bfloat16_as_ushort(float(noise(seed + 500))) << 16; }
    static __device__ void multiply(Sum *c, const unsigned *a, const unsigned *b) {
        asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 " OPERANDS : SUMS("+f") : FACTORS);
    }
};

struct Bytes {
    typedef int Sum;
    static __device__ unsigned word(int seed) { return (seed * THREADS + threadIdx.x) * 2654435761u; }
    static __device__ void multiply(Sum *c, const unsigned *a, const unsigned *b) {
        asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 " OPERANDS : SUMS("+r") : FACTORS);
    }
};

struct SignedBytes : Bytes {
    static __device__ void multiply(Sum *c, const unsigned *a, const unsigned *b) {
        asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 " OPERANDS : SUMS("+r") : FACTORS);
    }
};

__device__ void add_to(long long *checksum, long long value, int place) {
    atomicAdd((unsigned long long *)checksum, value * (place * 37 + threadIdx.x * threadIdx.x + 1));
}

__device__ void load_two(unsigned *to, const uint4 *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(to[0]), "=r"(to[1]) : "r"(unsigned(__cvta_generic_to_shared(row))) : "memory");
}

enum Use { ACCUMULATED, RESCALED, LEFT_EARLY, FROM_MEMORY, FROM_CHANGED_MEMORY };

// Of the three products with one A, two make a pair.
template <class Kind, Use USE> __global__ void products(long long *checksum, int rounds) {
    __shared__ uint4 rows[3][THREADS];
    int first = threadIdx.x / 32 * 32, lane = threadIdx.x % 32;
    typename Kind::Sum sums[3][4];
    for (int i = 0; i < 12; i++) sums[i / 4][i % 4] = noise(i);
#pragma unroll 1
    for (int outer = 0; outer < 2; outer++)
#pragma unroll 1
        for (int round = 0; round < rounds * outer; round++) {
            unsigned a[4], b[3][2];
            for (int i = 0; i < 4; i++) a[i] = Kind::word(round * 40 + i);
            for (int i = 0; i < 6; i++) b[i / 2][i % 2] = Kind::word(round * 40 + 4 + i);
            if (USE >= FROM_MEMORY) {
                for (int i = 0; i < 3; i++) rows[i][threadIdx.x] = {b[i][0], b[i][1], a[i], a[3]};
                __syncwarp();
                for (int i = 0; i < 3; i++) load_two(b[i], &rows[i][first + lane * 5 % 32]);
                load_two(a, &rows[0][first + 31 - lane]), load_two(a + 2, &rows[1][threadIdx.x]);
                if (USE == FROM_CHANGED_MEMORY) __syncwarp(), rows[round % 3][threadIdx.x] = {};
            }
            for (int i = 0; i < 3; i++) Kind::multiply(sums[i], a, b[i]);
            if (USE == RESCALED) sums[1][2] *= threadIdx.x % 3, sums[0][0] += sums[1][1];
            if (USE == LEFT_EARLY && __any_sync(~0u, noise(round) + round > 5)) break;
            Kind::multiply(sums[2], a, b[0]);
            __syncwarp();
        }
    for (int i = 0; i < 12; i++)
        if (threadIdx.x % 7 != i) add_to(checksum, sums[i / 4][i % 4], i);
}

template <class Element, class OfA, class OfB> __global__ void opaque(long long *checksum, int rounds) {
    using namespace nvcuda::wmma;
    __shared__ __align__(32) Element factors[2][THREADS * 8];
    __shared__ __align__(32) float results[THREADS * 8];
    int start = threadIdx.x / 32 * 256;
    for (int i = 0; i < 16; i++) factors[i / 8][threadIdx.x * 8 + i % 8] = float(noise(i));
    for (int i = 0; i < 8; i++) results[threadIdx.x * 8 + i] = noise(20 + i);
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, Element, OfA> a;
    fragment<matrix_b, 16, 16, 16, Element, OfB> b;
    fragment<accumulator, 16, 16, 16, float> sums;
    load_matrix_sync(a, factors[0] + start, 16), load_matrix_sync(b, factors[1] + start, 16);
    load_matrix_sync(sums, results + start, 16, mem_col_major);
#pragma unroll 1
    for (int round = 0; round < rounds; round++) mma_sync(sums, a, b, sums);
    __syncwarp();
    store_matrix_sync(results + start, sums, 16, mem_row_major);
    __syncwarp();
    for (int i = 0; i < 8; i++) add_to(checksum, results[threadIdx.x * 8 + i], i);
}

int main() {
    using namespace nvcuda::wmma;
    long long *checksum;
    cudaMallocManaged(&checksum, sizeof *checksum);
    for (auto kernel : {products<Halves, ACCUMULATED>, products<Halves, RESCALED>, products<Halves, LEFT_EARLY>,
                        products<Halves, FROM_MEMORY>, products<Halves, FROM_CHANGED_MEMORY>, products<Brains, ACCUMULATED>,
                        products<Bytes, ACCUMULATED>, products<Bytes, FROM_MEMORY>,
                        products<SignedBytes, ACCUMULATED>, products<SignedBytes, FROM_MEMORY>,
                        opaque<__half, row_major, col_major>, opaque<__half, col_major, row_major>,
                        opaque<__nv_bfloat16, row_major, col_major>, opaque<__nv_bfloat16, col_major, row_major>}) {
        *checksum = 0;
        kernel<<<1, THREADS>>>(checksum, 5);
        int status = cudaDeviceSynchronize();
        printf("%d %lld\n", status, *checksum);
    }
}
