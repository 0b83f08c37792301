// exp, log and cos in double precision.
#include "twins.h"

KERNEL double_math(const double *x, double *y, int n) {
    int i = global_index();
    if (i < n) y[i] = exp(-x[i]) * cos(3 * x[i]) + log(1 + x[i]);
}
