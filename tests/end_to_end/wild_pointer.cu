#include <cstdio>

extern "C" __global__ void stray(int *word) { *word = 1; }

int main() {
    stray<<<1, 1>>>((int *)0x1234567000);
    int launched = cudaGetLastError(), first = cudaDeviceSynchronize(), again = cudaDeviceSynchronize();
    printf("%d %d %d\n", launched, first, again);
}
