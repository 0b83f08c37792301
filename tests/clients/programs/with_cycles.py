"""Renders a scene with Cycles on the GPU and on the CPU: with_cycles.py SCENE FOLDER [OPTIX|HIP]. Both take the same samples."""

import math
import sys
from pathlib import Path

import bpy
import numpy as np

SIZE, SAMPLES = 96, 8


def material(thing):
    """Its nodes, its links, and its shader."""
    thing.data.materials.append(it := bpy.data.materials.new(thing.name))
    return it.node_tree.nodes, it.node_tree.links, it.node_tree.nodes["Principled BSDF"]


def add(kind, location=(0, 0, 1), **options):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(location=location, **options)
    return bpy.context.object


def textures():
    nodes, links, shader = material(add("uv_sphere", (-0.7, 0, 1)))
    bpy.ops.object.shade_smooth()
    picture = nodes.new("ShaderNodeTexImage")
    picture.image = bpy.data.images.new("grid", 128, 128)
    picture.image.generated_type = "COLOR_GRID"
    links.new(picture.outputs["Color"], shader.inputs["Base Color"])
    nodes, links, shader = material(add("cube", (1.2, 0, 0.6), size=1.2))
    cells, noise, bump = (nodes.new(f"ShaderNode{kind}") for kind in ("TexVoronoi", "TexNoise", "Bump"))
    links.new(cells.outputs["Color"], shader.inputs["Base Color"])
    links.new(noise.outputs[0], bump.inputs["Height"])
    links.new(bump.outputs[0], shader.inputs["Normal"])


def subsurface():
    shader = material(add("monkey"))[2]
    for name, value in {"Subsurface Weight": 1, "Subsurface Scale": 0.4, "Base Color": (0.9, 0.5, 0.4, 1)}.items():
        shader.inputs[name].default_value = value


def volume():
    nodes, links, shader = material(add("cube", size=1.9))
    cloud, noise = nodes.new("ShaderNodeVolumePrincipled"), nodes.new("ShaderNodeTexNoise")
    cloud.inputs["Color"].default_value = (0.3, 0.6, 0.9, 1)
    nodes.remove(shader)
    links.new(noise.outputs[0], cloud.inputs["Density"])
    links.new(cloud.outputs[0], nodes["Material Output"].inputs["Volume"])
    add("ico_sphere", radius=0.4)


def hair():
    curves, random = bpy.data.hair_curves.new("hair"), np.random.default_rng(0)
    curves.add_curves([4] * 300)
    directions = random.normal(size=(300, 1, 3))
    along = np.linspace(0.3, 1.2, 4)[:, None]
    points = directions / np.linalg.norm(directions, axis=2, keepdims=True) * along + [0, 0, 1.3] - along**2 * [0, 0, 0.3]
    curves.attributes["position"].data.foreach_set("vector", points.ravel())
    curves.attributes.new("radius", "FLOAT", "POINT").data.foreach_set("value", [0.025] * 1200)
    bpy.context.collection.objects.link(thing := bpy.data.objects.new("hair", curves))
    nodes, links, _ = material(thing)
    links.new(nodes.new("ShaderNodeBsdfHairPrincipled").outputs[0], nodes["Material Output"].inputs["Surface"])


def motion_blur():
    thing = add("cube", size=1.2)
    material(thing)[2].inputs["Base Color"].default_value = (0.8, 0.1, 0.1, 1)
    for frame in (0, 2):
        thing.location.x, thing.rotation_euler.z = 1.5 * (frame - 1), frame / 2
        thing.keyframe_insert("location", frame=frame)
        thing.keyframe_insert("rotation_euler", frame=frame)
    bpy.context.scene.render.use_motion_blur = True
    bpy.context.scene.frame_set(1)


def thick_hair():
    hair()
    bpy.context.scene.cycles_curves.shape = "THICK"


def linear_hair():
    hair()
    bpy.context.scene.cycles_curves.shape = "THICK_LINEAR"


def instances():
    """Three monkeys that share a mesh, under tinted panes that share another. One monkey casts no shadow."""
    monkey, pane = add("monkey", (0, 0.3, 0.8)), add("plane", (0.2, -0.8, 2.2), size=1.5)
    material(monkey)[2].inputs["Base Color"].default_value = (0.8, 0.6, 0.3, 1)
    nodes, links, _ = material(pane)
    glass, checks = nodes.new("ShaderNodeBsdfTransparent"), nodes.new("ShaderNodeTexChecker")
    checks.inputs["Color1"].default_value, checks.inputs["Color2"].default_value = (0.95, 0.25, 0.2, 1), (0.3, 0.6, 0.95, 1)
    checks.inputs["Scale"].default_value = 2
    links.new(nodes.new("ShaderNodeTexCoord").outputs["UV"], checks.inputs["Vector"])
    links.new(checks.outputs["Color"], glass.inputs["Color"])
    links.new(glass.outputs[0], nodes["Material Output"].inputs["Surface"])
    for original, location, scale, turn in (
        (pane, (1, -1.4, 2.6), 0.8, 0.5),
        (pane, (-0.4, -1.7, 1.1), 0.9, -0.3),
        (monkey, (-1.5, -0.4, 0.5), 0.55, 0.7),
        (monkey, (1.5, -0.3, 0.5), 0.55, -0.7),
    ):
        bpy.context.collection.objects.link(copy := original.copy())
        copy.location, copy.scale, copy.rotation_euler.z = location, (scale,) * 3, turn
    copy.visible_shadow = False


def deformation():
    """The vertices move, and the object does not."""
    thing = add("cube", size=1.2)
    material(thing)[2].inputs["Base Color"].default_value = (0.1, 0.5, 0.1, 1)
    thing.shape_key_add()
    key = thing.shape_key_add()
    for point in key.data:
        point.co.x += 5 * point.co.z
    for frame in (0, 2):
        key.value = frame / 2
        key.keyframe_insert("value", frame=frame)
    bpy.context.scene.render.use_motion_blur = True
    bpy.context.scene.frame_set(1)


def occlusion():
    """On OptiX this node is a direct callable that traces."""
    nodes, links, shader = material(add("monkey"))
    links.new(nodes.new("ShaderNodeAmbientOcclusion").outputs["Color"], shader.inputs["Base Color"])


def still_life():
    """What most pictures have: principled materials, image and procedural textures, several lights, shadows and bounces."""
    textures()
    for kind, location, settings in (
        ("monkey", (0.3, -1.4, 0.5), {"Base Color": (0.9, 0.6, 0.2, 1), "Metallic": 1, "Roughness": 0.3}),
        ("torus", (-2.1, -1, 0.15), {"Base Color": (0.7, 0.05, 0.05, 1), "Coat Weight": 1}),
        ("ico_sphere", (1.7, -1.5, 0.5), {"Transmission Weight": 1, "Roughness": 0.1}),
        ("cylinder", (2.2, 1.2, 0.5), {"Base Color": (0.1, 0.2, 0.6, 1), "Sheen Weight": 0.7, "Roughness": 0.9}),
    ):
        shader = material(thing := add(kind, location))[2]
        thing.scale = (0.5,) * 3
        bpy.ops.object.shade_smooth()
        for name, value in settings.items():
            shader.inputs[name].default_value = value
    nodes, links, shader = material(add("plane", (0, 2.5, 3), size=12, rotation=(math.pi / 2, 0, 0)))
    picture = nodes.new("ShaderNodeTexImage")
    picture.image = bpy.data.images["grid"]
    links.new(picture.outputs["Color"], shader.inputs["Base Color"])
    for kind, location, energy in (("POINT", (-3, -2, 2.5), 150), ("SPOT", (2, 0, 4), 300), ("SUN", (0, 0, 9), 0.5)):
        bpy.ops.object.light_add(type=kind, location=location)
        bpy.context.object.data.energy = energy


def stage(back_end="CUDA"):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    add("plane", (0, 0, 0), size=20)
    bpy.ops.object.light_add(type="AREA", location=(2, -2, 5), radius=2)
    bpy.context.object.data.energy = 700
    bpy.ops.object.camera_add(location=(0, -6, 3), rotation=(math.radians(71), 0, 0))
    scene.camera, scene.world = bpy.context.object, bpy.data.worlds.new("sky")
    scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", SIZE, SIZE
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = SAMPLES, False, False
    preferences = bpy.context.preferences.addons["cycles"].preferences
    preferences.compute_device_type = back_end
    for device in preferences.get_devices_for_type(back_end):
        device.use = device.type == back_end
    assert preferences.has_active_device()


def render(device, path):
    scene = bpy.context.scene
    scene.cycles.device = device
    bpy.ops.render.render()
    for scene.render.image_settings.file_format, suffix in (("PNG", ".png"), ("OPEN_EXR", ".exr")):
        bpy.data.images["Render Result"].save_render(str(path.with_suffix(suffix)))
    return np.array(bpy.data.images.load(str(path.with_suffix(".exr"))).pixels).reshape(SIZE, SIZE, 4)[..., :3]


name, folder = sys.argv[1:3]
stage(*sys.argv[3:])
empty = render("CPU", Path(folder, "empty"))
globals()[name]()
got, want = (render(device, Path(folder, f"{name}-{device}")) for device in ("GPU", "CPU"))
got.astype(np.float32).tofile(Path(folder, f"{name}-GPU.floats"))
# A path that rounds otherwise may go elsewhere, so a few pixels differ by their noise. The subject changes far more.
difference, subject = (np.abs(it - want).mean() for it in (got, empty))
alike = np.isclose(got, want, rtol=1e-2, atol=1e-3).all(2).mean()
print(f"{name}: the mean difference is {difference:.1e}, against {subject:.1e} without the subject; {alike:.1%} of the pixels agree within 1%")
assert difference < subject / 20 and abs(got.mean() / want.mean() - 1) < 0.005
print("right")
