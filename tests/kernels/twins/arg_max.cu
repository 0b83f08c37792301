// The greatest value of each row and its place, by shuffles down; and the count of positive ones, by ballots.
#include "twins.h"

KERNEL arg_max(const float *__restrict__ in, int *__restrict__ places, int *__restrict__ positives, int length) {
    int row = global_index() / 32, lane = threadIdx.x % 32, place = 0, count = 0;
    float top = -1e30f;
#pragma unroll 1
    for (int base = 0; base < length; base += 32) {
        float value = in[row * length + base + lane];
        if (value > top) top = value, place = base + lane;
        count += __popc(__ballot_sync(~0u, value > 0));
    }
#pragma unroll
    for (int by = 16; by; by /= 2) {
        float other = __shfl_down_sync(~0u, top, by);
        int other_place = __shfl_down_sync(~0u, place, by);
        if (other > top) top = other, place = other_place;
    }
    place = __shfl_sync(~0u, place, 0);
    if (lane == 31) places[row] = place, positives[row] = count;
}
