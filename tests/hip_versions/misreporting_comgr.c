// A comgr that gives the version of the other generation, as one of AMD's drivers for Windows does.
#include <stddef.h>

void amd_comgr_get_version(size_t *major, size_t *minor) { *major = MAJOR, *minor = 9; }
