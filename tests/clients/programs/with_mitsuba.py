"""Compares Mitsuba's `cuda_ad_rgb`, which traces with OptiX, with its `scalar_rgb`: with_mitsuba.py JOB FOLDER."""

import sys
from collections.abc import Callable
from pathlib import Path

import drjit as dr
import mitsuba as mi
import numpy as np

GPU, CPU = "cuda_ad_rgb", "scalar_rgb"
SIZE, SAMPLES = 48, 16
FOLDER = Path(sys.argv[2])


def cornell_box(size: int = SIZE) -> dict:
    scene = mi.cornell_box()
    scene["sensor"]["film"].update(width=size, height=size)
    return scene


def torus() -> str:
    around, along = np.meshgrid(*(np.linspace(0, 2 * np.pi, count, endpoint=False) for count in (12, 24)))
    points = np.stack([(1 + 0.4 * np.cos(around)) * np.cos(along), 0.4 * np.sin(around), (1 + 0.4 * np.cos(around)) * np.sin(along)], -1)
    index = np.arange(1, around.size + 1).reshape(around.shape)
    quads = np.stack([index, np.roll(index, -1, 1), np.roll(index, (-1, -1), (0, 1)), np.roll(index, -1, 0)], -1).reshape(-1, 4)
    lines = [f"v {x} {y} {z}" for x, y, z in points.reshape(-1, 3)] + [f"f {a} {b} {c}\nf {a} {c} {d}" for a, b, c, d in quads]
    (path := FOLDER / "torus.obj").write_text("\n".join(lines) + "\n")
    return str(path)


def strands(name: str, x: float, places: list[int], taper: float) -> str:
    """Coils behind each other, whose radius shrinks by `taper` over their length of more than 2."""
    turn = np.linspace(0, 1, 12)
    coils = [zip(x + 0.2 * np.cos(9 * turn + k), -1.1 + 1.5 * turn, 0.5 - 0.5 * k + 0.2 * np.sin(9 * turn + k), 0.07 - taper * turn) for k in places]
    (path := FOLDER / f"{name}.txt").write_text("\n\n".join("\n".join(" ".join(map(str, point)) for point in coil) for coil in coils) + "\n")
    return str(path)


def shapes() -> dict:
    """The Cornell box with other contents. Each shape has a colour of its own."""

    def painted(red: float, green: float, blue: float, **shape: object) -> dict:
        return {**shape, "paint": {"type": "diffuse", "reflectance": {"type": "rgb", "value": [red, green, blue]}}}

    place, scene = mi.ScalarTransform4f().translate, cornell_box()
    del scene["small-box"], scene["large-box"]
    scene["ring"] = painted(0.8, 0.6, 0.1, type="obj", filename=torus(), to_world=place([0, -0.65, 0.3]).rotate([1, 0, 0], 35).scale(0.3))
    scene["ball"] = {"type": "sphere", "center": [0, 0, -0.3], "radius": 0.3, "paint": {"type": "roughconductor", "alpha": 0.3}}
    scene["pipe"] = painted(0.6, 0.2, 0.7, type="cylinder", p0=[-0.3, -0.92, 0.85], p1=[0.3, -0.92, 0.8], radius=0.07)
    scene["plate"] = painted(0.9, 0.4, 0.1, type="disk", to_world=place([0, 0.5, -0.9]).scale(0.2))
    scene["wires"] = painted(0.1, 0.7, 0.7, type="linearcurve", filename=strands("wires", -0.68, [0, 1, 2], 0.03))
    scene["hairs"] = painted(0.8, 0.8, 0.8, type="bsplinecurve", filename=strands("hairs", 0.68, [0, 2], 0))
    scene["tapered"] = painted(0.5, 0.3, 0.1, type="bsplinecurve", filename=strands("tapered", 0.68, [1], 0.03))
    scene["toy"] = {
        "type": "shapegroup",
        "ring": painted(0.1, 0.2, 0.8, type="obj", filename=torus()),
        "ball": painted(0.8, 0.1, 0.4, type="sphere", radius=0.5),
    }
    for number, x in enumerate((-0.55, 0.55)):
        to_world = place([x, 0.6, 0.1]).rotate([1, 0, x], 70).scale(0.2 + 0.04 * number)
        scene[f"toy{number}"] = {"type": "instance", "group": {"type": "ref", "id": "toy"}, "to_world": to_world}
    return scene


def picture(variant: str, describe: Callable[[], dict], samples: int, seed: int = 0) -> np.ndarray:
    mi.set_variant(variant)
    return np.array(mi.render(mi.load_dict(describe()), spp=samples, seed=seed))


def renders_alike(describe: Callable[[], dict]) -> None:
    """The GPU's picture must be as near to a converged one as the CPU's are, in single pixels and in blocks of 8 by 8."""
    want, got = picture(CPU, describe, 64 * SAMPLES, 99), picture(GPU, describe, SAMPLES)
    others = [picture(CPU, describe, SAMPLES, seed) for seed in range(1, 9)]
    for name, image in {"GPU": got, "CPU": others[0]}.items():
        mi.util.write_bitmap(str(FOLDER / f"{describe.__name__}-{name}.png"), image, write_async=False)
    for block in (1, 8):

        def error(image: np.ndarray) -> float:
            blocks = [it.reshape(SIZE // block, block, -1, block, 3).mean((1, 3)) for it in (image, want)]
            return (np.abs(blocks[0] - blocks[1]) / (blocks[1] + 0.01)).mean()

        noise = [error(image) for image in others]
        print(f"blocks of {block}: the GPU's error is {error(got):.4f}, and the CPU's {min(noise):.4f} to {max(noise):.4f}")
        assert error(got) < np.mean(noise) + 4 * np.std(noise)
    print(f"the mean is {got.mean():.4f}, and the converged one {want.mean():.4f}")


def cornell() -> None:
    renders_alike(cornell_box)


def all_shapes() -> None:
    renders_alike(shapes)


def rays() -> None:
    count, random = 4096, np.random.default_rng(0)
    origins = random.uniform([-0.95, -0.95, 1], [0.95, 0.95, 1.5], (count, 3)).astype(np.float32)
    directions = random.uniform(-1, 1, (count, 3)) * [1.1, 1.1, 0.8] - origins
    directions = (directions / np.linalg.norm(directions, axis=1, keepdims=True)).astype(np.float32)
    mi.set_variant(CPU)
    scene = mi.load_dict(shapes(), optimize=False)
    hits = [scene.ray_intersect(mi.Ray3f(origin, direction)) for origin, direction in zip(origins, directions)]
    in_ball = [hit.instance is not None and not hit.shape.is_mesh() for hit in hits]
    want = np.array([[hit.t, hit.prim_index, *hit.n, *hit.uv] for hit in hits])
    names = np.array([(hit.instance or hit.shape).id() if hit.is_valid() else "nothing" for hit in hits])
    mi.set_variant(GPU)
    scene, ray = mi.load_dict(shapes(), optimize=False), mi.Ray3f(origins.T, directions.T)
    hit, is_blocked = scene.ray_intersect(ray), scene.ray_test(ray)
    fields = [hit.t, hit.prim_index, *hit.n, *hit.uv]
    dr.eval(fields, is_blocked)
    got, is_hit = np.array([np.array(field) for field in fields]).T, np.isfinite(want[:, 0])
    limits = np.tile([1e-4, 0, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3], (count, 1))
    limits[:, 0] *= np.where(is_hit, np.maximum(want[:, 0], 1), 1)
    # Embree, behind `scalar_rgb`, sweeps a disc along a cubic curve, and we a sphere. On a taper the normals then differ by its
    # slope times the radius over that of the bend. At a segment's very end they may differ by the slope, and the hit count
    # as the neighbour's. v, which runs through all 9 segments, still agrees.
    limits[names == "tapered", 2:5] += 0.03 / 2 * 0.07 / 0.2
    at_end = (names == "tapered") & np.isclose(want[:, 6], np.round(want[:, 6] * 9) / 9, rtol=0, atol=1e-3)
    limits[at_end, 1:5] += [1, *[0.03 / 2] * 3]
    # Two segments share the sphere at a joint, so either may be named, each with its own way around.
    at_joint = (names == "wires") & np.isclose(want[:, 6] * 33, np.round(want[:, 6] * 33), rtol=0, atol=1e-4)
    limits[np.ix_(at_joint, [1, 5])] = 1
    # For a sphere in an instance, Mitsuba's own `llvm_ad_rgb` has another v than its `scalar_rgb` too.
    limits[in_ball, 6] = 1
    agrees = np.isclose(got, want, rtol=0, atol=limits)
    agrees = np.where(is_hit, agrees.all(1), agrees[:, 0]) & (np.array(is_blocked) == is_hit)
    print(f"{agrees.sum()} of {count} rays agree, and the distances within {np.abs(got[is_hit, 0] - want[is_hit, 0]).max():.1e}")
    errors = np.abs(got[is_hit] - want[is_hit])[:, 2:5].max(1)
    is_tapered = names[is_hit] == "tapered"
    print(f"normals agree within {errors[~is_tapered].max():.1e}, and on the tapered spline within {errors[is_tapered].max():.1e}")
    assert {"ring", "ball", "pipe", "plate", "wires", "hairs", "tapered", "toy0", "toy1", "nothing"} <= set(names)
    assert agrees.all(), [(names[ray], got[ray], want[ray]) for ray in np.flatnonzero(~agrees)[:10]]


def inverse_rendering() -> None:
    """Finds the colour of a wall again."""
    target = picture(CPU, lambda: cornell_box(16), 1024)
    mi.set_variant(GPU)
    scene, key = mi.load_dict({**cornell_box(16), "integrator": {"type": "prb", "max_depth": 8}}), "red.reflectance.value"
    parameters = mi.traverse(scene)
    colour, optimizer = np.array(parameters[key]), mi.ad.Adam(lr=0.05)
    optimizer[key] = mi.Color3f(0.05, 0.3, 0.6)
    losses, distances = [], []
    for step in range(11):
        parameters.update(optimizer)
        # The lamp's edge is all noise.
        loss = dr.mean(dr.square(dr.minimum(mi.render(scene, parameters, spp=8, seed=step), 0.3) - np.minimum(target, 0.3)), axis=None)
        losses.append(float(np.array(loss)))
        distances.append(np.linalg.norm(np.array(optimizer[key]) - colour))
        dr.backward(loss)
        optimizer.step()
        optimizer[key] = dr.clip(optimizer[key], 0, 1)
    print(f"in ten steps the loss goes from {losses[0]:.2e} to {losses[-1]:.2e}, and the colour's error from {distances[0]:.2f} to {distances[-1]:.2f}")
    assert losses[-1] < losses[0] / 2 and distances[-1] < distances[0] / 2


def forced_optix() -> None:
    """Dr.Jit alone, with a loop and nested direct callables, against itself on CUDA."""
    from drjit.cuda.ad import Float, UInt32

    def compute() -> np.ndarray:
        index = dr.arange(UInt32, 1000)
        inner = [dr.sin, lambda x: x * 3]
        value = dr.switch(index % 3, [lambda x, i: x + 7, lambda x, i: x * x, lambda x, i: dr.switch(i % 2, inner, x)], Float(index), index)
        return dr.while_loop((index % 5, value), lambda left, _: left > 0, lambda left, x: (left - 1, x + 1))[1].numpy()

    want = compute()
    with dr.scoped_set_flag(dr.JitFlag.ForceOptiX), dr.scoped_set_flag(dr.JitFlag.KernelHistory):
        np.testing.assert_array_equal(compute(), want)
    assert any(kernel.get("uses_optix") for kernel in dr.kernel_history())


def cooperative_vectors() -> None:
    """A layer of a network and its weights' gradient against NumPy, at a width for each form of the intrinsics."""
    from drjit import nn
    from drjit.cuda.ad import Float16, TensorXf16

    random = np.random.default_rng(0)
    for width in 8, 40, 72:
        weights, inputs = (random.integers(-2, 3, shape).astype(np.float16) for shape in ((5, width), (width, 3)))
        matrix = nn.pack(TensorXf16(weights), layout="training")
        dr.enable_grad(matrix.buffer)
        outputs = list(dr.maximum(nn.matvec(matrix, nn.CoopVec(*map(Float16, inputs))), 0.5))
        np.testing.assert_array_equal([it.numpy() for it in outputs], np.maximum(weights @ inputs, 0.5))
        dr.backward(sum(outputs))
        np.testing.assert_array_equal(TensorXf16(nn.unpack(matrix.grad)).numpy(), (weights @ inputs > 0.5) @ inputs.T)


globals()[sys.argv[1]]()
print("right")
