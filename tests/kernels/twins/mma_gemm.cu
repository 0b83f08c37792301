// The product of tiles.h, with ldmatrix and mma.sync, whose layout in the lanes is NVIDIA's.
#include "tiles.h"

#ifdef __NVCC__
HELPER void load_four(unsigned (&to)[4], const __half *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(unsigned(__cvta_generic_to_shared(row))));
}

HELPER void multiply_add(float (&c)[4], const unsigned (&a)[4], const unsigned *b) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
#endif

KERNEL __launch_bounds__(128) mma_gemm(const __half *__restrict__ a, const __half *__restrict__ b, float *__restrict__ c, int n, int k) {
#ifdef __NVCC__
    __shared__ __align__(16) Tile as, bs;
    int lane = threadIdx.x % 32;
    float sums[2][4][4] = {};
#pragma unroll 1
    for (int base = 0; base < k; base += DEPTH) {
        fill_tiles(as, bs, a, b, k, base);
#pragma unroll
        for (int at = 0; at < DEPTH; at += 16) {
            unsigned rows[2][4], columns[2][4];
            for (int i = 0; i < 2; i++) {
                load_four(rows[i], &as[first_row() + 16 * i + lane % 16][at + lane / 16 * 8]);
                load_four(columns[i], &bs[first_column() + 16 * i + lane / 16 * 8 + lane % 8][at + lane / 8 % 2 * 8]);
            }
            for (int i = 0; i < 8; i++) multiply_add(sums[i / 4][i % 4], rows[i / 4], &columns[i / 2 % 2][i % 2 * 2]);
        }
    }
    for (int i = 0; i < 16; i++) {
        const float *pair = &sums[i / 8][i / 2 % 4][i % 2 * 2];
        *(float2 *)&warp_corner(c, n)[(i / 8 * 16 + i % 2 * 8 + lane / 4) * n + i / 2 % 4 * 8 + lane % 4 * 2] = float2{pair[0], pair[1]};
    }
#else
    native_product(a, b, c, n, k);
#endif
}
