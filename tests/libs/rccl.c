// A stand-in for RCCL, for what the real one cannot show, or only its newest version has. With OLD it takes no configuration.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct { char bytes[128]; } Id;
typedef struct { size_t size; unsigned magic, version; int blocking, cluster, least, most; const char *network; int shares; } Config;

static int make(int **comm, int count) {
    *comm = malloc(sizeof count);
    **comm = count;
    return 0;
}

int ncclGetUniqueId(Id *id) { return memset(id, 1, sizeof *id), 0; }
int ncclCommCount(int *comm, int *count) { return *count = *comm, 0; }
int ncclCommAbort(int *comm) { return free(comm), 0; }

// The other ranks never come.
int ncclCommInitRank(int **comm, int ranks, Id id, int rank) {
    while (ranks > 1) pause();
    return make(comm, 1);
}

#ifndef OLD
int ncclCommInitRankConfig(int **comm, int ranks, Id id, int rank, Config *config) {
    if (config->magic != 0xcafebeef || config->blocking != 1) return 4;
    return config->network ? 5 : make(comm, config->most);
}

int ncclCommSplit(int *parent, int colour, int key, int **comm, Config *config) {
    return colour < 0 ? 0 : make(comm, config ? config->most : *parent);
}

int ncclCommShrink(int *parent, int *excluded, int count, int **comm, Config *config, int flags) { return make(comm, *parent - excluded[count - 1]); }
int ncclGroupStart(void) { return 0; }
int ncclAllReduce(void *source, void *target, size_t count, int type, int reduction, int *comm, void *stream) { return 0; }
int ncclGroupSimulateEnd(float *estimate) { return estimate[4] = 2.5f, 0; }
#endif
