// Preloaded, it has a program find the folder SYSFS in the place of any device's folder under /sys.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static const char *moved(const char *path) {
    static __thread char place[4096];
    static const char DEVICES[] = "/sys/bus/pci/devices/";
    if (strncmp(path, DEVICES, strlen(DEVICES))) return path;
    const char *rest = strchr(path + strlen(DEVICES), '/');
    snprintf(place, sizeof place, "%s%s", SYSFS, rest ? rest : "");
    return place;
}

int open64(const char *path, int flags, int mode) {
    int (*next)(const char *, int, ...) = dlsym(RTLD_NEXT, "open64");
    return next(moved(path), flags, mode);
}

DIR *opendir(const char *path) {
    DIR *(*next)(const char *) = dlsym(RTLD_NEXT, "opendir");
    return next(moved(path));
}
