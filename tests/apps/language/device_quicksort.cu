// nvcc: -rdc=true -lcudadevrt
// A quicksort whose kernel launches itself for each half.
#include "common.h"

__global__ void quicksort(unsigned *data, int left, int right) {
    if (right - left <= 16) {
        for (int i = left + 1; i <= right; i++)
            for (int j = i; j > left && data[j] < data[j - 1]; j--) {
                unsigned larger = data[j - 1];
                data[j - 1] = data[j], data[j] = larger;
            }
        return;
    }
    unsigned pivot = data[(left + right) / 2];
    int low = left, high = right;
    while (low <= high) {
        while (data[low] < pivot) low++;
        while (data[high] > pivot) high--;
        if (low > high) break;
        unsigned other = data[low];
        data[low++] = data[high], data[high--] = other;
    }
    for (int2 half : {int2{left, high}, int2{low, right}}) {
        cudaStream_t stream;
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        if (half.x < half.y) quicksort<<<1, 1, 0, stream>>>(data, half.x, half.y);
        cudaStreamDestroy(stream);
    }
}

int main() {
    const int n = 5000;
    Rng rng{7};
    unsigned *data = device_zeros<unsigned>(n);
    vector<uint32_t> values = rng.words(n);
    CK(cudaMemcpy(data, values.data(), n * sizeof *data, cudaMemcpyHostToDevice));
    quicksort<<<1, 1>>>(data, 0, n - 1);
    std::sort(values.begin(), values.end());
    same("sorted", to_host(data, n), values);
    return finish();
}
