// Ends a benchmark at the first call that fails.
#pragma once
#include <stdio.h>
#include <stdlib.h>

#define OK(call) check((call), #call)

static void check(int status, const char *call) {
    if (status) fprintf(stderr, "%s returned %d\n", call, status), exit(1);
}
