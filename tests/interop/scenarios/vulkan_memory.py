"""Buffers and images that Vulkan exports by a file descriptor."""

import os

from kit.code import ADD, kernel, launch
from kit.cuda import I, P
from kit.graphics import vulkan
from kit.images import FORMATS, array_copy, texel_size
from kit.memory import host, pack, peek, pointer_facts, ramp, read, words
from kit.scenario import do, family, rc, scenario, see
from kit.structures import layout

Handle = layout("type:u gap:u fd:i rest:u*3 size flags:u pad:u*16")
Part = layout("offset size flags:u pad:u*16")
Levels = layout("offset w h d format:u channels:u flags:u gap:u count:u pad:u*16")
OPAQUE_FD, OPAQUE_WIN32, SIZE = 1, 2, 1 << 16


def imported(fd, size):
    return do.cuImportExternalMemory(P, Handle(type=OPAQUE_FD, fd=fd, size=size))


@scenario
def a_kernel_reads_and_writes_a_buffer():
    vk = vulkan()
    buffer, fd, size = vk.buffer_create(SIZE, P, I, P)
    vk.buffer_copy(buffer, host(pack("I", *range(SIZE // 4))), SIZE, 1)
    memory = imported(fd, size)
    whole, part = (do.cuExternalMemoryGetMappedBuffer(P, memory, Part(offset, length)) for offset, length in ((0, SIZE), (4096, 256)))
    launch(kernel(ADD), part, part, 5000, block=4)
    see("the part within the whole", read(whole + 4092, 6))
    out = host(SIZE)
    vk.buffer_copy(buffer, out, SIZE, 0)
    see("Vulkan's", words(out + 4092, 6))
    rc.cuMemFree(part)
    rc.cuMemFree(whole)
    rc.cuDestroyExternalMemory(memory)


@scenario
def a_buffer_is_device_memory():
    _, fd, size = vulkan().buffer_create(SIZE, P, I, P)
    pointer_facts("mapped", do.cuExternalMemoryGetMappedBuffer(P, imported(fd, size), Part(0, SIZE)), SIZE, 16)


@scenario
def what_cannot_be_imported_or_mapped():
    _, fd, size = vulkan().buffer_create(SIZE, P, I, P)
    rc("no type").cuImportExternalMemory(P, Handle(type=0, fd=fd, size=size))
    rc("no size").cuImportExternalMemory(P, Handle(type=OPAQUE_FD, fd=fd))
    rc("unknown flags").cuImportExternalMemory(P, Handle(type=OPAQUE_FD, fd=fd, size=size, flags=2))
    rc("no memory").cuImportExternalMemory(P, Handle(type=OPAQUE_FD, fd=os.open("/dev/null", os.O_RDWR), size=size))
    memory = imported(fd, size)
    rc("past the end").cuExternalMemoryGetMappedBuffer(P, memory, Part(size - 256, 512))
    rc("empty").cuExternalMemoryGetMappedBuffer(P, memory, Part(0, 0))
    rc("flags").cuExternalMemoryGetMappedBuffer(P, memory, Part(0, 256, 1))


def image(vulkans, form, channels, width, height, count):
    vk = vulkan()
    handle, fd, size = vk.image_create(vulkans, width, height, count, P, I, P)
    shapes = [(level, max(width >> level, 1), max(height >> level, 1)) for level in range(count)]
    lengths = [w * h * texel_size(form, channels) for _, w, h in shapes]
    for shape, length in zip(shapes, lengths):
        vk.image_copy(handle, *shape, host(ramp(length, shape[0])), length, 1)
    memory = imported(fd, size)
    mipmap = do.cuExternalMemoryGetMappedMipmappedArray(P, memory, Levels(w=width, h=height, format=FORMATS[form][0], channels=channels, count=count))
    for shape, length in zip(shapes, lengths):
        array, out = do.cuMipmappedArrayGetLevel(P, mipmap, shape[0]), host(length)
        see("CUDA reads what Vulkan wrote", array_copy(array) == ramp(length, shape[0]))
        array_copy(array, ramp(length, 9))
        do.cuCtxSynchronize()
        vk.image_copy(handle, *shape, out, length, 0)
        see("Vulkan reads what CUDA wrote", peek(out, length) == ramp(length, 9))
    rc.cuMipmappedArrayDestroy(mipmap)
    rc.cuDestroyExternalMemory(memory)


family(image, image_rgba8=[37, "u8", 4, 64, 32, 1], image_of_odd_size=[9, "u8", 1, 21, 7, 1], image_with_levels=[107, "u32", 4, 40, 24, 4])
