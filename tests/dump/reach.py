"""Launches that the layer cannot see by forwarding calls: those within graphs that only the driver can run, and those of
modules that CUDA 11's runtime loads."""

import os
import struct
from pathlib import Path

from kit.cases import case, equal
from kit.programs import ZLUDA, build, nvcc, run

from .dumps import HERE, description, launches, only_dump, verdict

APPS = HERE.parent / "apps"
# What each prints, and its launches.
GRAPHS = {"allocating": ("440\n", ["fill", "add"] * 4), "looping": ("384\n", ["fill"] + ["twice", "again"] * 6)}


def record_graph(folder, kind, *options):
    done = run(ZLUDA, "run", "--dump", folder, *options, "--", nvcc("-arch=sm_80", HERE / "graphs.cu"), kind)
    equal((done.stdout, done.stderr), (GRAPHS[kind][0], ""))
    return only_dump(folder)


@case(each={kind: kind for kind in GRAPHS})
def a_graph_that_only_the_driver_can_run(folder, kind):
    dump, names = record_graph(folder, kind), GRAPHS[kind][1]
    assert all(name in launch["folder"] for name, launch in zip(names, launches(dump), strict=True)), launches(dump)
    equal(verdict("replay", dump), f"{len(names)} equal, 0 not compared, 0 different")


@case
def what_a_graph_allocates_is_recorded(folder):
    dump = record_graph(folder, "allocating")
    launch = dump / launches(dump)[3]["folder"]
    temporary = description(launch)["arguments"][1]["pointers"][0]["allocation"]
    contents = (launch / f"pre/{temporary}").read_bytes()
    equal((len(contents), contents[:128]), (200 * 128, struct.pack("32i", *range(200, 232))))


@case(each={"allocating": ("allocating", "2"), "looping": ("looping", "7")})
def a_graph_has_its_kernels_back_after_a_recorded_launch(folder, choice):
    dump = record_graph(folder, choice[0], "--launches", choice[1])
    equal([launch["number"] for launch in launches(dump) if launch.get("folder")], [int(choice[1])])


@case
def modules_of_cuda_11s_runtime(folder):
    library = Path(os.environ["CUDART_11"])
    unit = build(
        os.environ["CUDA12_HOME"] + "/bin/nvcc", "-std=c++17", "-allow-unsupported-compiler", "-arch=sm_80", f"-I{APPS}", "-c", APPS / "basic/vector_add.cu"
    )
    run(ZLUDA, "run", "--dump", folder, "--", build("c++", unit, str(library), f"-Wl,-rpath,{library.parent}"))
    count = len(launches(only_dump(folder)))
    equal(verdict("replay", folder), f"{max(count, 1)} equal, 0 not compared, 0 different")
