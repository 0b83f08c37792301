// Paths of a price from Philox random numbers and the Box-Muller transform.
#include "twins.h"

HELPER uint4 philox(uint4 counter, unsigned low_key, unsigned high_key) {
#pragma unroll
    for (int round = 0; round < 10; round++, low_key += 0x9e3779b9, high_key += 0xbb67ae85)
        counter = uint4{__umulhi(0xcd9e8d57, counter.z) ^ counter.y ^ low_key, 0xcd9e8d57 * counter.z,
                        __umulhi(0xd2511f53, counter.x) ^ counter.w ^ high_key, 0xd2511f53 * counter.x};
    return counter;
}

HELPER float uniform(unsigned bits) { return (bits >> 8) * 0x1p-24f + 0x1p-25f; }

KERNEL monte_carlo(float *payoffs, unsigned seed, int steps, float volatility) {
    float price = 1;
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        uint4 bits = philox(uint4{unsigned(global_index()), unsigned(step), 0, 0}, seed, 1);
        float radius = sqrtf(-2 * logf(uniform(bits.x))), s, c;
        sincospif(2 * uniform(bits.y), &s, &c);
        price *= expf(volatility * radius * s) * (1 + volatility * radius * c * uniform(bits.z ^ bits.w));
    }
    payoffs[global_index()] = fmaxf(price - 1, 0);
}
