// In a kernel that flushes, a division keeps subnormals for a few instructions. Sums that round down still flush then,
// and those that must keep subnormals leave the division its own.
// flags: -ftz=true -fmad=false
#include <cmath>
#include <cstdio>

constexpr int COUNT = 8, THREADS = 64;

struct Row {
    float dividend[COUNT], divisor[COUNT], tiny[COUNT], quotient[COUNT], flushed[COUNT], kept;
};

__global__ void k(Row *rows) {
    Row row = rows[threadIdx.x];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        row.quotient[i] = __fdiv_rn(row.dividend[i], row.divisor[i]);
        row.flushed[i] = __fadd_rd(row.tiny[i], row.tiny[(i + 1) % COUNT]);
    }
    asm("add.f32 %0, %1, %1;" : "=f"(row.kept) : "f"(row.tiny[0]));
    rows[threadIdx.x] = row;
}

int main() {
    Row *rows;
    cudaMallocManaged(&rows, THREADS * sizeof *rows);
    for (int t = 0; t < THREADS; t++)
        for (int i = 0; i < COUNT; i++) {
            rows[t].dividend[i] = ldexpf(1 + t / 67.f, -100 - 3 * i), rows[t].divisor[i] = 1 + (t + i) / 97.f;
            rows[t].tiny[i] = ldexpf(1 + t + i, -140);
        }
    k<<<1, THREADS>>>(rows);
    if (cudaError_t error = cudaDeviceSynchronize()) return printf("FAIL: error %d\n", error), 1;
    for (int t = 0; t < THREADS; t++)
        for (int i = 0; i < COUNT; i++) {
            Row &row = rows[t];
            if (row.quotient[i] != row.dividend[i] / row.divisor[i] || row.flushed[i] != 0 || row.kept != 2 * row.tiny[0])
                return printf("FAIL: thread %d has %a, %a and %a at %d\n", t, row.quotient[i], row.flushed[i], row.kept, i), 1;
        }
    puts("PASS");
}
