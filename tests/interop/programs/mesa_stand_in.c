// Stands in for EGL and Mesa on a card of AMD's, with one buffer that starts within its file.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int file, copies;
static uint32_t place[3];
static uint64_t offset, size;

void stand_in_set(int fd, uint64_t at, uint64_t bytes, uint32_t *pci) { file = fd, offset = at, size = bytes, memcpy(place, pci, sizeof place); }
void stand_in_copies(int *out) { *out = copies; }

void *eglGetCurrentContext(void) { return &file; }
void *eglGetCurrentDisplay(void) { return &size; }

static int query_device(void *display, void *context, uint32_t *info) { return memcpy(info + 1, place, sizeof place), info[5] = 0x1002, 0; }

struct Exported {
    uint32_t version;
    int fd;
    uint32_t format;
    uint64_t offset, size;
};
static int export_object(void *display, void *context, void *wanted, struct Exported *out) { return out->fd = dup(file), out->offset = offset, out->size = size, 0; }

static void get_version(uint32_t name, int *out) { *out = name == 0x821b ? 4 : 6; }
static void get_size(uint32_t buffer, uint32_t name, int64_t *out) { *out = size; }
static void read_buffer(uint32_t buffer, uint64_t at, uint64_t bytes, void *out) { copies += pread(file, out, bytes, offset + at) > 0; }
static int yes(void) { return 1; }

void *eglGetProcAddress(const char *name) {
    struct { const char *name; void *function; } all[] = {
        {"eglGLInteropQueryDeviceInfoMESA", query_device}, {"eglGLInteropExportObjectMESA", export_object}, {"glGetIntegerv", get_version},
        {"glGetNamedBufferParameteri64v", get_size}, {"glGetNamedBufferSubData", read_buffer}, {"glIsBuffer", yes}, {"glFinish", yes},
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (!strcmp(name, all[i].name)) return all[i].function;
    return abort;
}
