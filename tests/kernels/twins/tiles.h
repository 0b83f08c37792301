// C = A * B with tensor cores. A is row-major and B column-major, both of halves. A block of four warps makes 64 x 64 of C,
// through tiles in shared memory. This has what the kernels share, and the native product on WMMA or MFMA.
#pragma once
#include "twins.h"

enum { TILE = 64, DEPTH = 32, PITCH = DEPTH + 8 };
typedef __half Tile[TILE][PITCH];

HELPER void fill_tiles(Tile as, Tile bs, const __half *a, const __half *b, int k, int base) {
    __syncthreads();
#pragma unroll
    for (int line = threadIdx.x / 4; line < threadIdx.x / 4 + TILE; line += 32) {
        int at = threadIdx.x % 4 * 8;
        *(uint4 *)&as[line][at] = *(const uint4 *)&a[(blockIdx.y * TILE + line) * k + base + at];
        *(uint4 *)&bs[line][at] = *(const uint4 *)&b[(blockIdx.x * TILE + line) * k + base + at];
    }
    __syncthreads();
}

// Where this warp's 32 x 32 starts in the block's tile.
HELPER int first_row() { return threadIdx.x / 64 * 32; }
HELPER int first_column() { return threadIdx.x / 32 % 2 * 32; }
HELPER float *corner(float *c, int n, int left) { return c + (blockIdx.y * TILE + first_row()) * n + blockIdx.x * TILE + left; }
HELPER float *warp_corner(float *c, int n) { return corner(c, n, first_column()); }

#ifndef __NVCC__
// Only gfx11 is run. The other two are there to have their registers counted.
#if defined(__GFX12__)
enum { HELD = 8, SUMS = 8, ACROSS = 2 };
#define MULTIPLY(a, b, c) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c)
#define ROW_OF(sum, group) (8 * (group) + (sum))
#elif defined(__GFX11__)
enum { HELD = 16, SUMS = 8, ACROSS = 2 };
#define MULTIPLY(a, b, c) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c)
#define ROW_OF(sum, group) (2 * (sum) + (group))
#else
// A wave of 64 does the work of two warps, side by side.
enum { HELD = 4, SUMS = 4, ACROSS = 4 };
#define MULTIPLY(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#define ROW_OF(sum, group) (4 * (group) + (sum))
#endif

typedef __half Line __attribute__((ext_vector_type(HELD), aligned(HELD < 8 ? 8 : 16)));
typedef float Sums __attribute__((ext_vector_type(SUMS)));

DEVICE void native_product(const __half *a, const __half *b, float *c, int n, int k) {
    __shared__ __attribute__((aligned(16))) Tile as, bs;
    int line = threadIdx.x % 16, group = threadIdx.x / 16 % (16 / SUMS);
    int left = ACROSS == 2 ? first_column() : 0;
    Sums sums[2][ACROSS] = {};
#pragma unroll 1
    for (int base = 0; base < k; base += DEPTH) {
        fill_tiles(as, bs, a, b, k, base);
#pragma unroll
        for (int i = 0; i < 4 * ACROSS; i++) {
            int at = i / ACROSS / 2 * 16 + group * HELD % 16, row = i / ACROSS % 2, column = i % ACROSS;
            sums[row][column] = MULTIPLY(*(Line *)&as[first_row() + 16 * row + line][at], *(Line *)&bs[left + 16 * column + line][at], sums[row][column]);
        }
    }
#pragma unroll
    for (int i = 0; i < 2 * ACROSS * SUMS; i++) {
        int row = i / SUMS / ACROSS, column = i / SUMS % ACROSS;
        corner(c, n, left)[(16 * row + ROW_OF(i % SUMS, group)) * n + 16 * column + line] = sums[row][column][i % SUMS];
    }
}
#endif
