// draw_vulkan OUT_FOLDER VERTEX_SPIRV FRAGMENT_SPIRV. A semaphore orders each frame, if Vulkan can export one.
#include <fstream>

#include "scene.h"
#include "vulkan.h"

constexpr VkFormat FORMAT = VK_FORMAT_R8G8B8A8_UNORM;
static Vulkan vulkan;

static cudaExternalMemory_t import(Memory memory) {
    cudaExternalMemoryHandleDesc handle{cudaExternalMemoryHandleTypeOpaqueFd};
    handle.handle.fd = vulkan.descriptor(memory), handle.size = memory.size;
    cudaExternalMemory_t imported;
    CK(cudaImportExternalMemory(&imported, &handle));
    return imported;
}

static VkImageView view_of(Image image) {
    VkImageViewCreateInfo info{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, nullptr, 0, image.handle, VK_IMAGE_VIEW_TYPE_2D, FORMAT, {}, {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VkImageView view;
    VK(vkCreateImageView(vulkan.device, &info, nullptr, &view));
    return view;
}

static VkPipelineShaderStageCreateInfo stage(VkShaderStageFlagBits kind, const char *path) {
    vector<uint32_t> code(4096);
    size_t size = std::ifstream(path, std::ios::binary).read((char *)code.data(), 4 * code.size()).gcount();
    VkShaderModuleCreateInfo info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, size, code.data()};
    VkShaderModule module;
    VK(vkCreateShaderModule(vulkan.device, &info, nullptr, &module));
    return {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, kind, module, "main"};
}

// Draws a list of triangles with one texture into one image.
struct Painter {
    VkRect2D all{{}, {SIZE, SIZE}};
    VkRenderPass pass;
    VkFramebuffer frame_buffer;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline pipeline;

    Painter(Image target, Image texture, const char *vertex_shader, const char *fragment_shader) {
        aim_at(view_of(target));
        bind(view_of(texture));
        VkPipelineShaderStageCreateInfo stages[] = {stage(VK_SHADER_STAGE_VERTEX_BIT, vertex_shader), stage(VK_SHADER_STAGE_FRAGMENT_BIT, fragment_shader)};
        VkVertexInputBindingDescription binding{0, sizeof(float2)};
        VkVertexInputAttributeDescription position{0, 0, VK_FORMAT_R32G32_SFLOAT};
        VkPipelineVertexInputStateCreateInfo input{VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO, nullptr, 0, 1, &binding, 1, &position};
        VkPipelineInputAssemblyStateCreateInfo assembly{VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, nullptr, 0, VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
        VkViewport viewport{0, 0, SIZE, SIZE, 0, 1};
        VkPipelineViewportStateCreateInfo view{VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &all};
        VkPipelineRasterizationStateCreateInfo raster{VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO};
        VkPipelineMultisampleStateCreateInfo samples{VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, nullptr, 0, VK_SAMPLE_COUNT_1_BIT};
        VkPipelineColorBlendAttachmentState opaque{};
        raster.lineWidth = 1, opaque.colorWriteMask = 15;
        VkPipelineColorBlendStateCreateInfo blend{VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, nullptr, 0, false, {}, 1, &opaque};
        VkGraphicsPipelineCreateInfo info{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, nullptr, 0, 2, stages, &input, &assembly, nullptr, &view, &raster,
                                          &samples, nullptr, &blend, nullptr, layout, pass};
        VK(vkCreateGraphicsPipelines(vulkan.device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    }

    void aim_at(VkImageView target) {
        VkAttachmentDescription attachment{0, FORMAT, VK_SAMPLE_COUNT_1_BIT, VK_ATTACHMENT_LOAD_OP_CLEAR, VK_ATTACHMENT_STORE_OP_STORE, {}, {},
                                           VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_GENERAL};
        VkAttachmentReference colour{0, VK_IMAGE_LAYOUT_GENERAL};
        VkSubpassDescription subpass{0, VK_PIPELINE_BIND_POINT_GRAPHICS, 0, nullptr, 1, &colour};
        VkRenderPassCreateInfo pass_info{VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, nullptr, 0, 1, &attachment, 1, &subpass};
        VK(vkCreateRenderPass(vulkan.device, &pass_info, nullptr, &pass));
        VkFramebufferCreateInfo info{VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, pass, 1, &target, SIZE, SIZE, 1};
        VK(vkCreateFramebuffer(vulkan.device, &info, nullptr, &frame_buffer));
    }

    void bind(VkImageView texture) {
        constexpr auto TYPE = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
        VkDescriptorSetLayoutBinding binding{0, TYPE, 1, VK_SHADER_STAGE_FRAGMENT_BIT};
        VkDescriptorSetLayoutCreateInfo set_info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 1, &binding};
        VkDescriptorSetLayout set_layout;
        VK(vkCreateDescriptorSetLayout(vulkan.device, &set_info, nullptr, &set_layout));
        VkPipelineLayoutCreateInfo layout_info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout};
        VK(vkCreatePipelineLayout(vulkan.device, &layout_info, nullptr, &layout));
        VkDescriptorPoolSize one{TYPE, 1};
        VkDescriptorPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &one};
        VkDescriptorSetAllocateInfo allocation{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, {}, 1, &set_layout};
        VK(vkCreateDescriptorPool(vulkan.device, &pool_info, nullptr, &allocation.descriptorPool));
        VK(vkAllocateDescriptorSets(vulkan.device, &allocation, &set));
        VkSamplerCreateInfo nearest{VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO};
        VkDescriptorImageInfo image{{}, texture, VK_IMAGE_LAYOUT_GENERAL};
        VK(vkCreateSampler(vulkan.device, &nearest, nullptr, &image.sampler));
        VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, 0, 0, 1, TYPE, &image};
        vkUpdateDescriptorSets(vulkan.device, 1, &write, 0, nullptr);
    }

    void draw(VkCommandBuffer commands, Buffer vertices) {
        VkClearValue black{{{0, 0, 0, 1}}};
        VkRenderPassBeginInfo begin{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr, pass, frame_buffer, all, 1, &black};
        VkDeviceSize start = 0;
        vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout, 0, 1, &set, 0, nullptr);
        vkCmdBindVertexBuffers(commands, 0, 1, &vertices.handle, &start);
        vkCmdDraw(commands, VERTICES, 1, 0, 0);
        vkCmdEndRenderPass(commands);
    }
};

int main(int, char **arguments) {
    Buffer vertices = vulkan.buffer(VERTICES * sizeof(float2), true);
    Image texture = vulkan.image(FORMAT, SIZE, SIZE, 1, VK_IMAGE_USAGE_SAMPLED_BIT), target = vulkan.image(FORMAT, SIZE, SIZE, 1, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
    Painter painter(target, texture, arguments[2], arguments[3]);

    cudaExternalMemoryBufferDesc whole{0, VERTICES * sizeof(float2)};
    cudaExternalMemoryMipmappedArrayDesc levels{0, cudaCreateChannelDesc<uchar4>(), {SIZE, SIZE, 0}, cudaArraySurfaceLoadStore, 1};
    void *pointer;
    cudaMipmappedArray_t mipmap;
    cudaArray_t array;
    cudaStream_t stream;
    CK(cudaExternalMemoryGetMappedBuffer(&pointer, import(vertices.memory), &whole));
    CK(cudaExternalMemoryGetMappedMipmappedArray(&mipmap, import(texture.memory), &levels));
    CK(cudaGetMipmappedArrayLevel(&array, mipmap, 0));
    CK(cudaStreamCreate(&stream));
    cudaSurfaceObject_t surface = surface_of(array);

    VkSemaphore filled = VK_NULL_HANDLE;
    cudaExternalSemaphore_t semaphore;
    if (vulkan.exports_semaphores) {
        cudaExternalSemaphoreHandleDesc handle{cudaExternalSemaphoreHandleTypeOpaqueFd};
        filled = vulkan.semaphore(false, &handle.handle.fd);
        CK(cudaImportExternalSemaphore(&semaphore, &handle));
    }
    for (int frame = 0; frame < FRAMES; frame++) {
        cudaExternalSemaphoreSignalParams binary{};
        fill(pointer, surface, frame, stream);
        CK(filled ? cudaSignalExternalSemaphoresAsync(&semaphore, &binary, 1, stream) : cudaStreamSynchronize(stream));
        vulkan.run([&](VkCommandBuffer commands) { painter.draw(commands, vertices); }, filled);
        vector<uint32_t> pixels(SIZE * SIZE);
        vulkan.copy_level(target, 0, SIZE, SIZE, pixels.data(), 4 * pixels.size(), false);
        judge(pixels, frame, arguments[1]);
    }
    return finish();
}
