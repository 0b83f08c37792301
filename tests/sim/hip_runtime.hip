// A native HIP program that uses each part of the HSA runtime. Usage: hip_runtime PART
#include <hip/hip_runtime.h>

#include <hip/hip_cooperative_groups.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#define EXPECT(...) ((__VA_ARGS__) ? void() : (printf("line %d: %s\n", __LINE__, #__VA_ARGS__), exit(1)))
#define OK(...) EXPECT((__VA_ARGS__) == hipSuccess)
using Words = std::vector<unsigned>;

Words counting(size_t count, unsigned first = 0) {
    Words words(count);
    std::iota(words.begin(), words.end(), first);
    return words;
}

unsigned *upload(const Words &words) {
    unsigned *device;
    OK(hipMalloc(&device, 4 * words.size()));
    OK(hipMemcpy(device, words.data(), 4 * words.size(), hipMemcpyHostToDevice));
    return device;
}

Words download(const unsigned *device, size_t count) {
    Words words(count);
    OK(hipMemcpy(words.data(), device, 4 * count, hipMemcpyDeviceToHost));
    return words;
}

__global__ void increment(unsigned *words) { words[blockIdx.x * blockDim.x + threadIdx.x]++; }

void copies() {
    for (size_t count : {1, 1000, 300'000, 10'000'000}) {
        unsigned *first = upload(counting(count)), *second = upload(Words(count));
        OK(hipMemcpy(second, first, 4 * count, hipMemcpyDeviceToDevice));
        OK(hipMemset(first, 7, 4 * count));
        EXPECT(download(second, count) == counting(count) && download(first, count) == Words(count, 0x07070707));
        OK(hipFree(first)), OK(hipFree(second));
    }
    Words square = counting(100), corner(4);
    unsigned *pitched, *copy = upload(Words(4));
    size_t pitch;
    OK(hipMallocPitch(&pitched, &pitch, 40, 10));
    OK(hipMemcpy2D(pitched, pitch, square.data(), 40, 40, 10, hipMemcpyHostToDevice));
    OK(hipMemcpy2D(copy, 8, pitched + 3, pitch, 8, 2, hipMemcpyDeviceToDevice));
    OK(hipMemcpy2D(corner.data(), 8, pitched + 3, pitch, 8, 2, hipMemcpyDeviceToHost));
    EXPECT(corner == Words{3, 4, 13, 14} && download(copy, 4) == corner);
}

void fresh_memory() {
    for (size_t count : {10, 3'000'000}) {
        unsigned *fresh;
        OK(hipMalloc(&fresh, 4 * count));
        for (unsigned word : download(fresh, count)) EXPECT(word != 0);
    }
    size_t before, after, total;
    void *large, *too_large;
    OK(hipMemGetInfo(&before, &total)), OK(hipMalloc(&large, before / 2)), OK(hipMemGetInfo(&after, &total));
    EXPECT(after <= before / 2 && hipMalloc(&too_large, before) == hipErrorOutOfMemory);
    OK(hipFree(large)), OK(hipMalloc(&large, before / 4 * 3));
}

void host_memory() {
    unsigned *pinned, *managed, *registered;
    Words own = counting(3000);
    OK(hipHostMalloc(&pinned, 256)), OK(hipMallocManaged(&managed, 256));
    OK(hipHostRegister(own.data() + 5, 4 * 2048, 0)), OK(hipHostGetDevicePointer((void **)&registered, own.data() + 5, 0));
    pinned[63] = 1, managed[63] = 2;
    OK(hipMemPrefetchAsync(managed, 256, 0));
    increment<<<1, 64>>>(pinned), increment<<<1, 64>>>(managed), increment<<<32, 64>>>(registered);
    OK(hipDeviceSynchronize());
    EXPECT(pinned[63] == 2 && managed[63] == 3 && own[4] == 4 && own[5] == 6 && own[2052] == 2053 && own[2053] == 2053);
    OK(hipHostUnregister(own.data() + 5)), OK(hipHostFree(pinned)), OK(hipFree(managed));
}

__global__ void wait_then_set(int *flag, int awaited) {
    while (__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM) != awaited) {}
    __hip_atomic_store(flag, awaited + 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
}

// Two kernels and the host hand a flag on, against the order of the launches.
void concurrency() {
    hipStream_t streams[2];
    hipEvent_t start, stop;
    int *flag;
    OK(hipHostMalloc(&flag, 4)), OK(hipEventCreate(&start)), OK(hipEventCreate(&stop));
    *flag = 0;
    for (hipStream_t &stream : streams) OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    OK(hipEventRecord(start, streams[0]));
    wait_then_set<<<1, 1, 0, streams[0]>>>(flag, 2);
    OK(hipEventRecord(stop, streams[0]));
    wait_then_set<<<1, 1, 0, streams[1]>>>(flag, 1);
    std::atomic<int> seen{0};
    OK(hipLaunchHostFunc(streams[0], [](void *seen) { ++*(std::atomic<int> *)seen; }, &seen));
    usleep(200'000);
    EXPECT(hipEventQuery(stop) == hipErrorNotReady && seen == 0);
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    OK(hipDeviceSynchronize());
    float milliseconds;
    OK(hipEventElapsedTime(&milliseconds, start, stop));
    EXPECT(*flag == 3 && seen == 1 && milliseconds > 0);
}

// Counts wake-ups, which do not depend on the machine's load as times do.
void idle() {
    increment<<<1, 1>>>(upload({0}));
    OK(hipDeviceSynchronize());
    usleep(300'000);
    rusage before, after;
    getrusage(RUSAGE_SELF, &before), usleep(1'000'000), getrusage(RUSAGE_SELF, &after);
    auto seconds = [](const rusage &use) { return use.ru_utime.tv_sec + use.ru_stime.tv_sec + (use.ru_utime.tv_usec + use.ru_stime.tv_usec) / 1e6; };
    EXPECT(after.ru_nvcsw - before.ru_nvcsw < 20 && seconds(after) - seconds(before) < 0.05);
}

__global__ void rotate_blocks(unsigned *words) {
    auto grid = cooperative_groups::this_grid();
    for (int round = 0; round < 3; round++) {
        unsigned next = words[(grid.thread_rank() + blockDim.x) % grid.size()];
        grid.sync();
        words[grid.thread_rank()] = next;
        grid.sync();
    }
}

void cooperative() {
    unsigned *words = upload(counting(6 * 64));
    void *arguments[] = {&words};
    OK(hipLaunchCooperativeKernel((void *)rotate_blocks, 6, 64, arguments, 0, 0));
    Words got = download(words, 6 * 64);
    for (unsigned i = 0; i < got.size(); i++) EXPECT(got[i] == (i + 3 * 64) % got.size());
}

void peers() {
    int count, reachable;
    OK(hipGetDeviceCount(&count)), OK(hipDeviceCanAccessPeer(&reachable, 1, 0));
    EXPECT(count == 2 && reachable);
    for (size_t words : {64, 2 << 20}) {
        OK(hipSetDevice(0));
        unsigned *first = upload(counting(words));
        OK(hipSetDevice(1));
        unsigned *second = upload(Words(words));
        if (words == 64) OK(hipDeviceEnablePeerAccess(0, 0));
        increment<<<words / 64, 64>>>(first);
        OK(hipDeviceSynchronize()), OK(hipMemcpyPeer(second, 1, first, 0, 4 * words));
        EXPECT(download(second, words) == counting(words, 1));
    }
}

// These two end the program, as they would on a card.
void host_reads_device_memory() { printf("%u\n", *(volatile unsigned *)upload(counting(64))); }

void peer_without_access() {
    unsigned *first = upload(counting(64));
    OK(hipSetDevice(1));
    increment<<<1, 64>>>(first);
    OK(hipDeviceSynchronize());
}

__global__ void sample(hipTextureObject_t texture, const float2 *places, float *values) {
    values[threadIdx.x] = tex2D<float>(texture, places[threadIdx.x].x, places[threadIdx.x].y);
}

void textures() {
    const float texels[] = {0, 8, 16, 32, 64, 128};
    hipChannelFormatDesc format = hipCreateChannelDesc<float>();
    hipResourceDesc resource{};
    resource.resType = hipResourceTypeArray;
    OK(hipMallocArray(&resource.res.array.array, &format, 2, 3));
    OK(hipMemcpy2DToArray(resource.res.array.array, 0, 0, texels, 8, 8, 3, hipMemcpyHostToDevice));
    float2 *place;
    float *value;
    OK(hipHostMalloc(&place, sizeof *place)), OK(hipHostMalloc(&value, sizeof *value));
    auto sampled = [&](hipTextureFilterMode filter, hipTextureAddressMode mode, bool is_normalized, float x, float y) {
        hipTextureDesc sampler{};
        sampler.addressMode[0] = sampler.addressMode[1] = mode, sampler.filterMode = filter, sampler.normalizedCoords = is_normalized;
        hipTextureObject_t texture;
        OK(hipCreateTextureObject(&texture, &resource, &sampler, nullptr));
        *place = {x, y};
        sample<<<1, 1>>>(texture, place, value);
        OK(hipDeviceSynchronize()), OK(hipDestroyTextureObject(texture));
        return *value;
    };
    EXPECT(sampled(hipFilterModePoint, hipAddressModeClamp, false, 1.9f, 1.1f) == 32);
    EXPECT(sampled(hipFilterModePoint, hipAddressModeClamp, false, -3, 7) == 64);
    EXPECT(sampled(hipFilterModeLinear, hipAddressModeClamp, false, 0.75f, 1) == 11);
    EXPECT(sampled(hipFilterModeLinear, hipAddressModeBorder, false, 2, 2.5f) == 64);
    EXPECT(sampled(hipFilterModePoint, hipAddressModeWrap, true, 1.25f, -0.1f) == 64);
    EXPECT(sampled(hipFilterModePoint, hipAddressModeMirror, true, 1.25f, -0.1f) == 8);
}

void migrating_memory() {
    int has_it, value;
    unsigned *words;
    OK(hipDeviceGetAttribute(&has_it, hipDeviceAttributeConcurrentManagedAccess, 0));
    EXPECT(has_it);
    OK(hipMallocManaged(&words, 8192));
    std::iota(words, words + 2048, 0);
    OK(hipMemAdvise(words, 8192, hipMemAdviseSetReadMostly, 0)), OK(hipMemPrefetchAsync(words, 8192, 0));
    increment<<<32, 64>>>(words);
    OK(hipDeviceSynchronize());
    EXPECT(Words(words, words + 2048) == counting(2048, 1));
    OK(hipMemRangeGetAttribute(&value, 4, hipMemRangeAttributeReadMostly, words, 8192));
    EXPECT(value == 1);
    OK(hipMemRangeGetAttribute(&value, 4, hipMemRangeAttributeLastPrefetchLocation, words, 8192));
    EXPECT(value == 0);
    OK(hipFree(words));
}

// One piece of memory is mapped twice, side by side.
void virtual_memory() {
    hipMemAllocationProp properties{};
    properties.type = hipMemAllocationTypePinned, properties.location = {hipMemLocationTypeDevice, 0};
    hipMemAccessDesc access{properties.location, hipMemAccessFlagsProtReadWrite};
    hipMemGenericAllocationHandle_t memory;
    const size_t count = 4096, size = 4 * count;
    unsigned *range;
    OK(hipMemAddressReserve((void **)&range, 2 * size, 0, nullptr, 0)), OK(hipMemCreate(&memory, size, &properties, 0));
    for (unsigned *view : {range, range + count}) OK(hipMemMap(view, size, 0, memory, 0)), OK(hipMemSetAccess(view, size, &access, 1));
    OK(hipMemcpy(range, counting(count).data(), size, hipMemcpyHostToDevice));
    increment<<<count / 64, 64>>>(range + count);
    EXPECT(download(range, count) == counting(count, 1));
    for (unsigned *view : {range, range + count}) OK(hipMemUnmap(view, size));
    OK(hipMemRelease(memory)), OK(hipMemAddressFree(range, 2 * size));
}

// The child is forked before HIP starts, and gets the handle through a pipe.
void ipc() {
    int channel[2], status;
    hipIpcMemHandle_t handle;
    EXPECT(pipe(channel) == 0);
    if (fork() == 0) {
        unsigned *shared;
        close(channel[1]);
        EXPECT(read(channel[0], &handle, sizeof handle) == sizeof handle);
        OK(hipIpcOpenMemHandle((void **)&shared, handle, hipIpcMemLazyEnablePeerAccess));
        increment<<<100, 64>>>(shared);
        OK(hipDeviceSynchronize()), OK(hipIpcCloseMemHandle(shared));
        exit(0);
    }
    unsigned *words = upload(counting(6400));
    OK(hipIpcGetMemHandle(&handle, words));
    EXPECT(write(channel[1], &handle, sizeof handle) == sizeof handle && wait(&status) > 0 && status == 0);
    EXPECT(download(words, 6400) == counting(6400, 1));
}

__global__ void transpose_surface(hipSurfaceObject_t surface) {
    unsigned value;
    surf2Dread(&value, surface, 4 * threadIdx.x, threadIdx.y);
    __syncthreads();
    surf2Dwrite(value, surface, 4 * threadIdx.y, threadIdx.x);
}

void images() {
    hipChannelFormatDesc format = hipCreateChannelDesc<unsigned>();
    hipArray_t flat, volume;
    Words back(9), cube = counting(5 * 4 * 3), slab(2 * 2 * 2);
    OK(hipMallocArray(&flat, &format, 3, 3, hipArraySurfaceLoadStore));
    OK(hipMemcpy2DToArray(flat, 0, 0, counting(9).data(), 12, 12, 3, hipMemcpyHostToDevice));
    hipResourceDesc resource{};
    resource.resType = hipResourceTypeArray, resource.res.array.array = flat;
    hipSurfaceObject_t surface;
    OK(hipCreateSurfaceObject(&surface, &resource));
    transpose_surface<<<1, dim3(3, 3)>>>(surface);
    OK(hipMemcpy2DFromArray(back.data(), 12, flat, 0, 0, 12, 3, hipMemcpyDeviceToHost));
    EXPECT(back == Words{0, 3, 6, 1, 4, 7, 2, 5, 8});
    OK(hipDestroySurfaceObject(surface)), OK(hipFreeArray(flat));

    OK(hipMalloc3DArray(&volume, &format, {5, 4, 3}, 0));
    hipMemcpy3DParms in{}, out{};
    in.srcPtr = {cube.data(), 20, 5, 4}, in.dstArray = volume, in.extent = {5, 4, 3}, in.kind = hipMemcpyHostToDevice;
    out.srcArray = volume, out.srcPos = {1, 1, 1}, out.dstPtr = {slab.data(), 8, 2, 2}, out.extent = {2, 2, 2}, out.kind = hipMemcpyDeviceToHost;
    OK(hipMemcpy3D(&in)), OK(hipMemcpy3D(&out));
    EXPECT(slab == Words{26, 27, 31, 32, 46, 47, 51, 52});
}

__global__ void greet() {
    int *square = (int *)malloc(4);
    *square = threadIdx.x * threadIdx.x;
    if (threadIdx.x == 7) printf("thread %d says %d and %s\n", int(threadIdx.x), *square, "hello");
    free(square);
}

void hostcall() {
    greet<<<1, 8>>>();
    OK(hipDeviceSynchronize());
}

void graphs_and_pools() {
    hipStream_t stream;
    hipGraph_t graph;
    hipGraphExec_t executable;
    unsigned *words;
    OK(hipStreamCreate(&stream)), OK(hipMallocAsync(&words, 256, stream)), OK(hipMemsetAsync(words, 0, 256, stream));
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    increment<<<1, 64, 0, stream>>>(words);
    OK(hipStreamEndCapture(stream, &graph)), OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    for (int launch = 0; launch < 3; launch++) OK(hipGraphLaunch(executable, stream));
    OK(hipStreamWriteValue32(stream, words, 3, 0)), OK(hipStreamWaitValue32(stream, words, 3, hipStreamWaitValueEq));
    EXPECT(download(words, 64) == Words(64, 3));
}

// More packets than a queue holds.
void many_launches() {
    unsigned *word = upload({0});
    for (int launch = 0; launch < 40'000; launch++) increment<<<1, 1>>>(word);
    EXPECT(download(word, 1) == Words{40'000});
}

__global__ void take_tickets(unsigned *order) {
    if (threadIdx.x % 32 == 0) order[1 + atomicAdd(order, 1)] = blockIdx.x * 8 + threadIdx.x / 32;
}

void wave_order() {
    unsigned *order = upload(Words(33));
    take_tickets<<<4, 256>>>(order);
    for (unsigned wave : download(order + 1, 32)) printf("%u ", wave);
}

void version() {
    int number;
    OK(hipRuntimeGetVersion(&number));
    printf("%d.%d\n", number / 10'000'000, number / 100'000 % 100);
}

// More than Linux allows mappings.
void many_allocations() {
    void *memory;
    for (int i = 0; i < 70'000; i++) OK(hipMalloc(&memory, 256));
}

__global__ void set_bit_and_count(unsigned *words) { atomicOr(&words[0], 1), atomicAdd(&words[1], 1); }

void atomics_on_host_memory() {
    unsigned *words;
    OK(hipHostMalloc(&words, 8));
    words[0] = words[1] = 0;
    set_bit_and_count<<<1, 1>>>(words);
    OK(hipDeviceSynchronize());
    printf("%u %u\n", words[0], words[1]);
}

int main(int, char **argv) {
#define PART(name) {#name, name}
    const std::map<std::string, void (*)()> parts{
        PART(copies), PART(fresh_memory), PART(host_memory), PART(concurrency),      PART(idle),          PART(cooperative), PART(peers),   PART(virtual_memory),
        PART(ipc),    PART(images),       PART(hostcall),    PART(graphs_and_pools), PART(many_launches), PART(wave_order),  PART(version),
        PART(textures), PART(migrating_memory), PART(host_reads_device_memory), PART(peer_without_access), PART(atomics_on_host_memory),
        PART(many_allocations),
    };
    parts.at(argv[1])();
}
