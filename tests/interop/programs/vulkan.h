// A Vulkan device with one queue, and objects that it exports by file descriptors. Nothing is ever destroyed.
#pragma once
#include <vulkan/vulkan.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define VK(call) ((call) == VK_SUCCESS ? void() : (void)(fprintf(stderr, "%s failed\n", #call), exit(1)))

struct Memory {
    VkDeviceMemory handle;
    uint64_t size;
};

struct Buffer {
    VkBuffer handle;
    Memory memory;
};

struct Image {
    VkImage handle;
    Memory memory;
};

struct Vulkan {
    static constexpr auto OPAQUE = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    uint8_t uuid[VK_UUID_SIZE];
    bool exports_semaphores = false;

    // The first discrete GPU, or else the last device.
    Vulkan() {
        VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
        application.apiVersion = VK_API_VERSION_1_2;
        VkInstanceCreateInfo instance_info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &application};
        VkInstance instance;
        VK(vkCreateInstance(&instance_info, nullptr, &instance));
        VkPhysicalDevice all[16];
        uint32_t count = 16;
        VK(vkEnumeratePhysicalDevices(instance, &count, all));
        for (uint32_t i = 0; i < count; i++) {
            VkPhysicalDeviceIDProperties id{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
            VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &id};
            vkGetPhysicalDeviceProperties2(physical = all[i], &properties);
            memcpy(uuid, id.deviceUUID, sizeof uuid);
            if (properties.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) break;
        }
        const char *extensions[] = {"VK_KHR_external_memory_fd", "VK_KHR_external_semaphore_fd"};
        std::vector<VkExtensionProperties> offered(count = 1024);
        VK(vkEnumerateDeviceExtensionProperties(physical, nullptr, &count, offered.data()));
        for (auto &it : offered) exports_semaphores |= !strcmp(it.extensionName, extensions[1]);

        float priority = 1;
        VkDeviceQueueCreateInfo queue_info{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
        VkPhysicalDeviceTimelineSemaphoreFeatures timeline{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, nullptr, true};
        VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &timeline, 0, 1, &queue_info, 0, nullptr, 1u + exports_semaphores, extensions};
        VK(vkCreateDevice(physical, &info, nullptr, &device));
        vkGetDeviceQueue(device, 0, 0, &queue);
        VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
        VK(vkCreateCommandPool(device, &pool_info, nullptr, &pool));
    }

    // On the device and exportable, or else for the host to map.
    Memory allocate(VkMemoryRequirements needs, bool is_shared) {
        VkPhysicalDeviceMemoryProperties types;
        vkGetPhysicalDeviceMemoryProperties(physical, &types);
        uint32_t type = 0, flags = is_shared ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
        while (!(needs.memoryTypeBits >> type & 1) || (types.memoryTypes[type].propertyFlags & flags) != flags) type++;
        VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, OPAQUE};
        VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, is_shared ? &exported : nullptr, needs.size, type};
        Memory memory{{}, needs.size};
        VK(vkAllocateMemory(device, &info, nullptr, &memory.handle));
        return memory;
    }

    int descriptor(Memory memory) {
        VkMemoryGetFdInfoKHR info{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, memory.handle, OPAQUE};
        int fd;
        VK(PFN_vkGetMemoryFdKHR(vkGetDeviceProcAddr(device, "vkGetMemoryFdKHR"))(device, &info, &fd));
        return fd;
    }

    Buffer buffer(uint64_t size, bool is_shared) {
        VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, OPAQUE};
        VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, is_shared ? &external : nullptr, 0, size,
                                VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
        Buffer buffer;
        VkMemoryRequirements needs;
        VK(vkCreateBuffer(device, &info, nullptr, &buffer.handle));
        vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
        buffer.memory = allocate(needs, is_shared);
        VK(vkBindBufferMemory(device, buffer.handle, buffer.memory.handle, 0));
        return buffer;
    }

    // Exportable, and in the general layout.
    Image image(VkFormat format, uint32_t width, uint32_t height, uint32_t levels, VkImageUsageFlags usage) {
        VkExternalMemoryImageCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, nullptr, OPAQUE};
        VkImageCreateInfo info{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, &external, 0, VK_IMAGE_TYPE_2D, format, {width, height, 1}, levels, 1,
                               VK_SAMPLE_COUNT_1_BIT, VK_IMAGE_TILING_OPTIMAL, usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
        Image image;
        VkMemoryRequirements needs;
        VK(vkCreateImage(device, &info, nullptr, &image.handle));
        vkGetImageMemoryRequirements(device, image.handle, &needs);
        image.memory = allocate(needs, true);
        VK(vkBindImageMemory(device, image.handle, image.memory.handle, 0));
        VkImageMemoryBarrier barrier{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, nullptr, 0, 0, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL,
                                     VK_QUEUE_FAMILY_IGNORED, VK_QUEUE_FAMILY_IGNORED, image.handle, {VK_IMAGE_ASPECT_COLOR_BIT, 0, levels, 0, 1}};
        run([&](VkCommandBuffer commands) {
            vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1, &barrier);
        });
        return image;
    }

    VkSemaphore semaphore(bool is_timeline, int *fd) {
        VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr, is_timeline ? VK_SEMAPHORE_TYPE_TIMELINE : VK_SEMAPHORE_TYPE_BINARY};
        VkExportSemaphoreCreateInfo exported{VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, &type, VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
        VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &exported};
        VkSemaphore semaphore;
        VK(vkCreateSemaphore(device, &info, nullptr, &semaphore));
        VkSemaphoreGetFdInfoKHR get{VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, nullptr, semaphore, VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
        VK(PFN_vkGetSemaphoreFdKHR(vkGetDeviceProcAddr(device, "vkGetSemaphoreFdKHR"))(device, &get, fd));
        return semaphore;
    }

    // Runs the commands that `record` writes, between two binary semaphores if there are any, and waits for them.
    template <class Record> void run(Record record, VkSemaphore after = VK_NULL_HANDLE, VkSemaphore then = VK_NULL_HANDLE) {
        VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
        VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        VkCommandBuffer commands;
        VK(vkAllocateCommandBuffers(device, &info, &commands));
        VK(vkBeginCommandBuffer(commands, &begin));
        record(commands);
        VK(vkEndCommandBuffer(commands));
        VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        VkSubmitInfo submit{VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, after != VK_NULL_HANDLE, &after, &stage, 1, &commands, then != VK_NULL_HANDLE, &then};
        VK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
        VK(vkQueueWaitIdle(queue));
    }

    // Gives `copy` a buffer with these bytes, and takes them back from it.
    template <class Copy> void through_host(void *bytes, uint64_t size, Copy copy) {
        Buffer staging = buffer(size, false);
        void *mapped;
        VK(vkMapMemory(device, staging.memory.handle, 0, size, 0, &mapped));
        memcpy(mapped, bytes, size);
        run([&](VkCommandBuffer commands) { copy(commands, staging.handle); });
        memcpy(bytes, mapped, size);
    }

    void copy_level(Image image, uint32_t level, uint32_t width, uint32_t height, void *bytes, uint64_t size, bool writes) {
        VkBufferImageCopy all{0, 0, 0, {VK_IMAGE_ASPECT_COLOR_BIT, level, 0, 1}, {}, {width, height, 1}};
        through_host(bytes, size, [&](VkCommandBuffer commands, VkBuffer staging) {
            if (writes) vkCmdCopyBufferToImage(commands, staging, image.handle, VK_IMAGE_LAYOUT_GENERAL, 1, &all);
            else vkCmdCopyImageToBuffer(commands, image.handle, VK_IMAGE_LAYOUT_GENERAL, staging, 1, &all);
        });
    }
};
