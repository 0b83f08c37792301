// Blocks of 32 floats to bytes and a scale, a warp for each.
#include "twins.h"

KERNEL quantize(const float *__restrict__ in, signed char *__restrict__ out, float *__restrict__ scales) {
    int i = global_index();
    float x = in[i], scale = warp_max(fabsf(x)) / 127;
    out[i] = scale == 0 ? 0 : (signed char)roundf(x / scale);
    if (i % 32 == 0) scales[i / 32] = scale;
}
