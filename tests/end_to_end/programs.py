"""Whole programs: every generation of the CUDA runtime, the demo, the statistics and the cache."""

import json
import os
import struct
import zlib
from pathlib import Path

from kit.cases import case, equal
from kit.programs import LIBCUDA, TESTS, ZLUDA, build, nvcc, run

from .fixtures import EXPECTED, FLAGS


def nvcc12(*arguments):
    return build(os.environ["CUDA12_HOME"] + "/bin/nvcc", "-std=c++17", "-allow-unsupported-compiler", *arguments)


@case(each={"11.8": ("CUDART_11", nvcc12), "12.9": ("CUDART_12", nvcc12), "13.5": ("CUDART_13", nvcc)})
def vector_add_with_shared_cudart(folder, runtime):
    library = Path(os.environ[runtime[0]])
    program = build("c++", runtime[1]("-c", *FLAGS), str(library), f"-Wl,-rpath,{library.parent}")
    assert str(library) in run("ldd", program).stdout
    equal(run(ZLUDA, "run", "--", program).stdout, EXPECTED)


@case
def vector_add_with_static_cudart_12(folder):
    equal(run(ZLUDA, "run", "--", nvcc12("-cudart=static", *FLAGS)).stdout, EXPECTED)


@case
def the_search_path_alone_is_enough(folder):
    equal(run(nvcc(*FLAGS), env={"LD_LIBRARY_PATH": LIBCUDA.parent}).stdout, EXPECTED)


@case
def the_demo_draws_its_scene(folder):
    width, height = 96, 54
    run(ZLUDA, "run", "--", nvcc("-O2", "-arch=sm_80", TESTS.parent / "docs/examples/raytrace.cu"), folder / "scene.png", width, height)
    png = (folder / "scene.png").read_bytes()
    (size,) = struct.unpack_from(">I", png, 33)
    rows = zlib.decompress(png[41 : 41 + size])
    sky, red_sphere, green_sphere = (rows[y * (3 * width + 1) + 1 + 3 * x :][:3] for x, y in [(5, 0), (22, 27), (72, 27)])
    equal([max(range(3), key=pixel.__getitem__) for pixel in (sky, red_sphere, green_sphere)], [2, 0, 1])


@case
def statistics_count_each_kernels_instructions(folder):
    stats = folder / "stats.jsonl"
    run("python3", TESTS / "kernels/run.py", "--lib", LIBCUDA, "--repeat", 1, env={"ZLUDA_SIM_STATS": stats})
    rows = [json.loads(line) for line in stats.read_text().splitlines()]
    for kernel in json.loads((TESTS / "kernels/manifest.json").read_text())["kernels"]:
        counts = [row["wave_instructions"] for row in rows if row["kernel"] == kernel["entry"]]
        (gx, gy, gz), (bx, by, bz) = kernel["small"]["grid"], kernel["small"]["block"]
        # Every wave runs more than five instructions, and the kernels take at most 3.1 million for threads.
        assert len(counts) == 2 and 5 * gx * gy * gz * bx * by * bz // 32 < counts[0] < 3_100_000, (kernel["name"], counts)


def compiles(folder):
    done = run(ZLUDA, "run", "--", nvcc(*FLAGS), env={"ZLUDA_CACHE_DIR": folder, "ZLUDA_LOG": "debug"})
    equal(done.stdout, EXPECTED)
    return done.stderr.count("debug: compiling ")


@case
def a_kernel_is_compiled_once_and_again_if_its_entry_is_damaged(folder):
    equal([compiles(folder / "cache"), compiles(folder / "cache")], [1, 0])
    equal((folder / "cache").stat().st_mode & 0o77, 0)
    for entry in folder.glob("cache/*/*"):
        entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    equal([compiles(folder / "cache"), compiles(folder / "cache")], [1, 0])
    assert " 0 entries" in run(ZLUDA, "cache", "clear", env={"ZLUDA_CACHE_DIR": folder / "cache"}).stdout
    equal(compiles(folder / "cache"), 1)


@case
def an_unusable_cache_costs_only_time(folder):
    (folder / "file").write_text("")
    equal(compiles(folder / "file/cache"), 1)
