// Preloaded, it gives HIP the bundle of code objects that KERNEL_BUNDLE names, in place of each of the program's own.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    unsigned magic, version;
    const void *bundle, *unused;
} Wrapper;

void **__hipRegisterFatBinary(const Wrapper *own) {
    static void **registered;
    static Wrapper other;
    if (!registered) {
        int file = open(getenv("KERNEL_BUNDLE"), O_RDONLY);
        other = *own;
        other.bundle = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
        void **(*in_hip)(const Wrapper *) = dlsym(dlopen("libamdhip64.so.6", RTLD_LAZY), "__hipRegisterFatBinary");
        registered = in_hip(&other);
    }
    return registered;
}

void __hipUnregisterFatBinary(void **registered) { (void)registered; }
