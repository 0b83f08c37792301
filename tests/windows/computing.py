"""Windows programs compute through our DLLs, on the software GPU behind `bridge.py`."""

import os
import shutil
from pathlib import Path

from kit import programs
from kit.cases import case, equal, one_line
from kit.programs import ZLUDA

from . import bridge
from .wine import DIST, HERE, PREFIX, SYSTEM32, import_library, launch, mingw, place, probe, run, windows_path

PTX = HERE / "kernels.ptx"
SQUARES = f"{sum(number * number for number in range(100))}\n"
PRINTED = f"-5 {1 << 40} 3\n"


def install_hip(dir, hip="amdhip64_6.dll", comgr="amd_comgr_2.dll"):
    return [place(bridge.hip(), dir / hip), place(bridge.comgr(), dir / comgr)]


def settings(folder):
    install_hip(folder / "hip")
    return {"ZLUDA_HIP_DIR": windows_path(folder / "hip"), "ZLUDA_CACHE_DIR": windows_path(folder / "cache")}


def client(folder):
    return place(mingw("driver_client.c", "-I" + os.environ["CUDA_HOME"] + "/include"), folder / "client.exe")


@case
def a_kernel_is_compiled_once(folder):
    env = {**settings(folder), "ZLUDA_LOG": "debug"}
    for compiles in [2, 0]:
        done = launch(client(folder), PTX, env=env)
        equal((done.stdout, done.stderr.count("compiling")), (SQUARES + PRINTED, compiles))
    one_line(run(DIST / "zluda.exe", "cache", env=env).stdout, windows_path(folder / "cache"))


@case
def the_driver_alone_is_its_own_worker(folder):
    beside = folder / "a b ż"
    place(DIST / "nvcuda.dll", beside / "nvcuda.dll")
    done = run(client(beside), PTX, env=settings(folder))
    equal((done.stdout, done.stderr), (SQUARES + PRINTED, ""))


@case
def from_a_folder_with_other_letters(folder):
    dist = shutil.copytree(DIST, folder / "żółta łódź")
    done = launch(client(folder), PTX, dist=dist, options=["--dump", folder / "запись"], env=settings(folder))
    equal((done.stdout, done.stderr), (SQUARES + PRINTED, ""))


def on_runtime(folder, version, **options):
    fatbin = programs.nvcc("-fatbin", "-arch=compute_75", "--compress-mode=none", PTX)
    program = place(mingw("runtime_client.c"), folder / "client.exe")
    runtime = Path(os.environ[f"WINDOWS_CUDART_{version}"])
    return launch(program, runtime, fatbin, env=settings(folder), **options)


@case(each={"11": 11, "12": 12})
def nvidias_runtime(folder, version):
    done = on_runtime(folder, version)
    equal((done.stdout, done.stderr), (SQUARES, ""))


@case
def runtime_13_gets_the_dll_behind_it(folder):
    one_line(on_runtime(folder, 13, status=1).stderr, "nvcudart_hybrid64.dll", "not found", "CUDA 12")
    place(mingw("hybrid.c", "-shared"), folder / "nvcudart_hybrid64.dll")
    on_runtime(folder, 13, status=13)


@case
def cublas_and_nvml(folder):
    imports = [
        import_library("nvml.dll", "nvmlInit_v2", "nvmlDeviceGetCount_v2"),
        import_library("cublas64_12.dll", "cublasCreate_v2", "cublasDestroy_v2", "cublasSgemm_v2"),
        import_library("nvcuda.dll", "cuMemAlloc_v2", "cuMemcpy"),
    ]
    program, env = place(mingw("library_client.c", *imports), folder / "client.exe"), settings(folder)
    one_line(launch(program, env=env, status=1).stderr, "rocBLAS is not installed")
    fetched = Path(os.environ["HSA_PATH"]).with_name("rocblas-sim") / "lib"
    programs.run(ZLUDA, "setup", "--library", "rocblas")
    place(bridge.rocblas(fetched / "librocblas.so.4"), folder / "hip/rocblas.dll")
    (folder / "hip/rocblas").symlink_to(fetched / "rocblas")
    done = launch(program, env=env)
    equal((done.stdout, done.stderr), ("1: 23 34 31 46\n", ""))


@case
def a_dump_replays_on_both_systems(folder):
    env = settings(folder)
    equal(launch(client(folder), PTX, options=["--dump", folder / "dump"], env=env).stdout, SQUARES + PRINTED)
    one_line(programs.run(ZLUDA, "replay", folder / "dump").stdout, "2 equal, 0 not compared")
    one_line(run(DIST / "zluda.exe", "replay", folder / "dump", env={**env, "ZLUDA_DEVICE": "amd"}).stdout, "2 equal, 0 not compared")
    assert "cuCtxSynchronize" in next((folder / "dump").glob("*/calls.jsonl")).read_text().splitlines()[-1]


@case
def record_finds_the_driver_in_system32(folder):
    done = run(DIST / "zluda.exe", "record", "--out", folder / "dump", "--", client(folder), PTX, status=1)
    one_line(done.stderr.lower(), r"system32\nvcuda.dll", "not a cuda driver")


@case
def compile_gives_what_it_gives_on_linux(folder):
    arguments = ["compile", PTX, "--target", "gfx1030", "--kernel", "square", "-o"]
    run(DIST / "zluda.exe", *arguments, folder / "windows.co", env=settings(folder))
    programs.run(ZLUDA, *arguments, folder / "linux.co", env={"ZLUDA_COMGR": bridge.LIBRARIES / "libamd_comgr.so.2"})
    equal((folder / "windows.co").read_bytes(), (folder / "linux.co").read_bytes())


@case
def the_other_commands(folder):
    env, zluda = settings(folder), DIST / "zluda.exe"
    one_line(run(zluda, "precompile", PTX, env=env).stdout, "2 kernels")
    one_line(run(zluda, "doctor", env=env).stdout, "gfx1100", "Software GPU")
    equal(run(zluda, "check", "--json", client(folder), PTX, env=env).stdout.count("kernels.ptx"), 1)
    assert one_line(run(zluda, "check", PTX, env=env).stdout, "kernels.ptx").startswith(windows_path(PTX))


@case
def check_names_the_dll_behind_runtime_13(folder):
    program = probe(folder, "-DIMPORT=cudaDriverGetVersion", import_library("cudart64_13.dll", "cudaDriverGetVersion"))
    equal([finding["names"] for finding in programs.verdict(program)["findings"]], [["nvcudart_hybrid64.dll"]])
    (folder / "nvcudart_hybrid64.dll").touch()
    equal(programs.verdict(program)["verdict"], "yes")


@case
def hip_is_found_where_amd_puts_it(folder):
    """The other cases name their HIP, so they do not see what this one installs."""
    program, sdks = client(folder), PREFIX / "drive_c/Program Files/AMD/ROCm"
    env = {"ZLUDA_LOG": "info", "ZLUDA_CACHE_DIR": windows_path(folder / "cache")}

    def check(*words):
        done = launch(program, PTX, env=env)
        equal(done.stdout, SQUARES + PRINTED)
        one_line(done.stderr, "HIP 6.3 from", *words)

    one_line(launch(program, PTX, env=env, status=1).stderr, "amdhip64_6.dll", "graphics driver")
    one_line(run(DIST / "zluda.exe", "setup", status=1).stderr, "graphics driver")
    try:
        install_hip(sdks / "6.4/bin", comgr="amd_comgr0604.dll")
        install_hip(sdks / "6.10/bin", comgr="amd_comgr0610.dll")
        check(r"ROCm\6.10\bin")
        install_hip(folder / "sdk/bin", "amdhip64_7.dll", "amd_comgr_3.dll")
        env["HIP_PATH"] = windows_path(folder / "sdk")
        check(r"sdk\bin\amdhip64_7.dll")
        install_hip(SYSTEM32)
        check(r"system32\amdhip64_6.dll")
    finally:
        shutil.rmtree(sdks, ignore_errors=True)
        for name in ["amdhip64_6.dll", "amd_comgr_2.dll"]:
            (SYSTEM32 / name).unlink(missing_ok=True)
