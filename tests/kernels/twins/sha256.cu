// The compression of SHA-256 with round constants from memory: rotations and three-input logic.
#include "twins.h"

HELPER unsigned rotr(unsigned x, int n) { return x >> n | x << (32 - n); }

HELPER unsigned swap_bytes(unsigned x) { return x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24; }

KERNEL __launch_bounds__(128) sha256(const unsigned *__restrict__ constants, const unsigned *__restrict__ in, unsigned *__restrict__ out, int n) {
    unsigned w[16], s[8];
#pragma unroll
    for (int i = 0; i < 16; i++) w[i] = swap_bytes(in[i * n + global_index()]), s[i % 8] = constants[64 + i % 8];
#pragma unroll
    for (int i = 0; i < 64; i++) {
        unsigned p = w[(i + 1) % 16], q = w[(i + 14) % 16], a = s[0], e = s[4];
        if (i >= 16) w[i % 16] += (rotr(p, 7) ^ rotr(p, 18) ^ p >> 3) + w[(i + 9) % 16] + (rotr(q, 17) ^ rotr(q, 19) ^ q >> 10);
        unsigned first = s[7] + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + (e & s[5] ^ ~e & s[6]) + constants[i] + w[i % 16];
        unsigned second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + (a & s[1] ^ a & s[2] ^ s[1] & s[2]);
#pragma unroll
        for (int j = 7; j; j--) s[j] = s[j - 1];
        s[4] += first, s[0] = first + second;
    }
#pragma unroll
    for (int i = 0; i < 8; i++) out[i * n + global_index()] = s[i];
}
