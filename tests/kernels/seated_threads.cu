// Kernels with mma, whose threads run in other lanes than their numbers say, in blocks of several shapes. Each prints a checksum.
// All inputs are small whole numbers, so every sum is exact.
#include <cstdio>
#include <cuda_fp16.h>

enum { MOST_THREADS = 192, PITCH = 44, LINES = 64 };

__device__ unsigned thread() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
__device__ unsigned mixed(unsigned seed) { return (seed * MOST_THREADS + thread()) * 2654435761u; }
__device__ unsigned halves(unsigned bits) { return __half_as_ushort(int(bits >> 30) - 1) | __half_as_ushort(int(bits >> 28 & 3) - 2) << 16; }

#define MMA "mma.sync.aligned."
#define DEEP "{%4, %5, %6, %7}, {%8, %9}"
#define SHALLOW "{%4, %5}, {%8}"
#define FACTORS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1])
#define KIND(Name, Type, constraint, contents, form, sums, factors)                                           \
    struct Name {                                                                                             \
        typedef Type Sum;                                                                                     \
        static __device__ unsigned word(unsigned bits) { return contents; }                                   \
        static __device__ void multiply(Sum *c, const unsigned *a, const unsigned *b) {                       \
            asm(MMA form " " sums ", " factors ", " sums ";"                                                  \
                : constraint(c[0]), constraint(c[1]), constraint(c[2]), constraint(c[3]) : FACTORS);          \
        }                                                                                                     \
    }
KIND(Bytes, int, "+r", bits & 0x87878787, "m16n8k32.row.col.s32.s8.s8.s32", "{%0, %1, %2, %3}", DEEP);
KIND(ShallowBytes, int, "+r", bits & 0x87878787, "m16n8k16.row.col.s32.s8.s8.s32", "{%0, %1, %2, %3}", SHALLOW);
KIND(Halves, float, "+f", halves(bits), "m16n8k16.row.col.f32.f16.f16.f32", "{%0, %1, %2, %3}", DEEP);
KIND(ShallowHalves, float, "+f", halves(bits), "m16n8k8.row.col.f32.f16.f16.f32", "{%0, %1, %2, %3}", SHALLOW);
KIND(HalfSums, unsigned, "+r", halves(bits), "m16n8k16.row.col.f16.f16.f16.f16", "{%0, %1}", DEEP);

// Where B comes from: registers, `ld` of lines that lie in three ways, the same with a store in between, and `ldmatrix.trans`.
enum From { REGISTERS, LINES_OF_WORDS, UNALIGNED_LINES, SCATTERED_WORDS, CHANGING_LINES, TRANSPOSED };

__device__ unsigned in_shared(const unsigned *word) { return __cvta_generic_to_shared(word); }

template <class Kind, From FROM> __global__ void products(unsigned long long *checksum) {
    __shared__ __align__(16) unsigned lines[LINES * PITCH];
    for (int i = thread(); i < LINES * PITCH; i += blockDim.x * blockDim.y * blockDim.z) lines[i] = Kind::word(mixed(i));
    __syncthreads();
    unsigned a[4], lane = thread() % 32, x = threadIdx.x;
    if (FROM == REGISTERS || FROM == UNALIGNED_LINES)
        for (int i = 0; i < 4; i++) a[i] = Kind::word(mixed(i));
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(in_shared(lines + thread() * 7 % LINES * PITCH + 8)));
    unsigned total = 0;
#pragma unroll
    for (int j = 0; j < 3; j++) {
        unsigned b[2];
        const unsigned *line = lines + ((x / 4 & 7) + 8 * j + 24 * (threadIdx.y & 1)) * PITCH;
        if (FROM == TRANSPOSED)
            asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                         : "=r"(b[0]), "=r"(b[1]) : "r"(in_shared(lines + thread() * 5 % LINES * PITCH + 4 * j)));
        else
            for (int i = 0; i < 2; i++)
                b[i] = FROM == REGISTERS         ? Kind::word(mixed(10 + 2 * j + i))
                       : FROM == SCATTERED_WORDS ? line[(x & 3 ^ 1) + 4 * i]
                                                 : line[(x & 3) + 4 * i + (FROM == UNALIGNED_LINES)];
        typename Kind::Sum sums[4] = {};
        Kind::multiply(sums, a, b);
        // The next product can only join this one by moving up past these.
        for (int i = 0; i < 4; i++) total = total * 31 + unsigned(int(sums[i]));
        if (FROM == CHANGING_LINES) {
            __syncthreads();
            lines[thread() % LINES * PITCH + thread() / LINES] = Kind::word(total);
            __syncthreads();
        }
    }
    total += 3 * __shfl_sync(~0u, total, 6) + 5 * __shfl_sync(~0u, total, lane * 3) + 7 * __shfl_down_sync(~0u, total, 2, 16);
    for (int mask : {1, 2, 4, 8, 16, 19}) total = total * 3 + __shfl_xor_sync(~0u, total, mask);
    total += __ballot_sync(~0u, total >> 9 & 1) + __match_any_sync(~0u, total >> 30);
    unsigned own, before;
    asm("mov.u32 %0, %%laneid; mov.u32 %1, %%lanemask_lt;" : "=r"(own), "=r"(before));
    unsigned place = threadIdx.x + 211 * threadIdx.y + 1009 * threadIdx.z + 1;
    atomicAdd(checksum, (unsigned long long)(total + own * before) * place * place);
}

template <class Kind> void run(const char *name, unsigned long long *checksum) {
    for (auto kernel : {products<Kind, REGISTERS>, products<Kind, LINES_OF_WORDS>, products<Kind, UNALIGNED_LINES>,
                        products<Kind, SCATTERED_WORDS>, products<Kind, CHANGING_LINES>, products<Kind, TRANSPOSED>}) {
        printf("%s", name);
        // Waves that lie in a row, across rows and across layers; half a wave; and rows that are no whole warps.
        for (dim3 block : {dim3(128), dim3(96, 2), dim3(32, 3, 2), dim3(32, 3), dim3(2, 32)}) {
            *checksum = 0;
            kernel<<<1, block>>>(checksum);
            int status = cudaDeviceSynchronize();
            printf(" %d:%llx", status, *checksum);
        }
        printf("\n");
    }
}

int main() {
    unsigned long long *checksum;
    cudaMallocManaged(&checksum, sizeof *checksum);
    run<Bytes>("bytes", checksum);
    run<ShallowBytes>("shallow bytes", checksum);
    run<Halves>("halves", checksum);
    run<ShallowHalves>("shallow halves", checksum);
    run<HalfSums>("half sums", checksum);
}
