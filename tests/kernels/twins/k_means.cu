// The nearest centre of each point. Every lane reads the same centres, and no pointer is restricted.
#include "twins.h"

KERNEL k_means(const float *points, const float *centres, int *nearest, int n, int k, int dimensions) {
    int i = global_index(), best = 0;
    if (i >= n) return;
    float least = 1e30f;
    for (int centre = 0; centre < k; centre++) {
        float distance = 0;
        for (int d = 0; d < dimensions; d++) {
            float difference = points[d * n + i] - centres[centre * dimensions + d];
            distance += difference * difference;
        }
        if (distance < least) least = distance, best = centre;
    }
    nearest[i] = best;
}
