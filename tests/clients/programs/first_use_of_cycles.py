"""Renders Blender's default scene, as small as it goes, on the CUDA device. Nearly all of a first run is the wait for kernels."""

import sys
from pathlib import Path

import bpy
import numpy as np

scene, preferences = bpy.context.scene, bpy.context.preferences.addons["cycles"].preferences
scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", 32, 32
scene.cycles.samples, scene.cycles.use_denoising = 4, False
scene.render.image_settings.file_format = "OPEN_EXR"
preferences.compute_device_type = "CUDA"
for device in preferences.get_devices_for_type("CUDA"):
    device.use = device.type == "CUDA"
assert preferences.has_active_device()


def render(device):
    scene.cycles.device, scene.render.filepath = device, str(Path(sys.argv[1], f"{device}.exr"))
    bpy.ops.render.render(write_still=True)
    return np.array(bpy.data.images.load(scene.render.filepath).pixels)


got, want = render("GPU"), render("CPU")
assert np.abs(got - want).mean() < 1e-3 * want.mean()
print("right")
