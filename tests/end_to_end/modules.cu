// Built twice, with KERNEL=with_ptx and with KERNEL=without_ptx, and linked into one program.
#include <cstdio>

#define JOIN(a, b) a##b
#define LAUNCHER(kernel) JOIN(launch_, kernel)

__global__ void KERNEL(int *word) { *word = 42; }

void LAUNCHER(KERNEL)() {
    int *word, value = 0;
    cudaMalloc(&word, 4), cudaMemset(word, 0, 4);
    KERNEL<<<1, 1>>>(word);
    int launched = cudaGetLastError(), copied = cudaMemcpy(&value, word, 4, cudaMemcpyDeviceToHost);
    printf("%d %d %d\n", launched, copied, value);
}

#ifdef MAIN
void launch_without_ptx();
int main() { launch_with_ptx(), launch_without_ptx(), launch_with_ptx(); }
#endif
