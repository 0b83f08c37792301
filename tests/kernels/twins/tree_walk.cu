// A range query on an implicit binary tree, with a stack of 64 entries in local memory.
#include "twins.h"

KERNEL tree_walk(const float *__restrict__ keys, const float *__restrict__ queries, int *__restrict__ hits, int nodes) {
    float query = queries[global_index()];
    int stack[64], depth = 1, count = 0;
    stack[0] = 0;
    while (depth) {
        int node = stack[--depth];
        float distance = keys[node] - query;
        count += fabsf(distance) < 0.25f;
        if (2 * node + 2 >= nodes) continue;
        if (distance > -0.5f) stack[depth++] = 2 * node + 1;
        if (distance < 0.5f) stack[depth++] = 2 * node + 2;
    }
    hits[global_index()] = count;
}
