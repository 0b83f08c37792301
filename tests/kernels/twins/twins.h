// More of CUDA C++ for `clang -x hip -nogpuinc`, each as HIP's own headers have it.
#pragma once
#include "../portable.h"

#ifdef __NVCC__
#include <cuda_bf16.h>
#else
#define __constant__ __attribute__((constant))
#define __noinline__ __attribute__((noinline))

typedef unsigned char uchar4 __attribute__((ext_vector_type(4)));
typedef _Float16 __half2 __attribute__((ext_vector_type(2)));

#define OCML(type, name, function) \
    extern "C" __device__ __attribute__((const)) type __ocml_##function(type); \
    DEVICE type name(type x) { return __ocml_##function(x); }
#define OCML2(type, name, function) \
    extern "C" __device__ __attribute__((const)) type __ocml_##function(type, type); \
    DEVICE type name(type x, type y) { return __ocml_##function(x, y); }

OCML(float, sinf, sin_f32)
OCML(float, cosf, cos_f32)
OCML(float, tanhf, tanh_f32)
OCML(float, erff, erf_f32)
OCML(float, log1pf, log1p_f32)
OCML(float, __sinf, native_sin_f32)
OCML(float, __cosf, native_cos_f32)
OCML(double, exp, exp_f64)
OCML(double, log, log_f64)
OCML(double, cos, cos_f64)
OCML2(float, powf, pow_f32)
OCML2(float, atan2f, atan2_f32)

DEVICE double sqrt(double x) { return __builtin_sqrt(x); }
DEVICE float fminf(float x, float y) { return __builtin_fminf(x, y); }
DEVICE float floorf(float x) { return __builtin_floorf(x); }
DEVICE float roundf(float x) { return __builtin_roundf(x); }
DEVICE int min(int a, int b) { return a < b ? a : b; }
DEVICE int max(int a, int b) { return a > b ? a : b; }
DEVICE int __popc(unsigned x) { return __builtin_popcount(x); }
DEVICE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
DEVICE unsigned __ballot_sync(unsigned, bool vote) { return __builtin_amdgcn_ballot_w64(vote); }
template <class T> DEVICE T __shfl_sync(unsigned, T v, int lane) { return from_lane(v, lane); }
template <class T> DEVICE T __shfl_down_sync(unsigned, T v, int by) { return from_lane(v, lane_id() + by < 32 ? lane_id() + by : lane_id()); }

DEVICE int atomicMax(int *p, int v) { return __hip_atomic_fetch_max(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
DEVICE float atomicAdd(float *p, float v) { return __hip_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }

DEVICE __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return __builtin_elementwise_fma(a, b, c); }
DEVICE __half2 __hmul2(__half2 a, __half2 b) { return a * b; }
DEVICE __half2 __hmax2(__half2 a, __half2 b) { return __builtin_elementwise_max(a, b); }
DEVICE __half2 __floats2half2_rn(float x, float y) { return {__half(x), __half(y)}; }
DEVICE float2 __half22float2(__half2 v) { return {float(v.x), float(v.y)}; }

struct __nv_bfloat16 {
    unsigned short bits;
};
DEVICE float __bfloat162float(__nv_bfloat16 v) { return __builtin_bit_cast(float, unsigned(v.bits) << 16); }
DEVICE __nv_bfloat16 __float2bfloat16(float v) { return __builtin_bit_cast(__nv_bfloat16, __bf16(v)); }
#endif

#define HELPER static __device__ __forceinline__

HELPER int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
