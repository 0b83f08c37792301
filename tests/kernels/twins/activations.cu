// GELU in both forms, and softplus: tanhf, erff, expf and log1pf.
#include "twins.h"

KERNEL activations(const float *__restrict__ in, float *__restrict__ out, int n) {
    int i = global_index();
    if (i >= n) return;
    float x = in[i];
    out[i] = 0.5f * x * (1 + erff(x * 0.70710678f));
    out[n + i] = 0.5f * x * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x)));
    out[2 * n + i] = log1pf(expf(x));
}
