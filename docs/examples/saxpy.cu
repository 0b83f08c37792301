// Computes y = a * x + y on the GPU, and checks it. With the argument `overrun`, one thread writes past the end of y.
#include <cstdio>
#include <cstring>
#include <vector>

__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

int main(int argc, char **argv) {
    const int n = 1000;
    const bool overrun = argc > 1 && std::strcmp(argv[1], "overrun") == 0;
    std::vector<float> x(n + 1, 1.0f), y(n, 2.0f);

    float *device_x, *device_y;
    cudaMalloc(&device_x, x.size() * sizeof(float));
    cudaMalloc(&device_y, y.size() * sizeof(float));
    cudaMemcpy(device_x, x.data(), x.size() * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(device_y, y.data(), y.size() * sizeof(float), cudaMemcpyHostToDevice);
    saxpy<<<4, 256>>>(overrun ? n + 1 : n, 3.0f, device_x, device_y);
    cudaMemcpy(y.data(), device_y, y.size() * sizeof(float), cudaMemcpyDeviceToHost);
    cudaFree(device_x);
    cudaFree(device_y);

    cudaDeviceProp device;
    cudaGetDeviceProperties(&device, 0);
    if (cudaError_t error = cudaGetLastError()) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 1;
    }
    std::printf("%s: y[0] = %g, y[%d] = %g\n", device.name, y[0], n - 1, y[n - 1]);
    return y == std::vector<float>(n, 5.0f) ? 0 : 1;
}
