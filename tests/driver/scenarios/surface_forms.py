"""Every form of suld, sust, sured and suq in every geometry. The x coordinate counts bytes, but texels in the .p forms."""

from kit.code import launch
from kit.cuda import P
from kit.images import CUBEMAP, FORMATS, LAYERED, NORMALISED, SURFACE, Probe, array, array_copy, mipmap, operands, suld, surface, sust, tex, texel_size, texture
from kit.memory import dev, host, pack, words
from kit.scenario import do, family, rc, scenario, see
from kit.structures import Array3D, Resource

# Geometry -> the size and flags of an array of words, rows inside it, and rows outside it that clamp to different texels.
SHAPES = {
    "1d": ((4, 0, 0), 0, [(4,), (8,)], [(-4,), (16,)]),
    "2d": ((3, 2, 0), 0, [(4, 0), (4, 1)], [(-4, 0), (12, 0), (0, 2), (8, 7)]),
    "3d": ((2, 2, 2), 0, [(4, 0, 0), (0, 1, 1)], [(-4, 0, 0), (8, 1, 0), (0, 2, 0), (4, -1, 1), (4, 1, 2)]),
    "a1d": ((3, 0, 2), LAYERED, [(0, 4), (1, 8)], [(0, -4), (0, 12), (2, 4)]),
    "a2d": ((2, 2, 2), LAYERED, [(0, 4, 0), (1, 0, 1)], [(0, -4, 0), (0, 8, 1), (1, 4, -1), (2, 4, 1)]),
}


def canvas(geometry, form="u32", channels=1):
    size, flags, inside, outside = SHAPES[geometry]
    handle = array(form, channels, *size, flags | SURFACE)
    return handle, surface(handle), inside, outside


def contents(label, handle, step=4):
    see(label, array_copy(handle).hex(" ", step))


def outside(geometry):
    for mode in ("clamp", "zero"):
        handle, image, _, rows = canvas(geometry)
        suld(geometry, mode=mode).show(f"{mode}: loads", rows, image, 1)
        sust(geometry, mode=mode).run(rows, image)
        contents(f"{mode}: after stores", handle)


def widths(geometry):
    for data, form, channels in (("b8", "s8", 1), ("v2.b16", "u16", 2), ("v2.b64", "u32", 4)):
        handle, image, rows, _ = canvas(geometry, form, channels)
        step, x = texel_size(form, channels), geometry[0] == "a"
        rows = [(*row[:x], row[x] // 4 * step, *row[x + 1 :]) for row in rows]
        suld(geometry, data).show(f"{data} loads", rows, image)
        sust(geometry, data).run(rows, image)
        contents(f"{data} stores", handle, step)


def reductions(geometry):
    for op, kind in (("add", "u32"), ("add", "s32"), ("min", "u32"), ("min", "s32"), ("max", "u32"), ("max", "s32"), ("and", "b32"), ("or", "b32")):
        handle, image, rows, _ = canvas(geometry)
        table = [row + (0,) * (4 - len(row)) + (value,) for row in rows for value in (0x0F0FFF35, 0xF3FF0F0C)]
        Probe(f"sured.b.{op}.{geometry}.{kind}.trap [%image, {operands(geometry, 'r')}], %r8;", "u32").run(table, image)
        contents(f"{op}.{kind}", handle)


def formatted_store(geometry):
    handle, image, rows, _ = canvas(geometry, "u32", 2)
    rows = [(row[0] // 4, *row[1:]) for row in rows]
    Probe(f"add.u32 %r2, %gid, 100; sust.p.{geometry}.v2.b32.trap [%image, {operands(geometry, 'r')}], {{%r2, %gid}};", "u32").run(rows, image)
    contents("after stores", handle, 8)


for function, geometries in ((outside, ("1d", "3d", "a1d", "a2d")), (widths, SHAPES), (reductions, ("1d", "2d", "3d")), (formatted_store, ("1d", "2d", "3d"))):
    family(function, **{f"{function.__name__}_{geometry}": (geometry,) for geometry in geometries})


def converted_store(form, number, values):
    """sust.p converts four 32-bit values to the array's format."""
    probe = Probe("sust.p.1d.v4.b32.trap [%image, {%r4}], {%r5, %r6, %r7, %r8};", "u32")
    size = 2 * texel_size(form, 4)
    handle, back = do.cuArray3DCreate(P, Array3D(2, 0, 0, number or FORMATS[form][0], 4, SURFACE)), host(size)
    probe.run([(0, *values[:4]), (1, *values[4:])], surface(handle))
    do.cuMemcpyAtoH(back, handle, 0, size)
    see("texels", words(back, 8, {"f16": "H", "f32": "I"}.get(form, FORMATS[form][1])))


WHOLE, REAL = (0, 1, 127, 200, 300, 70000, -1, -200), (0.0, 1.0, 0.25, -0.75, 2.0, -3.0, 0.125, 1000.0)
family(
    converted_store,
    **{f"converted_to_{form}": (form, 0, REAL if form[0] == "f" else WHOLE) for form in FORMATS},
    converted_to_unorm8=("u8", 0xC2, REAL),
    converted_to_snorm16=("s16", 0xCB, REAL),
)


@scenario
def formatted_store_outside_and_short():
    for mode in ("clamp", "zero"):
        handle, image, _, _ = canvas("2d")
        Probe(f"sust.p.2d.b32.{mode} [%image, {{%r4, %r5}}], {{%r6}};", "u32").run([(-1, 0, 1), (3, 1, 2), (1, 2, 3)], image)
        contents(mode, handle)
    handle, image, _, _ = canvas("1d", "u16", 2)
    Probe("sust.p.1d.v4.b32.trap [%image, {%r4}], {%r5, %r6, %r7, %r8};", "u32").run([(1, 5, 6, 7, 8)], image)
    contents("more values than channels", handle)


@scenario
def reductions_of_64_bits():
    for op, kind in (("add", "u64"), ("min", "u64"), ("max", "s64")):
        handle, image, _, _ = canvas("2d", "u32", 2)
        Probe(f"mov.b64 %rd3, {{%r6, %r7}}; sured.b.{op}.2d.{kind}.trap [%image, {{%r4, %r5}}], %rd3;", "u32", version="8.1").run(
            [(8, 1, -1, 1), (8, 1, -1, 0x70000000), (0, 0, 5, -2)], image
        )
        contents(f"{op}.{kind}", handle, 8)


@scenario
def reductions_by_texel():
    for op in ("add", "min", "max"):
        handle, image, _, _ = canvas("2d")
        Probe(f"sured.p.{op}.2d.b32.trap [%image, {{%r4, %r5}}], %r6;", "u32").run([(1, 0, 5), (2, 1, -5)], image)
        contents(op, handle)


@scenario
def reductions_outside_and_contended():
    for mode in ("clamp", "zero"):
        handle, image, _, rows = canvas("2d")
        Probe(f"sured.b.add.2d.u32.{mode} [%image, {{%r4, %r5}}], 1;", "u32").run(rows + [(4, 1)] * 96, image)
        contents(mode, handle)


@scenario
def access_narrower_than_a_texel():
    handle, image, _, _ = canvas("2d", "u32", 2)
    suld("2d", "b8").show("bytes", [(1, 0), (14, 1)], image, 1)
    suld("2d", "b32").show("words", [(4, 0), (16, 1)], image, 1)
    sust("2d", "b16").run([(2, 0), (12, 1)], image)
    contents("after stores", handle, 8)


@scenario
def access_wider_than_a_texel():
    handle = array("u8", 1, 16, 2, flags=SURFACE)
    suld("2d", "b32").show("words", [(4, 0), (12, 1)], surface(handle), 1)
    sust("2d", "v2.b32").run([(8, 0), (0, 1)], surface(handle))
    contents("after stores", handle, 8)


@scenario
def cache_operators():
    handle, image, rows, _ = canvas("2d")
    for load, store in zip(("ca", "cg", "cs", "cv"), ("wb", "cg", "cs", "wt")):
        Probe(
            f"""suld.b.2d.{load}.b32.trap {{%r12}}, [%image, {{%r4, %r5}}]; add.u32 %r2, %r12, 1;
                  sust.b.2d.{store}.b32.trap [%image, {{%r4, %r5}}], {{%r2}};""",
            "u32",
        ).show(f"{load}, {store}", rows, image, 1)
    contents("after four increments", handle)


@scenario
def level_of_a_mipmap():
    handle = mipmap("f32", 1, 3, 4, 4, flags=SURFACE)
    levels = [do.cuMipmappedArrayGetLevel(P, handle, n) for n in range(3)]
    Probe("sust.b.2d.b32.trap [%image, {%r4, %r5}], {%r6};", "u32").run([(4, 1, 42.0)], surface(levels[1]))
    for index, level in enumerate(levels):
        contents(f"level {index}", level)
    tex("2d", op="tex.level", tail=", %f6").show("sampled", [(0.75, 0.75, 1.0)], texture(Resource(1, handle), flags=NORMALISED, max_level=2.0), 1)


@scenario
def layered_cubemap():
    handle, rows = array("u32", 1, 1, 1, 12, CUBEMAP | LAYERED | SURFACE), [(1, 0, 0), (6, 0, 0), (11, 0, 0)]
    suld("a2d").show("loads", rows, surface(handle), 1)
    sust("a2d").run(rows, surface(handle))
    contents("after stores", handle)


@scenario
def each_thread_has_its_own_object():
    handles = [array("u32", 1, 4, seed=seed, flags=SURFACE) for seed in range(3)]
    rows = [(4 * x, image & 0xFFFFFFFF, image >> 32) for x in (1, 2) for image in map(surface, handles)]
    Probe("mov.b64 %rd3, {%r5, %r6}; suld.b.1d.b32.trap {%r12}, [%rd3, {%r4}]; sust.b.1d.b32.trap [%rd3, {%r4}], {%gid};", "u32").show("loads", rows, 0, 1)
    for handle in handles:
        contents("after stores", handle)


def fault(make, *row):
    launch(make().function, dev(16), dev(pack("i", *row).ljust(32, b"\0")), canvas("2d")[1])
    rc.cuCtxSynchronize()


family(
    fault,
    store_outside_traps=(lambda: sust("2d"), 0, 2),
    reduction_outside_traps=(lambda: Probe("sured.b.add.2d.u32.trap [%image, {%r4, %r5}], 1;", "u32"), -4, 0),
)


@scenario
def size_of_every_geometry():
    probe = Probe("suq.width.b32 %r12, [%image]; suq.height.b32 %r13, [%image]; suq.depth.b32 %r14, [%image];", "u32")
    for geometry in SHAPES:
        probe.show(geometry, [0], canvas(geometry, "u16", 4)[1], int(geometry[-2]))
