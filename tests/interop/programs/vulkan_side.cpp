// What the scenarios ask of Vulkan. An object comes with the descriptor and the size of its memory.
#include "vulkan.h"

static Vulkan &vulkan() {
    static Vulkan *it = new Vulkan;
    return *it;
}

extern "C" {
void buffer_create(uint64_t size, Buffer **out, int *fd, uint64_t *memory_size) {
    *out = new Buffer(vulkan().buffer(size, true));
    *fd = vulkan().descriptor((*out)->memory), *memory_size = (*out)->memory.size;
}

void buffer_copy(Buffer *buffer, void *bytes, uint64_t size, int writes) {
    VkBufferCopy all{0, 0, size};
    vulkan().through_host(bytes, size, [&](VkCommandBuffer commands, VkBuffer staging) {
        vkCmdCopyBuffer(commands, writes ? staging : buffer->handle, writes ? buffer->handle : staging, 1, &all);
    });
}

void image_create(VkFormat format, uint32_t width, uint32_t height, uint32_t levels, Image **out, int *fd, uint64_t *memory_size) {
    *out = new Image(vulkan().image(format, width, height, levels, VK_IMAGE_USAGE_SAMPLED_BIT));
    *fd = vulkan().descriptor((*out)->memory), *memory_size = (*out)->memory.size;
}

void image_copy(Image *image, uint32_t level, uint32_t width, uint32_t height, void *bytes, uint64_t size, int writes) {
    vulkan().copy_level(*image, level, width, height, bytes, size, writes);
}

void semaphore_create(int is_timeline, VkSemaphore *out, int *fd) { *out = vulkan().semaphore(is_timeline, fd); }

// In these two, a value of 0 is for a binary semaphore.
void semaphore_signal(VkSemaphore semaphore, uint64_t value) {
    VkSemaphoreSignalInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, semaphore, value};
    if (value) VK(vkSignalSemaphore(vulkan().device, &info));
    else vulkan().run([](VkCommandBuffer) {}, VK_NULL_HANDLE, semaphore);
}

void semaphore_wait(VkSemaphore semaphore, uint64_t value) {
    VkSemaphoreWaitInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &semaphore, &value};
    if (value) VK(vkWaitSemaphores(vulkan().device, &info, UINT64_MAX));
    else vulkan().run([](VkCommandBuffer) {}, semaphore);
}

void semaphore_value(VkSemaphore semaphore, uint64_t *out) { VK(vkGetSemaphoreCounterValue(vulkan().device, semaphore, out)); }
}
