"""Every form of tex, tld4 and txq in every geometry. Results are listed row by row, channel by channel."""

from kit.cuda import P
from kit.images import (
    AS_INTEGER,
    BORDER,
    CLAMP,
    CUBEMAP,
    FILTERED,
    FILTERED_UNIT,
    FORMATS,
    GATHER,
    LAYERED,
    LINEAR,
    MIRROR,
    NORMALISED,
    POINT,
    SRGB,
    WRAP,
    Probe,
    array,
    array_copy,
    linear,
    mipmap,
    operands,
    pitched,
    tex,
    texels,
    texture,
)
from kit.memory import pack
from kit.scenario import do, family, scenario
from kit.structures import Array3D, Resource, View

SEAMLESS = 0x40
MODES = {"wrap": WRAP, "clamp": CLAMP, "mirror": MIRROR, "border": BORDER}
# Normalised coordinates. In an image 8 wide or smaller, none is near the edge of a texel, and filter weights are exact.
POINTS = [(0.28125, 0.59375, 0.40625), (0.96875, 0.03125, 0.78125), (-0.21875, 0.34375, 1.15625), (1.40625, -0.65625, -0.09375), (0.53125, 2.28125, 0.65625)]
DIRECTIONS = [(1.0, 0.3125, -0.4375), (-1.0, 0.1875, 0.5625), (0.3125, 1.0, 0.4375), (-0.625, -2.0, 0.375), (0.4375, -0.1875, 1.0), (0.5625, 0.3125, -1.0)]
# Geometry -> the array's size and flags, and rows of coordinates.
SHAPES = {
    "1d": ((8, 0, 0), 0, [row[:1] for row in POINTS]),
    "2d": ((8, 8, 0), 0, [row[:2] for row in POINTS]),
    "3d": ((8, 8, 8), 0, POINTS),
    "a1d": ((8, 0, 3), LAYERED, [(n % 3, row[0]) for n, row in enumerate(POINTS)]),
    "a2d": ((8, 8, 3), LAYERED, [(n % 3, *row[:2]) for n, row in enumerate(POINTS)]),
    "cube": ((8, 8, 6), CUBEMAP, DIRECTIONS),
    "acube": ((8, 8, 12), CUBEMAP | LAYERED, [(n % 2, *row) for n, row in enumerate(DIRECTIONS)]),
}
FLAT = ("1d", "2d", "3d", "a1d", "a2d")
OFFSETS = {"1d": "{-3}", "2d": "{7, -8}", "3d": "{1, -2, 3, 0}", "a1d": "{2}", "a2d": "{-1, 2}"}


def each(function, names):
    family(function, **{f"{function.__name__}_{name}": (name,) for name in names})


def plain(geometry, form="f32", channels=1, flags=0):
    size, kind, rows = SHAPES[geometry]
    return array(form, channels, *size, kind | flags), rows


def levels(geometry, **sampler):
    size, kind, rows = SHAPES[geometry]
    return texture(Resource(1, mipmap("f32", 1, 3, *size, kind)), **{"flags": NORMALISED, "max_level": 2.0, **sampler}), rows


def with_fifth(rows, values):
    """Each row once for each value, which goes in %f8 or %r8."""
    return [row + (0.0,) * (4 - len(row)) + (value,) for value in values for row in rows]


def modes(geometry):
    (handle, rows), probe = plain(geometry), tex(geometry)
    for name, mode in MODES.items():
        # The axes that the image lacks are clamped: a border there would dim the result.
        address = [mode if axis < int(geometry[-2]) else CLAMP for axis in range(3)]
        probe.show(f"{name}, point", rows, texture(handle, tuple(address), POINT, NORMALISED), 1)
        probe.show(f"{name}, linear", rows, texture(handle, tuple(address), LINEAR, NORMALISED), 1, FILTERED)


def offset(geometry):
    (handle, rows), probe = plain(geometry), tex(geometry, tail=", " + OFFSETS[geometry])
    for name, mode in (("wrap", WRAP), ("clamp", CLAMP)):
        probe.show(f"{name}, point", rows, texture(handle, mode, POINT, NORMALISED), 1)
        probe.show(f"{name}, linear", rows, texture(handle, mode, LINEAR, NORMALISED), 1, FILTERED)
    image, rows = levels(geometry, address=WRAP)
    tex(geometry, op="tex.level", tail=", %f8, " + OFFSETS[geometry]).show("counts texels of the level", with_fifth(rows, [1.0]), image, 1)


def integer_coordinates(geometry):
    handle, rows = plain(geometry)
    rows = [tuple(v if isinstance(v, int) else int(8 * v) for v in row) for row in rows]
    probe = tex(geometry, coords="s32")
    probe.show("clamp", rows, texture(handle), 1)
    probe.show("border", rows, texture(handle, BORDER), 1)


def level(geometry):
    probe = tex(geometry, op="tex.level", tail=", %f8")
    image, rows = levels(geometry)
    probe.show("nearest", with_fifth(rows, [0.0, 1.25, 2.0]), image, 1)
    tex(geometry, op="tex.base").show("base", rows, image, 1)
    image, rows = levels(geometry, mip_filter=LINEAR)
    probe.show("between levels", with_fifth(rows, [0.5, 1.25]), image, 1, FILTERED)


def gradient(geometry):
    """Each gradient lies along an axis and is a power of two, so no hardware has to approximate its length."""
    if "cube" in geometry:
        image, rows = levels(geometry)[0], [(1, 0.0625, -0.0625, 1.0) if geometry == "acube" else (0.0625, -0.0625, 1.0)]
        steps = [0.25, 0.5, 1.0]
    else:
        (image, rows), steps = levels(geometry), [0.0625, 0.25, 0.5, 4.0]
    count = {"1d": 1, "a1d": 1, "2d": 2, "a2d": 2}.get(geometry, 4)
    along, none = ("{" + ", ".join([first] + ["%f9"] * (count - 1)) + "}" for first in ("%f8", "%f9"))
    tex(geometry, op="tex.grad", tail=f", {along}, {none}").show("in x", with_fifth(rows[:2], steps), image, 1)
    tex(geometry, op="tex.grad", tail=f", {none}, {along}").show("in y, negative", with_fifth(rows[:2], [-step for step in steps]), image, 1)
    if geometry in OFFSETS:
        tex(geometry, op="tex.grad", tail=f", {along}, {none}, {OFFSETS[geometry]}").show("with an offset", with_fifth(rows[:2], steps), image, 1)


def gather(geometry):
    flags = GATHER if geometry == "2d" else 0
    handle, rows = plain(geometry, "f32", 4, flags)
    for component in "ra":
        tex(geometry, op=f"tld4.{component}").show(component, rows, texture(handle, flags=NORMALISED))
    tex(geometry, "s32", op="tld4.g").show("signed integers", rows, texture(plain(geometry, "s16", 2, flags)[0], flags=NORMALISED | AS_INTEGER))
    tex(geometry, op="tld4.b").show("fractions", rows, texture(plain(geometry, "u8", 4, flags)[0], flags=NORMALISED), tolerance=1e-4)
    if geometry in OFFSETS:
        tex(geometry, op="tld4.r", tail=", " + OFFSETS[geometry]).show("with an offset", rows, texture(handle, WRAP, flags=NORMALISED))
        for name, mode in MODES.items():
            tex(geometry, op="tld4.g").show(name, rows[1:4], texture(handle, mode, flags=NORMALISED))


def result_types(geometry):
    handle, rows = plain(geometry, "s16", 4)
    tex(geometry, "s32").show("signed", rows[:2], texture(handle, flags=NORMALISED | AS_INTEGER))
    tex(geometry, "u32").show("unsigned", rows[:2], texture(plain(geometry, "u32", 2)[0], flags=NORMALISED | AS_INTEGER), 2)
    where, image = f"[%image, {operands(geometry, 'f')}]", texture(plain(geometry, "f16", 4)[0], flags=NORMALISED)
    widen = "".join(f"cvt.f32.f16 %f{12 + n}, %h{n}; " for n in range(4))
    Probe(f"tex.{geometry}.v4.f16.f32 {{%h0, %h1, %h2, %h3}}, {where}; {widen}").show("halves", rows[:2], image)
    Probe(f"tex.{geometry}.v2.f16x2.f32 {{%r2, %r3}}, {where}; mov.b32 {{%h0, %h1}}, %r2; mov.b32 {{%h2, %h3}}, %r3; {widen}").show(
        "pairs of halves", rows[:2], image
    )


each(modes, FLAT[1:])
each(offset, FLAT)
each(integer_coordinates, FLAT[1:])
each(level, SHAPES)
each(gradient, SHAPES)
each(gather, ("2d", "a2d", "cube", "acube"))
each(result_types, SHAPES)


@scenario
def halves_from_other_formats():
    probe = Probe("tex.2d.v4.f16.f32 {%h0, %h1, %h2, %h3}, [%image, {%f4, %f5}]; " + "".join(f"cvt.f32.f16 %f{12 + n}, %h{n}; " for n in range(4)))
    for form in ("f32", "u8", "s16"):
        handle, rows = plain("2d", form, 4)
        probe.show(form, rows[:2], texture(handle, flags=NORMALISED), tolerance=0.001)


@scenario
def offset_in_registers():
    rows = [(3.5, 4.5, x, y) for x, y in ((0, 0), (1, -1), (-3, 2), (7, -8))]
    image = texture(plain("2d", flags=GATHER)[0])
    tex("2d", tail=", {%r6, %r7}").show("tex", rows, image, 1)
    tex("2d", op="tld4.r", tail=", {%r6, %r7}").show("tld4", [(3.75, 4.75, *row[2:]) for row in rows], image)
    tex("2d", coords="s32", tail=", {%r6, %r7}").show("integer coordinates", [(3, 4, *row[2:]) for row in rows], image, 1)


@scenario
def residency_predicate():
    handle, rows = plain("2d", flags=GATHER)
    for op in ("tex", "tld4.r"):
        Probe(f"{op}.2d.v4.f32.f32 OUT|%p0, [%image, {{%f4, %f5}}]; selp.f32 %f13, 1.0, 0.0, %p0;", version="7.1").show(
            op, rows[:3], texture(handle, flags=NORMALISED), 2
        )


@scenario
def level_bias_and_clamps():
    rows = with_fifth(SHAPES["2d"][2][:1], [0.0, 1.0, 2.0])
    by_level, by_gradient = tex("2d", op="tex.level", tail=", %f8"), tex("2d", op="tex.grad", tail=", {%f8, %f9}, {%f9, %f8}")
    for label, sampler in (("bias 1", dict(bias=1.0)), ("bias -1", dict(bias=-1.0)), ("at least 1", dict(min_level=1.0)), ("at most 1", dict(max_level=1.0))):
        image = levels("2d", **sampler)[0]
        by_level.show(f"{label}: level", rows, image, 1)
        by_gradient.show(f"{label}: gradient", with_fifth(SHAPES["2d"][2][:1], [0.125, 0.25, 0.5]), image, 1)
        tex("2d").show(f"{label}: plain", rows[:1], image, 1)


@scenario
def view_of_some_levels():
    image = texture(Resource(1, mipmap("f32", 1, 3, 8, 8)), flags=NORMALISED, max_level=2.0, view=View(0x16, 8, 8, 0, 1, 2))
    tex("2d", op="tex.level", tail=", %f8").show("levels 1 and 2", with_fifth(SHAPES["2d"][2][:2], [0.0, 1.0, 2.0]), image, 1)


@scenario
def cubemap_orientation():
    corners = [(a, b) for a in (-0.5, 0.5) for b in (-0.5, 0.5)]
    rows = [(*corner[:axis], sign, *corner[axis:]) for axis in range(3) for sign in (1.0, -1.0) for corner in corners]
    tex("cube").show("every texel", rows, texture(array("f32", 1, 2, 2, 6, CUBEMAP), flags=NORMALISED), 1)


@scenario
def cubemap_seams():
    """Points a quarter of a texel from each edge of each face, away from the corners."""
    edges = [(0.9375, 0.375), (-0.9375, 0.375), (-0.375, 0.9375), (-0.375, -0.9375)]
    rows = [(*edge[:axis], sign, *edge[axis:]) for axis in range(3) for sign in (1.0, -1.0) for edge in edges]
    handle, probe = plain("cube")[0], tex("cube")
    probe.show("clamped at the edge", rows, texture(handle, CLAMP, LINEAR, NORMALISED), 1, FILTERED)
    probe.show("asked to wrap", rows, texture(handle, WRAP, LINEAR, NORMALISED), 1, FILTERED)
    probe.show("seamless", rows, texture(handle, CLAMP, LINEAR, NORMALISED | SEAMLESS), 1, FILTERED)


@scenario
def cubemap_ties_and_layers():
    rows = [(1.0, 1.0, 0.3125), (1.0, 0.3125, -1.0), (0.3125, -1.0, 1.0), (-1.0, -1.0, -1.0)]
    tex("cube").show("equal major axes", rows, texture(plain("cube")[0], flags=NORMALISED), 1)
    tex("cube").show("coordinates not marked as normalised", DIRECTIONS, texture(plain("cube")[0]), 1)
    tex("acube").show("layer beyond the last", [(5, *row) for row in DIRECTIONS], texture(plain("acube")[0], flags=NORMALISED), 1)


def memory_format(form):
    kind, rows = "f32" if form[0] == "f" else form[0] + "32", [(0.5, 0.5), (2.5, 1.5), (7.0, -1.0)]
    line, plane, fractions = tex("1d", kind, "s32"), tex("2d", kind), tex("2d")
    flags = 0 if kind == "f32" else AS_INTEGER
    for channels in (1, 2, 4):
        line.show(f"linear x {channels}", [0, 4, 5], texture(linear(form, channels, 5), flags=flags), channels)
        plane.show(f"pitched x {channels}", rows, texture(pitched(form, channels, 3, 2), flags=flags), channels)
    if form not in ("u32", "s32"):
        fractions.show(
            "pitched, filtered", [(1.25, 0.75)], texture(pitched(form, 4, 3, 2), filter=LINEAR), tolerance=FILTERED if kind == "f32" else FILTERED_UNIT
        )


each(memory_format, FORMATS)


@scenario
def normalised_array_formats():
    probe = tex("1d")
    for first, form in ((0xC0, "u8"), (0xC3, "u16"), (0xC6, "s8"), (0xC9, "s16")):
        for index, channels in enumerate((1, 2, 4)):
            handle, data = do.cuArray3DCreate(P, Array3D(4, 0, 0, first + index, channels, 0)), texels(form, 4 * channels)
            do.cuMemcpyHtoA(handle, 0, data, len(data))
            probe.show(f"{form} x {channels}", [0.5, 3.5], texture(handle), channels, 1e-4)


@scenario
def extreme_texels():
    probe, rows = Probe("tex.1d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%image, {%f4}]; mov.b32 %r12, %f0;", "u32"), [0.5, 1.5, 2.5, 3.5]
    for form, data in (
        ("s8", pack("b", -128, -127, 0, 127)),
        ("s16", pack("h", -32768, -32767, 0, 32767)),
        ("u16", pack("H", 0, 65535, 0, 65535)),
        ("f16", pack("H", 0x0001, 0x8000, 0x7BFF, 0xFC00)),
        ("f32", pack("I", 0x00000001, 0x80000000, 0x7F7FFFFF, 0xFF800000)),
    ):
        handle = array(form, 1, 4)
        array_copy(handle, data)
        probe.show(f"{form}: bits of the float", rows, texture(handle), 1)


@scenario
def srgb():
    probe, rows = tex("2d"), SHAPES["2d"][2][:3]
    for channels in (1, 2):
        probe.show(f"{channels} channels", rows, texture(plain("2d", "u8", channels)[0], flags=NORMALISED | SRGB), channels, FILTERED_UNIT)
    handle = plain("2d", "u8", 4, GATHER)[0]
    probe.show("decoded before filtering", rows, texture(handle, filter=LINEAR, flags=NORMALISED | SRGB), tolerance=FILTERED_UNIT)
    tex("2d", op="tld4.g").show("gathered", rows, texture(handle, flags=NORMALISED | SRGB), tolerance=FILTERED_UNIT)
    probe.show("pitched", rows, texture(pitched("u8", 4, 8, 8), flags=NORMALISED | SRGB), tolerance=FILTERED_UNIT)


@scenario
def border_colour_of_other_formats():
    colour, outside = (0.25, 0.5, 2.0, -1.0), [(-2.0, 0.5)]
    for form, channels in (("u8", 4), ("s16", 4), ("f16", 4), ("f32", 1)):
        tex("2d").show(f"{form} x {channels}", outside, texture(plain("2d", form, channels)[0], BORDER, border=colour), tolerance=FILTERED_UNIT)
    tex("2d", "u32").show("integers, colour left at 0", outside, texture(plain("2d", "u16", 4)[0], BORDER, flags=AS_INTEGER))
    tex("2d").show("pitched", outside, texture(pitched("f32", 4, 4, 4), BORDER, border=colour))


@scenario
def each_thread_has_its_own_object():
    images = [texture(array("f32", 1, 4, 4, seed=1)), texture(array("u8", 1, 8, 2), filter=LINEAR), texture(pitched("f16", 1, 4, 4), WRAP, flags=NORMALISED)]
    rows = [(1.375, 0.625, images[n % 3] & 0xFFFFFFFF, images[n % 3] >> 32) for n in range(40)]
    Probe("mov.b64 %rd3, {%r6, %r7}; tex.2d.v4.f32.f32 OUT, [%rd3, {%f4, %f5}];").show("three objects", rows, 0, 1, FILTERED_UNIT)


@scenario
def in_a_function_and_under_a_guard():
    fetch = """.func (.reg .f32 texel) fetch(.reg .u64 image, .reg .f32 x)
        { .reg .f32 %unused<3>; tex.1d.v4.f32.f32 {texel, %unused0, %unused1, %unused2}, [image, {x}]; ret; }"""
    Probe("setp.ne.u32 %p0, %r5, 0; @%p0 tex.1d.v4.f32.f32 OUT, [%image, {%f4}]; @!%p0 call (%f13), fetch, (%image, %f4);", declare=fetch).show(
        "direct, called", [(n + 0.5, n % 2) for n in range(4)], texture(plain("1d")[0]), 2
    )


@scenario
def reference_as_a_handle():
    probe = Probe("mov.u64 %rd3, picture; tex.1d.v4.f32.f32 OUT, [%rd3, {%f4}];", declare=".global .texref picture;")
    do.cuTexRefSetArray(do.cuModuleGetTexRef(P, probe.module, "picture"), plain("1d")[0], 1)
    probe.show("fetches", [0.5, 6.5], channels=1)


@scenario
def size_of_every_geometry():
    probe = Probe("txq.width.b32 %r12, [%image]; txq.height.b32 %r13, [%image]; txq.depth.b32 %r14, [%image];", "u32")
    for geometry in SHAPES:
        probe.show(geometry, [0], texture(plain(geometry)[0], flags=NORMALISED), 2 if "cube" in geometry else int(geometry[-2]))
    probe.show("linear memory", [0], texture(linear("u16", 2, 12)), 1)
    Probe("".join(f"txq.level.{size}.b32 %r{12 + n}, [%image], %r4; " for n, size in enumerate(("width", "height", "depth"))), "u32").show(
        "levels of a volume", [0, 1, 2], texture(Resource(1, mipmap("f32", 1, 3, 8, 2, 4)), flags=NORMALISED, max_level=2.0), 3
    )
