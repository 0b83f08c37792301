// Linear filtering of textures that are read as integers. Only the driver API allows it, and ffmpeg's scaler uses it.
// nvcc: -lcuda
#include <cuda.h>

#include "common.h"

__global__ void sample(cudaTextureObject_t texture, int *out) {
    int i = threadIdx.x;
    out[i] = tex2D<int>(texture, 0.5f + (i % 9) / 8.0f, 0.5f + (i / 9) / 4.0f);
}

template <class T> void show(const char *name, CUarray_format format, vector<T> corners) {
    const int pitch = 512, count = 45;
    char *texels = device_zeros<char>(2 * pitch);
    CK(cudaMemcpy2D(texels, pitch, corners.data(), 2 * sizeof(T), 2 * sizeof(T), 2, cudaMemcpyHostToDevice));
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_PITCH2D};
    resource.res.pitch2D = {CUdeviceptr(texels), format, 1, 2, 2, pitch};
    CUDA_TEXTURE_DESC sampler = {{CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP}, CU_TR_FILTER_MODE_LINEAR, CU_TRSF_READ_AS_INTEGER};
    CUtexObject texture = 0;
    CUresult result = cuTexObjectCreate(&texture, &resource, &sampler, nullptr);
    printf("%s: created with %d", name, result);
    if (result == CUDA_SUCCESS) {
        int *out = device_zeros<int>(count), values[count];
        sample<<<1, count>>>(texture, out);
        CK(cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost));
        for (int i = 0; i < count; i++) printf("%s%d", i % 9 ? " " : "\n    ", values[i]);
    }
    printf("\n");
}

int main() {
    show<uint8_t>("u8", CU_AD_FORMAT_UNSIGNED_INT8, {10, 13, 255, 100});
    show<int8_t>("s8", CU_AD_FORMAT_SIGNED_INT8, {-10, -13, 127, -128});
    show<uint16_t>("u16", CU_AD_FORMAT_UNSIGNED_INT16, {10, 13, 65535, 1000});
    show<int16_t>("s16", CU_AD_FORMAT_SIGNED_INT16, {-10, -13, 32767, -32768});
    show<uint32_t>("u32", CU_AD_FORMAT_UNSIGNED_INT32, {10, 13, 1000000001, 1000});
    show<int32_t>("s32", CU_AD_FORMAT_SIGNED_INT32, {-10, -13, 1000000001, -1000});
}
