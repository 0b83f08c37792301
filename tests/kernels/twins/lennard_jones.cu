// Forces between particles in double precision, with division and a square root.
#include "twins.h"

KERNEL lennard_jones(const double *__restrict__ positions, double *__restrict__ forces, int n, double cutoff) {
    int i = global_index();
    double x = positions[3 * i], y = positions[3 * i + 1], z = positions[3 * i + 2], fx = 0, fy = 0, fz = 0;
#pragma unroll 1
    for (int j = 0; j < n; j++) {
        double dx = x - positions[3 * j], dy = y - positions[3 * j + 1], dz = z - positions[3 * j + 2];
        double squared = dx * dx + dy * dy + dz * dz + 0.5;
        if (squared > cutoff) continue;
        double r2 = 1 / squared, r6 = r2 * r2 * r2, force = r6 * (r6 - 0.5) * r2 + 0.1 / sqrt(squared);
        fx += dx * force, fy += dy * force, fz += dz * force;
    }
    forces[3 * i] = fx, forces[3 * i + 1] = fy, forces[3 * i + 2] = fz;
}
