// The eight greatest of a row, kept sorted in a local array that is indexed at run time.
#include "twins.h"

KERNEL top_k(const float *__restrict__ in, float *__restrict__ out, int rows, int length) {
    int row = global_index();
    float best[8];
    for (int i = 0; i < 8; i++) best[i] = -1e30f;
#pragma unroll 1
    for (int i = 0; i < length; i++) {
        float value = in[i * rows + row];
        if (value <= best[7]) continue;
        int at = 7;
#pragma unroll 1
        for (; at > 0 && best[at - 1] < value; at--) best[at] = best[at - 1];
        best[at] = value;
    }
    for (int i = 0; i < 8; i++) out[i * rows + row] = best[i];
}
