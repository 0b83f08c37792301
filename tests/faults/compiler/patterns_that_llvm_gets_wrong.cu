// The arithmetic patterns of ptx/backend/src/faults.rs, each on words at the edges and on random ones, against the host.
#include <cstdio>
#include <cstring>
#include <cuda_fp16.h>
#include <random>

#define BOTH __host__ __device__
using u32 = unsigned;
using u64 = unsigned long long;

BOTH u32 byte(u32 word, int index) { return word >> 8 * index & 255; }
BOTH int signed_byte(u32 word, int index) { return (signed char)byte(word, index); }
BOTH float small_float(u32 word) { return (word >> 31 ? -1.0f : 1.0f) * (word & 3); }

// The sum of `low`, `middle` and `high` as one number and of the three words `plus`, 0 and 0. Gives its top word.
BOTH u32 top_of_sum(u32 low, u32 middle, u32 high, u32 plus) {
#ifdef __CUDA_ARCH__
    asm("add.cc.u32 %0, %0, %3; addc.cc.u32 %1, %1, 0; addc.u32 %2, %2, 0;" : "+r"(low), "+r"(middle), "+r"(high) : "r"(plus));
    return high;
#else
    return high + (middle == ~0u && low + plus < low);
#endif
}

BOTH u32 top_of_difference(u32 low, u32 middle, u32 high, u32 minus) {
#ifdef __CUDA_ARCH__
    asm("sub.cc.u32 %0, %0, %3; subc.cc.u32 %1, %1, 0; subc.u32 %2, %2, 0;" : "+r"(low), "+r"(middle), "+r"(high) : "r"(minus));
    return high;
#else
    return high - (middle == 0 && low < minus);
#endif
}

BOTH u32 product_as_half(float x, float y) {
#ifdef __CUDA_ARCH__
    return __half_as_ushort(__float2half(__fmul_rn(x, y)));
#else
    return __half_raw(__float2half(x * y)).x;
#endif
}

BOTH u32 product_of_half(float x, float y) {
    float product = __half2float(__float2half(x)) * y;
#ifdef __CUDA_ARCH__
    asm("mul.rn.ftz.f32 %0, %1, %2;" : "=f"(product) : "f"(__half2float(__float2half(x))), "f"(y));
#endif
    u32 bits;
    memcpy(&bits, &product, sizeof bits);
    return bits;
}

#define PATTERNS(X) \
    X(dot_with_a_masked_term, byte(a, 0) * byte(b, 0) + byte(a, 1) * byte(b, 1) + (byte(a, 2) * byte(b, 2) & 0xff0)) \
    X(dot_with_an_xor, byte(a, 0) * byte(b, 0) + (byte(a, 1) * byte(b, 1) + (byte(a, 2) * byte(b, 2) ^ c))) \
    X(dot_across_words, signed_byte(a, 0) * signed_byte(d, 1) + signed_byte(b, 1) * signed_byte(c, 2) + signed_byte(a, 3) * signed_byte(c, 0) + signed_byte(b, 2) * signed_byte(d, 3)) \
    X(carry_through_a_sum, top_of_sum(a, b + c, 5, d)) \
    X(borrow_through_a_difference, top_of_difference(a, b - c, 5, d)) \
    X(carry_of_a_comparison, (b + c + (a < d) < b + c) + 2 * (b + c + (a < d))) \
    X(carry_in_128_bits, (u32)((((unsigned __int128)a << 64 | (u64)(b + c) << 32 | a) + d) >> 64)) \
    X(byte_of_a_byte, ((a >> 16 & 0xff) >> 8 & 0xff) + ((b >> 16) + (c >> 8 & 0xff) & 0xff) * 256 + (short)(signed char)(d >> 16)) \
    X(logic_with_a_shared_term, ((a ^ b) | c) ^ ((a ^ b) & c) ^ (a & (a ^ b))) \
    X(upper_half_widened, (u32)(unsigned short)((unsigned short)(a >> 16) + (unsigned short)b) + (c >> 16) * (unsigned short)d) \
    X(product_narrowed, product_as_half(small_float(a), small_float(b))) \
    X(product_widened, product_of_half(small_float(a), small_float(b)))

#define DEFINE(name, value) \
    BOTH u32 name##_of(u32 a, u32 b, u32 c, u32 d) { return value; } \
    __global__ void name(const uint4 *in, u32 *out) { \
        int i = blockIdx.x * blockDim.x + threadIdx.x; \
        out[i] = name##_of(in[i].x, in[i].y, in[i].z, in[i].w); \
    }
PATTERNS(DEFINE)

int main() {
    const u32 edges[] = {0, 1, 2, 0x80000000, 0xfffffffe, 0xffffffff};
    const int count = 2048;
    uint4 *in;
    u32 *out;
    cudaMallocManaged(&in, count * sizeof *in), cudaMallocManaged(&out, count * sizeof *out);
    std::mt19937 random(1);
    for (int i = 0; i < count; i++) {
        auto word = [&](int step) { return i < 6 * 6 * 6 * 6 ? edges[i / step % 6] : (u32)random(); };
        in[i] = {word(1), word(6), word(36), word(216)};
    }
    int failures = 0;
#define CHECK(name, value) \
    name<<<count / 256, 256>>>(in, out); \
    if (cudaError_t error = cudaDeviceSynchronize()) return printf("FAIL: error %d\n", error), 1; \
    for (int i = 0; i < count; i++) { \
        auto [a, b, c, d] = in[i]; \
        if (out[i] == name##_of(a, b, c, d)) continue; \
        failures += printf("FAIL: " #name " of %x, %x, %x, %x is %x, not %x\n", a, b, c, d, out[i], name##_of(a, b, c, d)); \
        break; \
    }
    PATTERNS(CHECK)
    if (!failures) puts("PASS");
    return failures != 0;
}
