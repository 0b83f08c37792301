"""Arrays whose memory is mapped later."""

import struct

from kit.cuda import P
from kit.images import array_copy, tex, texture
from kit.memory import granule, host, physical, ramp, words
from kit.scenario import do, rc, scenario, see
from kit.structures import AllocProp, Array3D

DEFERRED, TILE_POOL, MAP, UNMAP = 0x80, 1, 1, 2


def requirements(call, handle):
    call(out := host(32), handle, 0)
    return words(out, 2, "Q")


def tile_pool(size):
    return do.cuMemCreate(P, -(-size // granule()) * granule(), AllocProp(1, 0, 1, 0, 0, TILE_POOL << 16), 0)


def operation(handle, memory, kind=0, action=MAP, offset=0, devices=1, flags=0):
    return host(struct.pack("<I4xQI4x32xIIQQII8x", kind, handle, 0, action, 0, memory, offset, devices, flags))


@scenario
def an_array_gets_its_memory():
    handle = rc.cuArray3DCreate(P, Array3D(16, 8, 0, 3, 1, DEFERRED))
    size, alignment = requirements(rc.cuArrayGetMemoryRequirements, handle)
    see("large enough, and aligned", [size >= 512, alignment & (alignment - 1) == 0, size % alignment == 0])
    rc("not sparse").cuArrayGetSparseProperties(host(64), handle)
    memory = tile_pool(alignment + size)
    rc.cuMemMapArrayAsync(operation(handle, memory, offset=alignment), 1, 0)
    do.cuCtxSynchronize()
    array_copy(handle, ramp(512))
    see("copied back", array_copy(handle) == ramp(512))
    tex("2d", "u32").show("sampled", [(1.5, 2.5), (15.5, 7.5)], texture(handle, flags=1), channels=1)
    rc("unmapping").cuMemMapArrayAsync_ptsz(operation(handle, 0, action=UNMAP), 1, 0)
    do.cuCtxSynchronize()
    rc.cuArrayDestroy(handle)
    rc.cuMemRelease(memory)


@scenario
def two_arrays_share_memory():
    first, second = (do.cuArray3DCreate(P, Array3D(16, 8, 0, 3, 1, DEFERRED)) for _ in range(2))
    memory, sampled = tile_pool(requirements(do.cuArrayGetMemoryRequirements, first)[0]), texture(second, flags=1)
    for handle in (first, second):
        do.cuMemMapArrayAsync(operation(handle, memory), 1, 0)
    do.cuCtxSynchronize()
    array_copy(first, ramp(512))
    see("the other sees it", array_copy(second) == ramp(512))
    tex("2d", "u32").show("a texture from before the mapping", [(1.5, 2.5)], sampled, channels=1)


@scenario
def a_mipmapped_array_gets_its_memory():
    handle = rc.cuMipmappedArrayCreate(P, Array3D(16, 16, 0, 3, 1, DEFERRED), 3)
    size, _ = requirements(rc.cuMipmappedArrayGetMemoryRequirements, handle)
    rc.cuMemMapArrayAsync(operation(handle, tile_pool(size), kind=1), 1, 0)
    do.cuCtxSynchronize()
    levels = {do.cuMipmappedArrayGetLevel(P, handle, level): ramp(1024 >> 2 * level, level + 1) for level in range(3)}
    for level, data in levels.items():
        array_copy(level, data)
    see("each level keeps its own", [array_copy(level) == data for level, data in levels.items()])
    rc.cuMipmappedArrayDestroy(handle)


@scenario
def errors():
    handle, plain = (do.cuArray3DCreate(P, Array3D(16, 8, 0, 3, 1, flags)) for flags in (DEFERRED, 0))
    size, _ = requirements(do.cuArrayGetMemoryRequirements, handle)
    memory = tile_pool(size)
    rc("a plain array").cuArrayGetMemoryRequirements(host(32), plain, 0)
    rc("bad device").cuArrayGetMemoryRequirements(host(32), handle, 99)
    rc("a plain array").cuMemMapArrayAsync(operation(plain, memory), 1, 0)
    rc("no tile pool").cuMemMapArrayAsync(operation(handle, physical()), 1, 0)
    rc("misaligned").cuMemMapArrayAsync(operation(handle, memory, offset=1), 1, 0)
    rc("past the end").cuMemMapArrayAsync(operation(handle, memory, offset=1 << 30), 1, 0)
    rc("no device").cuMemMapArrayAsync(operation(handle, memory, devices=0), 1, 0)
    rc("flags").cuMemMapArrayAsync(operation(handle, memory, flags=1), 1, 0)
    rc("bad operation").cuMemMapArrayAsync(operation(handle, memory, action=3), 1, 0)
    rc("no list").cuMemMapArrayAsync(None, 1, 0)
    rc("empty list").cuMemMapArrayAsync(operation(handle, memory), 0, 0)
    base = do.cuMemAddressReserve(P, granule(), 0, 0, 0)
    rc("a tile pool at an address").cuMemMap(base, granule(), 0, memory, 0)
