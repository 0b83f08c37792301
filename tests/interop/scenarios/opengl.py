"""OpenGL's buffers, textures and renderbuffers."""

from kit.code import ADD, FILL, kernel, launch
from kit.cuda import I, P, U
from kit.graphics import DYNAMIC_DRAW, OpenGL
from kit.images import array_copy
from kit.memory import download, host, pack, peek, pointer_facts, ramp, read, u64s
from kit.scenario import do, family, rc, scenario, see, val
from kit.streams import stream
from kit.structures import Array3D

FLAT, VOLUME, RECTANGLE, CUBE, LAYERS, RENDERBUFFER = 0x0DE1, 0x806F, 0x84F5, 0x8513, 0x8C1A, 0x8D41
RED, RG, RGBA, RED_INTEGER, RGBA_INTEGER = 0x1903, 0x8227, 0x1908, 0x8D94, 0x8D99
BYTE, UNSIGNED_BYTE, UNSIGNED_SHORT, INT, UNSIGNED_INT, FLOAT, HALF = 0x1400, 0x1401, 0x1403, 0x1404, 0x1405, 0x1406, 0x140B
PACK_ALIGNMENT, UNPACK_ALIGNMENT, UNPACK_ROW_LENGTH, UNPACK_BUFFER, UNPACK_BINDING = 0x0D05, 0x0CF5, 0x0CF2, 0x88EC, 0x88EF
READ_ONLY, WRITE_DISCARD, SURFACE = 1, 2, 4
# The format, the layout and type of its bits, and the size of a texel.
FORMATS = {
    "rgba8": (0x8058, RGBA, UNSIGNED_BYTE, 4),
    "r8": (0x8229, RED, UNSIGNED_BYTE, 1),
    "rg16": (0x822C, RG, UNSIGNED_SHORT, 4),
    "rgba16f": (0x881A, RGBA, HALF, 8),
    "r32f": (0x822E, RED, FLOAT, 4),
    "rgba32f": (0x8814, RGBA, FLOAT, 16),
    "rgba8i": (0x8D8E, RGBA_INTEGER, BYTE, 4),
    "r32i": (0x8235, RED_INTEGER, INT, 4),
    "rgba32ui": (0x8D70, RGBA_INTEGER, UNSIGNED_INT, 16),
}


def bits(size, seed):
    """No NaN and no subnormal, whatever the type."""
    return bytes(16 + (seed + 7 * index) % 61 for index in range(size))


def map_(*resources, on=0, via=do):
    via.cuGraphicsMapResources(len(resources), u64s(*resources), on)


def unmap(*resources, on=0, via=do):
    via.cuGraphicsUnmapResources(len(resources), u64s(*resources), on)


def pointer_of(resource):
    return do.cuGraphicsResourceGetMappedPointer_v2(P, P, resource)


def describe(label, array):
    about = Array3D()
    do.cuArray3DGetDescriptor(about, array)
    see(label, about.pick("w h d format channels flags"))
    return about


def texture(gl, target, form, size, levels=1):
    gl.glPixelStorei(PACK_ALIGNMENT, 1)
    gl.glPixelStorei(UNPACK_ALIGNMENT, 1)
    name = gl.glCreateTextures(target, 1, U)
    if target in (VOLUME, LAYERS):
        gl.glTextureStorage3D(name, levels, FORMATS[form][0], *size)
    else:
        gl.glTextureStorage2D(name, levels, FORMATS[form][0], *size[:2])
    return name


def write(gl, name, form, level, size, data):
    if len(size) == 2:
        gl.glTextureSubImage2D(name, level, 0, 0, *size, *FORMATS[form][1:3], data)
    else:
        gl.glTextureSubImage3D(name, level, 0, 0, 0, *size, *FORMATS[form][1:3], data)


def texels(gl, name, form, level, size):
    out = host(size)
    gl.glGetTextureImage(name, level, *FORMATS[form][1:3], size, out)
    return peek(out, size)


@scenario
def devices():
    OpenGL()
    for kind in 1, 2, 3:
        val(kind).cuGLGetDevices_v2(U, I, 1, kind)
    val.cuGLGetDevices(U, I, 1, 1)


@scenario
def a_kernel_reads_and_writes_a_buffer():
    gl = OpenGL()
    buffer = gl.buffer(pack("I", *range(16)))
    resource, add = do.cuGraphicsGLRegisterBuffer(P, buffer, 0), kernel(ADD)
    for suffix, on in ("", stream(1)), ("_ptsz", 0):
        do["cuGraphicsMapResources" + suffix](1, u64s(resource), on)
        pointer, size = pointer_of(resource)
        launch(add, pointer, pointer, 100, block=16, stream=on or 2)
        do["cuGraphicsUnmapResources" + suffix](1, u64s(resource), on)
        see("after", [size, gl.contents(buffer, 64).hex()])
        gl.glNamedBufferSubData(buffer, 8, 4, pack("I", 7000))
    rc.cuGraphicsUnregisterResource(resource)
    see("error", gl.error())


@scenario
def a_mapped_buffer_is_device_memory():
    gl = OpenGL()
    resource = do.cuGraphicsGLRegisterBuffer(P, gl.buffer(ramp(4096)), 0)
    map_(resource)
    pointer, size = pointer_of(resource)
    pointer_facts("mapped", pointer, size, 16)
    see("contents", download(pointer, 4096) == ramp(4096))


@scenario
def a_buffer_with_fixed_storage():
    gl = OpenGL()
    buffer = gl.glCreateBuffers(1, U)
    gl.glNamedBufferStorage(buffer, 32, bytes(32), 0)
    resource = do.cuGraphicsGLRegisterBuffer(P, buffer, WRITE_DISCARD)
    map_(resource)
    launch(kernel(FILL), pointer_of(resource)[0], 5, block=8)
    unmap(resource)
    see("after", [gl.contents(buffer, 32).hex(), gl.error()])


@scenario
def a_buffer_that_has_grown():
    gl = OpenGL()
    buffer = gl.buffer(bytes(16))
    resource = do.cuGraphicsGLRegisterBuffer(P, buffer, 0)
    gl.glNamedBufferData(buffer, 64, pack("I", *range(16)), DYNAMIC_DRAW)
    map_(resource)
    pointer, size = pointer_of(resource)
    see("size", size)
    see("contents", read(pointer, size // 4))


@scenario
def states_of_a_resource():
    gl = OpenGL()
    first, second = (do.cuGraphicsGLRegisterBuffer(P, gl.buffer(ramp(64)), 0) for _ in range(2))
    image = do.cuGraphicsGLRegisterImage(P, texture(gl, FLAT, "rgba8", (4, 4)), FLAT, 0)
    rc("not mapped").cuGraphicsResourceGetMappedPointer_v2(P, P, first)
    rc("not mapped").cuGraphicsSubResourceGetMappedArray(P, image, 0, 0)
    unmap(first, via=rc("not mapped"))
    rc("read only").cuGraphicsResourceSetMapFlags_v2(first, READ_ONLY)
    rc("none").cuGraphicsResourceSetMapFlags(second, 0)
    rc("unknown").cuGraphicsResourceSetMapFlags_v2(first, 3)
    map_(first, second, image, via=rc("three"))
    map_(first, via=rc("again"))
    rc("mapped").cuGraphicsResourceSetMapFlags_v2(first, 0)
    rc("an image").cuGraphicsResourceGetMappedPointer_v2(P, P, image)
    rc("a buffer").cuGraphicsSubResourceGetMappedArray(P, first, 0, 0)
    rc("a buffer").cuGraphicsResourceGetMappedMipmappedArray(P, first)
    rc("no such level").cuGraphicsSubResourceGetMappedArray(P, image, 0, 1)
    rc("no such layer").cuGraphicsSubResourceGetMappedArray(P, image, 1, 0)
    rc("none").cuGraphicsMapResources(0, u64s(first), 0)
    unmap(first, image, via=rc("two"))
    rc("mapped").cuGraphicsUnregisterResource(second)


@scenario
def what_cannot_be_registered():
    rc("no context").cuGraphicsGLRegisterBuffer(P, 1, 0)
    rc("no context").cuGLGetDevices_v2(U, I, 1, 1)
    gl = OpenGL()
    buffer, flat = gl.buffer(bytes(16)), texture(gl, FLAT, "rgba8", (4, 4))
    rc("no such buffer").cuGraphicsGLRegisterBuffer(P, 99, 0)
    rc("unknown flags").cuGraphicsGLRegisterBuffer(P, buffer, 3)
    rc("no such texture").cuGraphicsGLRegisterImage(P, 99, FLAT, 0)
    rc("another target").cuGraphicsGLRegisterImage(P, flat, VOLUME, 0)
    rc("no target").cuGraphicsGLRegisterImage(P, flat, 5, 0)
    rc("no storage").cuGraphicsGLRegisterImage(P, gl.glCreateTextures(FLAT, 1, U), FLAT, 0)


def round_trip(form, target=FLAT, size=(5, 3), flags=0):
    gl = OpenGL()
    name, length = texture(gl, target, form, size), FORMATS[form][3] * size[0] * size[1] * (size[2:] or [1])[0]
    write(gl, name, form, 0, size, bits(length, 1))
    resource = do.cuGraphicsGLRegisterImage(P, name, target, flags)
    map_(resource)
    array = do.cuGraphicsSubResourceGetMappedArray(P, resource, 0, 0)
    describe("array", array)
    see("CUDA reads what OpenGL wrote", array_copy(array) == bits(length, 1))
    array_copy(array, bits(length, 2))
    unmap(resource)
    see("OpenGL reads what CUDA wrote", texels(gl, name, form, 0, length) == bits(length, 2))
    rc.cuGraphicsUnregisterResource(resource)
    see("error", gl.error())


family(round_trip, **{f"texture_{form}": [form] for form in FORMATS})
family(round_trip, rectangle=["rgba8", RECTANGLE], volume=["r32f", VOLUME, (4, 3, 2)], for_a_surface=["rgba8", FLAT, (8, 8), SURFACE])


def stack(target, count):
    gl = OpenGL()
    name, layer = texture(gl, target, "rgba8", (4, 4, count)), 64
    write(gl, name, "rgba8", 0, (4, 4, count), bits(layer * count, 1))
    resource = do.cuGraphicsGLRegisterImage(P, name, target, 0)
    map_(resource)
    rc("past the last").cuGraphicsSubResourceGetMappedArray(P, resource, count, 0)
    array = do.cuGraphicsSubResourceGetMappedArray(P, resource, 2, 0)
    describe("third", array)
    see("CUDA reads the third", array_copy(array) == bits(layer * count, 1)[2 * layer : 3 * layer])
    array_copy(array, bytes(layer))
    unmap(resource)
    data = texels(gl, name, "rgba8", 0, layer * count)
    see("cleared", [not any(data[start : start + layer]) for start in range(0, len(data), layer)])


def whole_stack(target, count):
    resource = do.cuGraphicsGLRegisterImage(P, texture(OpenGL(), target, "rgba8", (4, 4, count)), target, 0)
    map_(resource)
    describe("whole", do.cuMipmappedArrayGetLevel(P, do.cuGraphicsResourceGetMappedMipmappedArray(P, resource), 0))


family(stack, layers=[LAYERS, 3], cube=[CUBE, 6])
family(whole_stack, whole_layers=[LAYERS, 3], whole_cube=[CUBE, 6])


@scenario
def levels():
    gl = OpenGL()
    name = texture(gl, FLAT, "rgba8", (8, 4), levels=3)
    for level in range(3):
        write(gl, name, "rgba8", level, (8 >> level, 4 >> level), bits(128 >> 2 * level, level))
    resource = do.cuGraphicsGLRegisterImage(P, name, FLAT, 0)
    map_(resource)
    mipmap = do.cuGraphicsResourceGetMappedMipmappedArray(P, resource)
    for level in range(3):
        array = do.cuMipmappedArrayGetLevel(P, mipmap, level)
        describe(f"level {level}", array)
        see("equal", array_copy(array) == bits(128 >> 2 * level, level))
    array_copy(do.cuGraphicsSubResourceGetMappedArray(P, resource, 0, 2), ramp(8))
    unmap(resource)
    see("the last", [texels(gl, name, "rgba8", 2, 8).hex(), gl.error()])


@scenario
def renderbuffer():
    gl = OpenGL()
    name, frame = gl.glCreateRenderbuffers(1, U), gl.glCreateFramebuffers(1, U)
    gl.glNamedRenderbufferStorage(name, FORMATS["rgba8"][0], 4, 2)
    gl.glNamedFramebufferRenderbuffer(frame, 0x8CE0, RENDERBUFFER, name)
    gl.glBindFramebuffer(0x8D40, frame)
    gl.glClearBufferfv(0x1800, 0, pack("f", 1, 0, 1, 0))
    resource = do.cuGraphicsGLRegisterImage(P, name, RENDERBUFFER, 0)
    map_(resource)
    array = do.cuGraphicsSubResourceGetMappedArray(P, resource, 0, 0)
    describe("array", array)
    see("cleared", array_copy(array).hex())
    array_copy(array, ramp(32))
    unmap(resource)
    pixels = host(32)
    gl.glReadPixels(0, 0, 4, 2, RGBA, UNSIGNED_BYTE, pixels)
    see("pixels", [peek(pixels, 32).hex(), gl.error()])


@scenario
def the_state_of_opengl_neither_matters_nor_changes():
    gl = OpenGL()
    name, bound = texture(gl, FLAT, "r8", (3, 3)), gl.buffer(bytes(64))
    resource = do.cuGraphicsGLRegisterImage(P, name, FLAT, 0)
    gl.glBindBuffer(UNPACK_BUFFER, bound)
    gl.glPixelStorei(UNPACK_ALIGNMENT, 8)
    gl.glPixelStorei(UNPACK_ROW_LENGTH, 5)
    map_(resource)
    array_copy(do.cuGraphicsSubResourceGetMappedArray(P, resource, 0, 0), ramp(9))
    unmap(resource)
    see("texels", texels(gl, name, "r8", 0, 9).hex())
    see("state", [gl.glGetIntegerv(UNPACK_ALIGNMENT, I), gl.glGetIntegerv(UNPACK_ROW_LENGTH, I), gl.glGetIntegerv(UNPACK_BINDING, U) == bound, gl.error()])


@scenario(start="init")
def before_cuda_3():
    gl = OpenGL()
    rc.cuGLCtxCreate_v2(P, 0, 0)
    rc.cuGLInit()
    buffer, add = gl.buffer(pack("I", *range(4))), kernel(ADD)
    rc("not registered").cuGLMapBufferObject_v2(P, P, buffer)
    rc.cuGLRegisterBufferObject(buffer)
    rc.cuGLSetBufferObjectMapFlags(buffer, 0)
    for name, on in ("_v2", ()), ("_v2_ptds", ()), ("Async_v2", (0,)), ("Async_v2_ptsz", (0,)):
        pointer, size = do["cuGLMapBufferObject" + name](P, P, buffer, *on)
        launch(add, pointer, pointer, 10, block=4)
        do["cuGLUnmapBufferObject" + "Async" * len(on)](buffer, *on)
        see(name, [size, gl.contents(buffer, 16).hex()])
    rc.cuGLUnregisterBufferObject(buffer)


@scenario
def addresses_of_32_bits():
    gl = OpenGL()
    named, resource = gl.buffer(bytes(16)), do.cuGraphicsGLRegisterBuffer(P, gl.buffer(bytes(16)), 0)
    map_(resource)
    rc.cuGraphicsResourceGetMappedPointer(U, U, resource)
    do.cuGLRegisterBufferObject(named)
    rc.cuGLMapBufferObject(U, U, named)
    rc.cuGLMapBufferObjectAsync(U, U, named, 0)
