// The computations of four kernels in tests/kernels, as plain scalar C. Each takes the kernel's argument block.
#include <math.h>
#include <stddef.h>
#include <stdint.h>

struct saxpy { int n; float a; const float *x; float *y; };

void saxpy(const struct saxpy *arguments) {
    struct saxpy p = *arguments;
    for (int i = 0; i < p.n; i++) p.y[i] = p.a * p.x[i] + p.y[i];
}

struct body { float x, y, z, w; };
struct nbody { const struct body *bodies; struct body *acceleration; int n; float softening; };

void nbody(const struct nbody *arguments) {
    struct nbody p = *arguments;
    for (int i = 0; i < p.n; i++) {
        struct body own = p.bodies[i];
        float ax = 0, ay = 0, az = 0;
        for (int j = 0; j < p.n; j++) {
            struct body other = p.bodies[j];
            float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            float r = 1 / sqrtf(dx * dx + dy * dy + dz * dz + p.softening), s = other.w * r * r * r;
            ax += dx * s, ay += dy * s, az += dz * s;
        }
        p.acceleration[i] = (struct body){ax / p.n, ay / p.n, az / p.n, 0};
    }
}

struct black_scholes { float *call, *put; const float *spot, *strike, *years; float rate, volatility; int n; };

static inline float normal_cdf(float d) {
    float t = 1 / (1 + 0.2316419f * fabsf(d));
    float series = t * (0.319381530f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
    float tail = 0.3989422804f * expf(-0.5f * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

void black_scholes(const struct black_scholes *arguments) {
    struct black_scholes p = *arguments;
    for (int i = 0; i < p.n; i++) {
        float s = p.spot[i], k = p.strike[i], t = p.years[i], spread = p.volatility * sqrtf(t);
        float d1 = (logf(s / k) + (p.rate + 0.5f * p.volatility * p.volatility) * t) / spread;
        float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread), discounted = k * expf(-p.rate * t);
        p.call[i] = s * n1 - discounted * n2;
        p.put[i] = discounted * (1 - n2) - s * (1 - n1);
    }
}

struct blake2b { const uint64_t *messages; uint64_t *digests; unsigned n; };

static inline uint64_t rotr(uint64_t x, int n) { return x >> n | x << (64 - n); }

void blake2b(const struct blake2b *arguments) {
    static const uint64_t iv[8] = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
                                   0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};
    static const uint64_t orders[10] = {0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194, 0x7931dcbe265a40f8,
                                        0x905724afe1bc683d, 0x2c6a0b834d75fe19, 0xc51fed4a0763928b, 0xdb7ec13950f4862a,
                                        0x6fe9b308c2d714a5, 0xa2847615fb9e3cd0};
    const uint64_t parameters = 0x01010020;
    struct blake2b p = *arguments;
    for (size_t t = 0; t < p.n; t++) {
        uint64_t m[16], v[16];
#pragma GCC unroll 16
        for (size_t i = 0; i < 16; i++) m[i] = p.messages[i * p.n + t], v[i] = iv[i % 8];
        v[0] ^= parameters, v[12] ^= 128, v[14] = ~v[14];
#pragma GCC unroll 96
        for (int step = 0; step < 96; step++) {
            int i = step % 8, j = i % 4, slant = i / 4;
            uint64_t order = orders[step / 8 % 10], *a = v + j, *b = v + 4 + (j + slant) % 4;
            uint64_t *c = v + 8 + (j + 2 * slant) % 4, *d = v + 12 + (j + 3 * slant) % 4;
            *a += *b + m[order >> (60 - 8 * i) & 15], *d = rotr(*d ^ *a, 32), *c += *d, *b = rotr(*b ^ *c, 24);
            *a += *b + m[order >> (56 - 8 * i) & 15], *d = rotr(*d ^ *a, 16), *c += *d, *b = rotr(*b ^ *c, 63);
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) p.digests[i * p.n + t] = iv[i] ^ (i ? 0 : parameters) ^ v[i] ^ v[i + 8];
    }
}
