// HIP's interface over NVIDIA's driver, for the functions that our driver calls. RIG_NVIDIA_DRIVER is that driver's path.
//
// The two number their errors and most flags alike. Where HIP behaves otherwise and our driver relies on it, or works
// around it, this behaves as HIP does.
#include <cuda.h>
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES = 64, MAX_THREADS = 1024, SHARED_MEMORY = 64 << 10 };
enum { hipErrorInvalidConfiguration = 9, hipCpuDeviceId = -1 };

// ---- NVIDIA's driver. Its soname means ours, so each function is taken from its handle.

static void *driver;

#define TEXT(name) #name
#define SYMBOL(name) TEXT(name)
#define DRIVER(name)                                            \
    ({                                                          \
        static __typeof__(name) *function;                      \
        if (!function) function = dlsym(driver, SYMBOL(name));  \
        function;                                               \
    })
#define TRY(call)                  \
    do {                           \
        int status = (call);       \
        if (status) return status; \
    } while (0)

static __thread int current_device;
static __thread int has_context;

// HIP has no contexts: any thread may call it, and gets the device that it selected last.
static int enter(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static CUcontext contexts[MAX_DEVICES];
    CUcontext *context = &contexts[current_device];
    pthread_mutex_lock(&lock);
    int status = *context ? 0 : DRIVER(cuDevicePrimaryCtxRetain)(context, current_device);
    pthread_mutex_unlock(&lock);
    if (!status) status = DRIVER(cuCtxSetCurrent)(*context);
    has_context = !status;
    return status;
}

#define CALL(name, ...) ((has_context ? 0 : enter()) ?: (int)DRIVER(name)(__VA_ARGS__))

// ---- devices

int hipInit(unsigned flags) {
    const char *path = getenv("RIG_NVIDIA_DRIVER");
    if (!driver && path) driver = dlopen(path, RTLD_NOW);
    return driver ? DRIVER(cuInit)(flags) : CUDA_ERROR_NO_DEVICE;
}

// As in HIP 7, a kernel's fault is the result of the next wait.
int hipRuntimeGetVersion(int *version) { return *version = 70100000, 0; }
int hipGetLastError(void) { return 0; }
int hipGetDeviceCount(int *count) { return hipInit(0) ?: (int)DRIVER(cuDeviceGetCount)(count); }
int hipDeviceGetName(char *name, int size, int device) { return DRIVER(cuDeviceGetName)(name, size, device); }
int hipDeviceGetUuid(CUuuid *uuid, int device) { return DRIVER(cuDeviceGetUuid)(uuid, device); }
int hipDeviceTotalMem(size_t *size, int device) { return DRIVER(cuDeviceTotalMem)(size, device); }
int hipDeviceCanAccessPeer(int *can, int device, int peer) { return DRIVER(cuDeviceCanAccessPeer)(can, device, peer); }
int hipDeviceGetP2PAttribute(int *value, int which, int from, int to) { return DRIVER(cuDeviceGetP2PAttribute)(value, which + 1, from, to); }
int hipMemGetInfo(size_t *available, size_t *total) { return CALL(cuMemGetInfo, available, total); }

int hipSetDevice(int device) {
    if (device < 0 || device >= MAX_DEVICES) return CUDA_ERROR_INVALID_DEVICE;
    has_context &= device == current_device;
    current_device = device;
    return 0;
}

int hipDeviceDisablePeerAccess(int peer) { return 0; }
int hipDeviceEnablePeerAccess(int peer, unsigned flags) {
    CUcontext context;
    TRY(DRIVER(cuDevicePrimaryCtxRetain)(&context, peer));
    return CALL(cuCtxEnablePeerAccess, context, flags);
}

int hipDeviceGetAttribute(int *value, unsigned attribute, int device) {
    enum { hipDeviceAttributeMaxSharedMemoryPerBlock = 74 };
    static const CUdevice_attribute TWINS[] = {
        [0] = CU_DEVICE_ATTRIBUTE_ECC_ENABLED,
        [4] = CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
        [5] = CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
        [10] = CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH,
        [15] = CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED,
        [16] = CU_DEVICE_ATTRIBUTE_INTEGRATED,
        [19] = CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
        [24] = CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY,
        [57] = CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
        [59] = CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
        [60] = CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
        [63] = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        [67] = CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
        [68] = CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
        [69] = CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
        [87] = CU_DEVICE_ATTRIBUTE_WARP_SIZE,
        [89] = CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
    };
    // A block can have as much as on AMD's GPUs, without asking.
    if (attribute == hipDeviceAttributeMaxSharedMemoryPerBlock) return *value = SHARED_MEMORY, 0;
    if (attribute >= sizeof TWINS / sizeof *TWINS) return CUDA_ERROR_INVALID_VALUE;
    return DRIVER(cuDeviceGetAttribute)(value, TWINS[attribute], device);
}

typedef struct {
    char before[1160], gcnArchName[256], after[56];
} Properties;

int hipGetDevicePropertiesR0600(Properties *properties, int device) {
    int major, minor;
    TRY(DRIVER(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    TRY(DRIVER(cuDeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    *properties = (Properties){0};
    sprintf(properties->gcnArchName, "sm_%d%d", major, minor);
    return 0;
}

// ---- memory

static CUmemLocation location(int device) {
    return (CUmemLocation){.type = device == hipCpuDeviceId ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
}

// Freeing waits for the device. A fault does not keep the memory from being freed.
static void drain(void) { CALL(cuCtxSynchronize); }

int hipMalloc(CUdeviceptr *address, size_t size) { return CALL(cuMemAlloc, address, size); }
int hipFree(CUdeviceptr address) { return drain(), CALL(cuMemFree, address); }
int hipHostMalloc(void **address, size_t size, unsigned flags) { return CALL(cuMemHostAlloc, address, size, flags & 7); }
int hipHostFree(void *address) { return drain(), CALL(cuMemFreeHost, address); }
int hipHostRegister(void *address, size_t size, unsigned flags) { return CALL(cuMemHostRegister, address, size, flags); }
int hipHostUnregister(void *address) { return drain(), CALL(cuMemHostUnregister, address); }
int hipHostGetDevicePointer(CUdeviceptr *out, void *host, unsigned flags) { return CALL(cuMemHostGetDevicePointer, out, host, flags); }
int hipIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) { return CALL(cuIpcGetMemHandle, handle, address); }
int hipIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) { return CALL(cuIpcOpenMemHandle, address, handle, flags); }
int hipIpcCloseMemHandle(CUdeviceptr address) { return CALL(cuIpcCloseMemHandle, address); }

// HIP's managed memory is backed at once, so there is no more of it than is free.
int hipMallocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    size_t available, total;
    TRY(hipMemGetInfo(&available, &total));
    return size > available ? CUDA_ERROR_OUT_OF_MEMORY : CALL(cuMemAllocManaged, address, size, flags);
}

int hipMemAdvise(CUdeviceptr address, size_t size, unsigned advice, int device) {
    return CALL(cuMemAdvise, address, size, advice, location(device));
}

int hipMemPrefetchAsync(CUdeviceptr address, size_t size, int device, CUstream stream) {
    return CALL(cuMemPrefetchAsync, address, size, location(device), 0, stream);
}

typedef CUmemGenericAllocationHandle Physical;

int hipMemAddressReserve(CUdeviceptr *out, size_t size, size_t alignment, CUdeviceptr wish, unsigned long long flags) { return CALL(cuMemAddressReserve, out, size, alignment, wish, flags); }
int hipMemAddressFree(CUdeviceptr address, size_t size) { return CALL(cuMemAddressFree, address, size); }
int hipMemRelease(Physical memory) { return CALL(cuMemRelease, memory); }
int hipMemMap(CUdeviceptr address, size_t size, size_t offset, Physical memory, unsigned long long flags) { return CALL(cuMemMap, address, size, offset, memory, flags); }
int hipMemUnmap(CUdeviceptr address, size_t size) { return CALL(cuMemUnmap, address, size); }
int hipMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count) { return CALL(cuMemSetAccess, address, size, access, count); }
int hipMemExportToShareableHandle(void *out, Physical memory, unsigned kind, unsigned long long flags) { return CALL(cuMemExportToShareableHandle, out, memory, kind, flags); }
int hipMemImportFromShareableHandle(Physical *memory, void *shared, unsigned kind) { return CALL(cuMemImportFromShareableHandle, memory, shared, kind); }

// HIP's structure is the start of CUDA's.
int hipMemCreate(Physical *memory, size_t size, const CUmemAllocationProp *given, unsigned long long flags) {
    CUmemAllocationProp properties = {.type = given->type, .requestedHandleTypes = given->requestedHandleTypes, .location = given->location};
    return CALL(cuMemCreate, memory, size, &properties, flags);
}

int hipImportExternalMemory(CUexternalMemory *memory, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *file) { return CALL(cuImportExternalMemory, memory, file); }
int hipDestroyExternalMemory(CUexternalMemory memory) { return CALL(cuDestroyExternalMemory, memory); }

int hipExternalMemoryGetMappedBuffer(CUdeviceptr *address, CUexternalMemory memory, const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *part) {
    return CALL(cuExternalMemoryGetMappedBuffer, address, memory, part);
}

// ---- streams and events

int hipStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) { return CALL(cuStreamCreateWithPriority, stream, flags, priority); }
int hipStreamSynchronize(CUstream stream) { return CALL(cuStreamSynchronize, stream); }
int hipStreamQuery(CUstream stream) { return CALL(cuStreamQuery, stream); }
// The mask is ignored.
int hipExtStreamCreateWithCUMask(CUstream *stream, unsigned words, const unsigned *mask) { return CALL(cuStreamCreate, stream, CU_STREAM_NON_BLOCKING); }
int hipStreamDestroy(CUstream stream) { return CALL(cuStreamSynchronize, stream), CALL(cuStreamDestroy, stream); }
int hipStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) { return CALL(cuStreamWaitEvent, stream, event, flags); }
int hipStreamWaitValue32(CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned test, cuuint32_t mask) { return CALL(cuStreamWaitValue32, stream, at, value, test); }
int hipStreamWaitValue64(CUstream stream, CUdeviceptr at, cuuint64_t value, unsigned test, cuuint64_t mask) { return CALL(cuStreamWaitValue64, stream, at, value, test); }
int hipStreamWriteValue32(CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned flags) { return CALL(cuStreamWriteValue32, stream, at, value, flags); }
int hipStreamWriteValue64(CUstream stream, CUdeviceptr at, cuuint64_t value, unsigned flags) { return CALL(cuStreamWriteValue64, stream, at, value, flags); }
int hipMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, unsigned kind, CUstream stream) { return CALL(cuMemcpyAsync, to, from, size, stream); }
int hipMemsetD8Async(CUdeviceptr at, unsigned char value, size_t count, CUstream stream) { return CALL(cuMemsetD8Async, at, value, count, stream); }
int hipMemsetD16Async(CUdeviceptr at, unsigned short value, size_t count, CUstream stream) { return CALL(cuMemsetD16Async, at, value, count, stream); }
int hipMemsetD32Async(CUdeviceptr at, unsigned value, size_t count, CUstream stream) { return CALL(cuMemsetD32Async, at, value, count, stream); }
int hipMemset2DAsync(CUdeviceptr at, size_t pitch, int value, size_t width, size_t height, CUstream stream) { return CALL(cuMemsetD2D8Async, at, pitch, value, width, height, stream); }

int hipMemcpy2DAsync(CUdeviceptr to, size_t to_pitch, CUdeviceptr from, size_t from_pitch, size_t width, size_t height, unsigned kind, CUstream stream) {
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED, .srcDevice = from, .srcPitch = from_pitch,
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED, .dstDevice = to, .dstPitch = to_pitch,
                          .WidthInBytes = width, .Height = height};
    return CALL(cuMemcpy2DAsync, &copy, stream);
}

int hipEventCreateWithFlags(CUevent *event, unsigned flags) { return CALL(cuEventCreate, event, flags); }
int hipEventDestroy(CUevent event) { return CALL(cuEventDestroy, event); }
int hipEventRecord(CUevent event, CUstream stream) { return CALL(cuEventRecord, event, stream); }
int hipEventQuery(CUevent event) { return CALL(cuEventQuery, event); }
int hipEventElapsedTime(float *milliseconds, CUevent start, CUevent end) { return CALL(cuEventElapsedTime, milliseconds, start, end); }

// ---- kernels

typedef struct {
    CUmodule module;
    CUfunction function;
    int max_threads;
} Build;

// A module has one kernel, so this is HIP's handle for both. A code object runs in any block that it allows. NVIDIA's
// compiler may take too many registers for that, and then there is a second build with fewer.
typedef struct {
    char *ptx;
    Build usual, frugal;
} Kernel;

static int load(Build *build, const char *ptx, const char *name, size_t max_registers) {
    char log[4096] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_MAX_REGISTERS};
    void *values[] = {log, (void *)sizeof log, (void *)max_registers};
    int status = CALL(cuModuleLoadDataEx, &build->module, ptx, 3, options, values), shared;
    if (status) return fprintf(stderr, "%s\n", log), status;
    TRY(CALL(cuModuleGetFunction, &build->function, build->module, name));
    TRY(CALL(cuFuncGetAttribute, &shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, build->function));
    TRY(CALL(cuFuncSetAttribute, build->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, SHARED_MEMORY - shared));
    return CALL(cuFuncGetAttribute, &build->max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, build->function);
}

static CUfunction for_block(const Kernel *kernel, unsigned threads) {
    return (threads > kernel->usual.max_threads && kernel->frugal.function ? kernel->frugal : kernel->usual).function;
}

// The code object is from nvptx.py, and its entry point is the offset of its PTX.
int hipModuleLoadData(Kernel **kernel, const Elf64_Ehdr *image) {
    *kernel = calloc(1, sizeof **kernel);
    (*kernel)->ptx = strdup((const char *)image + image->e_entry);
    return 0;
}

int hipModuleGetFunction(Kernel **function, Kernel *kernel, const char *name) {
    enum { REGISTERS = 64 << 10, MAX_REGISTERS = 255 };
    *function = kernel;
    TRY(load(&kernel->usual, kernel->ptx, name, MAX_REGISTERS));
    int fits = kernel->usual.max_threads == MAX_THREADS || strstr(kernel->ptx, "\n.maxntid");
    return fits ? 0 : load(&kernel->frugal, kernel->ptx, name, REGISTERS / MAX_THREADS);
}

int hipModuleUnload(Kernel *kernel) {
    if (kernel->frugal.module) CALL(cuModuleUnload, kernel->frugal.module);
    int status = kernel->usual.module ? CALL(cuModuleUnload, kernel->usual.module) : 0;
    free(kernel->ptx);
    free(kernel);
    return status;
}

int hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Kernel *kernel, int threads, size_t shared) {
    return CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, for_block(kernel, threads), threads, shared);
}

// HIP counts an axis in threads, in 32 bits.
static int is_too_long(unsigned blocks, unsigned threads) { return (cuuint64_t)blocks * threads >> 32 != 0; }

int hipModuleLaunchKernel(Kernel *kernel, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height, unsigned depth,
                          unsigned shared, CUstream stream, void **arguments, void **extra) {
    if (is_too_long(x, width)) return hipErrorInvalidConfiguration;
    return CALL(cuLaunchKernel, for_block(kernel, width * height * depth), x, y, z, width, height, depth, shared, stream, arguments, extra);
}

int hipModuleLaunchCooperativeKernel(Kernel *kernel, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                                     unsigned depth, unsigned shared, CUstream stream, void **arguments) {
    return CALL(cuLaunchCooperativeKernel, for_block(kernel, width * height * depth), x, y, z, width, height, depth, shared, stream, arguments);
}

// ---- graphs

typedef struct {
    unsigned block[3];
    void **extra;
    Kernel *kernel;
    unsigned grid[3];
    void **arguments;
    unsigned shared;
} KernelNode;

int hipStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) { return CALL(cuStreamBeginCapture, stream, mode); }
int hipStreamEndCapture(CUstream stream, CUgraph *graph) { return CALL(cuStreamEndCapture, stream, graph); }
int hipGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) { return CALL(cuGraphGetNodes, graph, nodes, count); }
int hipGraphCreate(CUgraph *graph, unsigned flags) { return CALL(cuGraphCreate, graph, flags); }
int hipGraphDestroy(CUgraph graph) { return CALL(cuGraphDestroy, graph); }
int hipGraphInstantiateWithFlags(CUgraphExec *out, CUgraph graph, unsigned long long flags) { return CALL(cuGraphInstantiateWithFlags, out, graph, flags); }
int hipGraphExecDestroy(CUgraphExec graph) { return CALL(cuGraphExecDestroy, graph); }
int hipGraphLaunch(CUgraphExec graph, CUstream stream) { return CALL(cuGraphLaunch, graph, stream); }

int hipGraphAddKernelNode(CUgraphNode *out, CUgraph graph, const CUgraphNode *before, size_t count, const KernelNode *node) {
    const unsigned *grid = node->grid, *block = node->block;
    if (is_too_long(grid[0], block[0])) return hipErrorInvalidConfiguration;
    CUDA_KERNEL_NODE_PARAMS parameters = {for_block(node->kernel, block[0] * block[1] * block[2]), grid[0], grid[1], grid[2],
                                          block[0], block[1], block[2], node->shared, node->arguments, node->extra};
    return CALL(cuGraphAddKernelNode, out, graph, before, count, &parameters);
}
