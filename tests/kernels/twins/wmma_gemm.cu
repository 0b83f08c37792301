// The product of tiles.h, with nvcuda::wmma.
#include "tiles.h"
#ifdef __NVCC__
#include <mma.h>
using namespace nvcuda::wmma;
#endif

KERNEL __launch_bounds__(128) wmma_gemm(const __half *__restrict__ a, const __half *__restrict__ b, float *__restrict__ c, int n, int k) {
#ifdef __NVCC__
    __shared__ __align__(32) Tile as, bs;
    fragment<accumulator, 16, 16, 16, float> sums[4];
    for (auto &sum : sums) fill_fragment(sum, 0);
#pragma unroll 1
    for (int base = 0; base < k; base += DEPTH) {
        fill_tiles(as, bs, a, b, k, base);
#pragma unroll
        for (int at = 0; at < DEPTH; at += 16) {
            fragment<matrix_a, 16, 16, 16, __half, row_major> rows[2];
            fragment<matrix_b, 16, 16, 16, __half, col_major> columns[2];
            for (int i = 0; i < 2; i++) {
                load_matrix_sync(rows[i], &as[first_row() + 16 * i][at], PITCH);
                load_matrix_sync(columns[i], &bs[first_column() + 16 * i][at], PITCH);
            }
            for (int i = 0; i < 4; i++) mma_sync(sums[i], rows[i / 2], columns[i % 2], sums[i]);
        }
    }
    for (int i = 0; i < 4; i++) store_matrix_sync(warp_corner(c, n) + i / 2 * 16 * n + i % 2 * 16, sums[i], n, mem_row_major);
#else
    native_product(a, b, c, n, k);
#endif
}
