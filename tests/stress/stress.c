// Hard use of the driver API. The first argument names the case; each checks its own results.
#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) \
    do { \
        if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1); \
    } while (0)
#define GIVES(code, call) \
    do { \
        CUresult result = call; \
        if (result != code) fprintf(stderr, "line %d: %s returned %d\n", __LINE__, #call, result), _exit(1); \
    } while (0)
#define OK(call) GIVES(CUDA_SUCCESS, call)

#define HEADER ".version 7.0\n.target sm_70\n.address_size 64\n"
static const char PTX[] = HEADER
    ".global .u32 bonus = 1000;\n"
    ".visible .entry add(.param .u64 out, .param .u32 value) {\n"
    "  .reg .u64 %a; .reg .u32 %v, %b;\n"
    "  ld.param.u64 %a, [out]; ld.param.u32 %v, [value]; ld.global.u32 %b, [bonus];\n"
    "  add.u32 %v, %v, %b; red.global.add.u32 [%a], %v; ret; }\n"
    ".visible .entry forever(.param .u64 out, .param .u32 value) {\n"
    "  .reg .u64 %a; .reg .u32 %v; .reg .pred %p; ld.param.u64 %a, [out];\n"
    "  again: ld.volatile.global.u32 %v, [%a]; setp.ne.u32 %p, %v, 7; @%p bra again; ret; }\n";

static long amount;
static CUcontext primary;

static void start(void) {
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSetCurrent(primary));
}

static CUfunction load(CUmodule *module, const char *name) {
    CUfunction function;
    OK(cuModuleLoadData(module, PTX));
    OK(cuModuleGetFunction(&function, *module, name));
    return function;
}

static CUdeviceptr zero(size_t size, CUstream stream) {
    CUdeviceptr memory;
    OK(cuMemAlloc(&memory, size));
    OK(cuMemsetD32Async(memory, 0, 1, stream));
    return memory;
}

static void launch(CUfunction function, CUdeviceptr out, unsigned value, CUstream stream) {
    void *arguments[] = {&out, &value};
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
}

static unsigned fetch(CUdeviceptr memory, CUstream stream) {
    unsigned value;
    OK(cuMemcpyDtoHAsync(&value, memory, sizeof value, stream));
    OK(cuStreamSynchronize(stream));
    return value;
}

static void work_once(void) {
    CUmodule module;
    CUdeviceptr memory = zero(4, NULL);
    launch(load(&module, "add"), memory, 5, NULL);
    CHECK(fetch(memory, NULL) == 1005);
}

static size_t free_memory(void) {
    size_t free, total;
    OK(cuMemGetInfo(&free, &total));
    return free;
}

static void count(void *counter) { ++*(int *)counter; }

// A stream, an event, memory of two kinds, a launch and a host function. Some rounds destroy the stream while it is busy.
static void use_everything(CUfunction add, unsigned round) {
    CUstream stream;
    CUevent done;
    CUdeviceptr pooled;
    int calls = 0;
    OK(cuStreamCreate(&stream, round & 1));
    OK(cuEventCreate(&done, 0));
    CUdeviceptr memory = zero(4 + round % 50 * 1000, stream);
    OK(cuMemAllocAsync(&pooled, 4, stream));
    OK(cuMemcpyHtoDAsync(pooled, &round, 4, stream));
    launch(add, pooled, 1, stream);
    OK(cuMemcpyDtoDAsync(memory, pooled, 4, stream));
    OK(cuMemFreeAsync(pooled, stream));
    if (round % 8 == 0) OK(cuLaunchHostFunc(stream, count, &calls));
    OK(cuEventRecord(done, stream));
    if (round & 2) OK(cuStreamSynchronize(stream));
    OK(cuStreamDestroy(stream));
    OK(cuEventSynchronize(done));
    CHECK(fetch(memory, CU_STREAM_PER_THREAD) == round + 1001 && calls == (round % 8 == 0));
    OK(cuEventDestroy(done));
    OK(cuMemFree(memory));
}

// Half of the rounds share the primary context. The others have their own, and leave things for its end to free.
static void *churn(void *first_round) {
    long rounds = 0;
    for (time_t end = time(NULL) + amount; time(NULL) < end || rounds < 2; rounds++) {
        unsigned round = (long)first_round + rounds * 17;
        CUcontext own = NULL;
        CUmodule module;
        OK(rounds & 1 ? cuCtxCreate(&own, NULL, 0, 0) : cuCtxPushCurrent(primary));
        CUfunction add = load(&module, "add");
        use_everything(add, round);
        if (own) launch(add, zero(1 << 21, NULL), 0, NULL);
        else OK(cuModuleUnload(module));
        OK(own ? cuCtxDestroy(own) : cuCtxPopCurrent(NULL));
    }
    return (void *)rounds;
}

static void threads(void) {
    pthread_t workers[16];
    long total = 0;
    start();
    long before = free_memory();
    for (long i = 0; i < 16; i++) CHECK(pthread_create(&workers[i], NULL, churn, (void *)i) == 0);
    for (int i = 0; i < 16; i++) {
        void *rounds;
        pthread_join(workers[i], &rounds);
        total += (long)rounds;
    }
    OK(cuDevicePrimaryCtxReset(0));
    start();
    long lost = before - (long)free_memory();
    printf("%ld rounds, %ld bytes more in use afterwards\n", total, lost);
    fflush(stdout);
    CHECK(lost < 64 << 20);
}

// The cache is full of small blocks first, so the last large allocations need it flushed.
static void exhaustion(void) {
    static CUdeviceptr blocks[4096];
    int counts[3];
    start();
    work_once();
    for (int pass = 0; pass < 3; pass++) {
        size_t size = pass == 1 ? 1 << 20 : 16 << 20;
        CUresult result;
        int n = 0;
        while ((result = cuMemAlloc(&blocks[n], size)) == CUDA_SUCCESS) CHECK(++n < 4096);
        CHECK(result == CUDA_ERROR_OUT_OF_MEMORY && n > 0);
        GIVES(CUDA_ERROR_OUT_OF_MEMORY, cuMemAllocAsync(&blocks[n], 32 << 20, NULL));
        counts[pass] = n;
        while (n) OK(cuMemFree(blocks[--n]));
        work_once();
    }
    CHECK(counts[2] >= counts[0] - 1);
}

static void many_streams(void) {
    static CUstream streams[1000];
    CUmodule module;
    start();
    CUfunction add = load(&module, "add");
    CUdeviceptr sum = zero(4, NULL);
    for (int i = 0; i < 1000; i++) OK(cuStreamCreateWithPriority(&streams[i], 0, -(i & 1)));
    for (int i = 0; i < 1000; i++) launch(add, sum, i, streams[i]);
    CHECK(fetch(sum, NULL) == 1000 * 1000 + 999 * 500);
    for (int i = 0; i < 1000; i++) OK(cuStreamDestroy(streams[i]));
    OK(cuDevicePrimaryCtxReset(0));
}

// 2^32 threads and one block more, which HIP cannot launch at once. The last two blocks add up their indices.
static void huge_grid(void) {
    const unsigned blocks = (1 << 22) + 1;
    CUmodule module;
    CUfunction function;
    start();
    OK(cuModuleLoadData(&module, HEADER ".visible .entry ends(.param .u64 out) { .reg .u64 %a; .reg .u32 %b, %n, %t; .reg .pred %p;\n"
                                        "mov.u32 %b, %ctaid.x; mov.u32 %n, %nctaid.x; sub.u32 %n, %n, 2; setp.lt.u32 %p, %b, %n; @%p ret;\n"
                                        "mov.u32 %t, %tid.x; setp.eq.u32 %p, %t, 0; ld.param.u64 %a, [out]; @%p red.global.add.u32 [%a], %b; ret; }"));
    OK(cuModuleGetFunction(&function, module, "ends"));
    CUdeviceptr sum = zero(4, NULL);
    OK(cuLaunchKernel(function, blocks, 1, 1, 1024, 1, 1, 0, NULL, (void *[]){&sum}, NULL));
    CHECK(fetch(sum, NULL) == 2 * blocks - 3);
}

static void in_child(void (*body)(void)) {
    int status;
    pid_t child = fork();
    if (child == 0) body(), exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void start_and_work(void) { start(), work_once(); }

static void find_no_driver(void) {
    CUdeviceptr memory;
    GIVES(CUDA_ERROR_NOT_INITIALIZED, cuMemAlloc(&memory, 4));
    GIVES(CUDA_ERROR_NOT_INITIALIZED, cuInit(0));
}

static void forks(void) {
    in_child(start_and_work);
    start_and_work();
    in_child(find_no_driver);
    work_once();
}

static void *compile(void *unused) {
    static char text[1 << 20];
    CUmodule module;
    CUfunction function;
    char *end = text + sprintf(text, HEADER ".visible .entry big(.param .u64 out) { .reg .u64 %%a; .reg .f64 %%x; ld.param.u64 %%a, [out];\n");
    for (int i = 0; i < 4000; i++) end += sprintf(end, "ld.volatile.global.f64 %%x, [%%a]; div.rn.f64 %%x, %%x, %d.5; st.volatile.global.f64 [%%a], %%x;\n", getpid() + i);
    strcpy(end, "ret; }");
    // The process may end in any of these.
    if (!cuCtxSetCurrent(primary) && !cuModuleLoadData(&module, text) && !cuModuleGetFunction(&function, module, "big")) cuFuncLoad(function);
    return unused;
}

static void block(void *unused) {
    for (;;) pause();
}

static void leave_with(const char *kernel, CUhostFn function) {
    static int calls;
    CUmodule module;
    pthread_t compiler;
    start_and_work();
    CUfunction queued = load(&module, kernel);
    CUdeviceptr memory = zero(4, NULL);
    OK(cuFuncLoad(queued));
    CHECK(pthread_create(&compiler, NULL, compile, NULL) == 0);
    usleep(200000);
    for (int i = 0; i < 10; i++) {
        launch(queued, memory, 1, NULL);
        OK(cuLaunchHostFunc(NULL, function, &calls));
    }
}

static void leave_with_work(void) { leave_with("add", count); }
static void leave_with_an_endless_kernel(void) { leave_with("forever", count); }
static void leave_with_a_blocked_host_function(void) { leave_with("add", block); }

static void *on_thread(void *body) { return ((void (*)(void))body)(), NULL; }

static void work_and_exit(void) { start_and_work(), exit(0); }

static void in_thread(void (*body)(void)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, on_thread, body) == 0 && pthread_join(thread, NULL) == 0);
}

static void start_on_another_thread(void) { in_thread(start_and_work), start_and_work(); }
static void exit_on_another_thread(void) { start_and_work(), in_thread(work_and_exit); }

static CUdeviceptr early, late;

static void free_early(void) { GIVES(CUDA_ERROR_DEINITIALIZED, cuMemFree(early)); }

static void free_late(void) {
    CHECK(fetch(late, NULL) == 0);
    OK(cuMemFree(late));
    OK(cuDevicePrimaryCtxRelease(0));
}

static void free_at_exit(void) {
    atexit(free_early);
    start();
    atexit(free_late);
    early = zero(4, NULL), late = zero(4, NULL);
    work_once();
}

static void free_at_exit_after_a_start_on_another_thread(void) {
    in_thread(start);
    start_and_work();
    atexit(free_late);
    late = zero(1 << 22, NULL);
}

static long resident_pages(void) {
    long size, resident;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%ld %ld", &size, &resident) == 2);
    fclose(file);
    return resident;
}

// Every cycle uses a stream, an event and memory. Every tenth has a graph too, and every hundredth a context and a module.
static void cycles(void) {
    CUmodule module;
    long early_pages = 0;
    start();
    CUfunction add = load(&module, "add");
    CUdeviceptr sum = zero(4, NULL);
    for (long cycle = 1; cycle <= amount; cycle++) {
        use_everything(add, cycle);
        if (cycle % 10 == 0) {
            CUgraph graph;
            CUgraphExec executable;
            OK(cuStreamBeginCapture(CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_GLOBAL));
            for (int i = 0; i < 3; i++) launch(add, sum, 0, CU_STREAM_PER_THREAD);
            OK(cuStreamEndCapture(CU_STREAM_PER_THREAD, &graph));
            OK(cuGraphInstantiate(&executable, graph, 0));
            for (int i = 0; i < 2; i++) OK(cuGraphLaunch(executable, CU_STREAM_PER_THREAD));
            OK(cuGraphExecDestroy(executable));
            OK(cuGraphDestroy(graph));
        }
        if (cycle % 100 == 0) {
            CUcontext context;
            OK(cuCtxCreate(&context, NULL, 0, 0));
            work_once();
            OK(cuCtxDestroy(context));
        }
        if (cycle == amount / 10) early_pages = resident_pages();
    }
    CHECK(fetch(sum, NULL) == amount / 10 * 6000);
    printf("resident pages: %ld after %ld cycles, %ld after %ld\n", early_pages, amount / 10, resident_pages(), amount);
    CHECK(resident_pages() <= early_pages * 1.1);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    amount = atol(argv[2]);
#define CASE(name) \
    if (!strcmp(argv[1], #name)) return name(), 0
    CASE(threads);
    CASE(exhaustion);
    CASE(many_streams);
    CASE(huge_grid);
    CASE(forks);
    CASE(leave_with_work);
    CASE(leave_with_an_endless_kernel);
    CASE(leave_with_a_blocked_host_function);
    CASE(free_at_exit);
    CASE(start_on_another_thread);
    CASE(exit_on_another_thread);
    CASE(free_at_exit_after_a_start_on_another_thread);
    CASE(cycles);
    return 2;
}
