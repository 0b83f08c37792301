// The interface of comgr 3, as far as our compiler's workers use it. `nvptx.py`, which lies beside the library, does the work.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SUCCESS, ERROR, INVALID_ARGUMENT };
enum { KIND_LOG = 5, KIND_EXECUTABLE = 8, LANGUAGE_LLVM_IR = 4, LINK_BITCODE = 3, COMPILE_TO_EXECUTABLE = 0xe };

// Data, a set of one datum, or an action's settings, whose bytes are the name of the GPU.
typedef struct {
    int kind;
    size_t size;
    char *bytes;
} Object;

static int create(Object **object) { return (*object = calloc(1, sizeof **object)) ? SUCCESS : ERROR; }
static int destroy(Object *object) { return free(object->bytes), free(object), SUCCESS; }

static int fill(Object *object, int kind, size_t size, const char *bytes) {
    *object = (Object){kind, size, realloc(object->bytes, size + 1)};
    if (bytes) memcpy(object->bytes, bytes, size);
    object->bytes[size] = 0;
    return SUCCESS;
}

void amd_comgr_get_version(size_t *major, size_t *minor) { *major = 3, *minor = 0; }
int amd_comgr_create_data(int kind, Object **data) { return create(data) ?: fill(*data, kind, 0, NULL); }
int amd_comgr_release_data(Object *data) { return destroy(data); }
int amd_comgr_set_data(Object *data, size_t size, const char *bytes) { return fill(data, data->kind, size, bytes); }
int amd_comgr_set_data_name(Object *data, const char *name) { return SUCCESS; }
int amd_comgr_create_data_set(Object **set) { return create(set); }
int amd_comgr_destroy_data_set(Object *set) { return destroy(set); }
int amd_comgr_data_set_add(Object *set, Object *data) { return set->kind ? ERROR : fill(set, data->kind, data->size, data->bytes); }
int amd_comgr_create_action_info(Object **info) { return create(info); }
int amd_comgr_destroy_action_info(Object *info) { return destroy(info); }
int amd_comgr_action_info_set_isa_name(Object *info, const char *name) { return fill(info, 0, strlen(name), name); }
int amd_comgr_action_info_set_language(Object *info, int language) { return language == LANGUAGE_LLVM_IR ? SUCCESS : INVALID_ARGUMENT; }
int amd_comgr_action_info_set_option_list(Object *info, const char **options, size_t count) { return SUCCESS; }
int amd_comgr_action_info_set_logging(Object *info, bool logs) { return SUCCESS; }

int amd_comgr_get_data(Object *data, size_t *size, char *bytes) {
    if (bytes) memcpy(bytes, data->bytes, data->size);
    return *size = data->size, SUCCESS;
}

int amd_comgr_action_data_get_data(Object *set, int kind, size_t index, Object **data) {
    return set->kind != kind || index ? INVALID_ARGUMENT : create(data) ?: fill(*data, kind, set->size, set->bytes);
}

static FILE *requests, *replies;

// It ends when its input does.
static bool start_compiler(void) {
    Dl_info self;
    char *script;
    int ends[2];
    pid_t child;
    posix_spawn_file_actions_t actions;
    dladdr(start_compiler, &self);
    if (asprintf(&script, "%.*s/nvptx.py", (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname) < 0) return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) return false;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (posix_spawnp(&child, "python3", &actions, NULL, (char *[]){"python3", script, NULL}, environ)) return false;
    close(ends[1]);
    return (requests = fdopen(ends[0], "w")) && (replies = fdopen(dup(ends[0]), "r"));
}

int amd_comgr_do_action(int action, Object *info, Object *input, Object *output) {
    int has_failed;
    size_t size;
    // The workers link only to have the IR verified, which compiling does here.
    if (action == LINK_BITCODE) return SUCCESS;
    if (action != COMPILE_TO_EXECUTABLE || (!replies && !start_compiler())) return ERROR;
    fprintf(requests, "%s %zu\n", strrchr(info->bytes, '-') + 1, input->size);
    fwrite(input->bytes, 1, input->size, requests);
    fflush(requests);
    // LLVM has ended the compiler, and said why. In the real comgr it would have ended the worker.
    if (fscanf(replies, "%d %zu%*c", &has_failed, &size) != 2) abort();
    fill(output, has_failed ? KIND_LOG : KIND_EXECUTABLE, size, NULL);
    return fread(output->bytes, 1, size, replies) != size || has_failed ? ERROR : SUCCESS;
}
