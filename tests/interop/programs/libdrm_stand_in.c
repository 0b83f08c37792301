// Stands in for libdrm's sync objects, and for the Vulkan driver that would export them. An object is a file that holds
// one counter, and a point of 0 treats it as binary, as the kernel does.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define WAIT_FOR_SUBMIT 2
typedef _Atomic uint64_t Counter;
static Counter *objects[64];
static atomic_uint count;

static Counter *map(int fd) { return mmap(0, sizeof(Counter), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0); }
static uint64_t least(uint64_t point) { return point ? point : 1; }

int drmOpenRender(int minor) { return minor == 129 ? open("/dev/null", O_RDWR) : -1; }

int drmSyncobjFDToHandle(int node, int fd, uint32_t *handle) {
    struct stat about;
    if (fstat(fd, &about) || about.st_size != sizeof(Counter)) return errno = EINVAL, -1;
    objects[*handle = ++count] = map(fd);
    return 0;
}

int drmSyncobjDestroy(int node, uint32_t handle) { return munmap(objects[handle], sizeof(Counter)); }
int drmSyncobjReset(int node, const uint32_t *handle, uint32_t n) { return *objects[*handle] = 0; }
int drmSyncobjTimelineSignal(int node, const uint32_t *handle, uint64_t *point, uint32_t n) { return *objects[*handle] = least(*point), 0; }

int drmSyncobjTimelineWait(int node, uint32_t *handle, uint64_t *point, unsigned n, int64_t deadline, unsigned flags, uint32_t *first) {
    return *objects[*handle] >= least(*point) ? 0 : flags & WAIT_FOR_SUBMIT ? -ETIME : -EINVAL;
}

// As in vulkan_side.cpp.
void semaphore_create(int is_timeline, Counter **out, int *fd) {
    *fd = memfd_create("semaphore", 0);
    *out = ftruncate(*fd, sizeof(Counter)) ? 0 : map(*fd);
}

void semaphore_signal(Counter *counter, uint64_t value) { *counter = least(value); }
void semaphore_value(Counter *counter, uint64_t *out) { *out = *counter; }

void semaphore_wait(Counter *counter, uint64_t value) {
    while (*counter < least(value)) usleep(1000);
    if (!value) *counter = 0;
}
