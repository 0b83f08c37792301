"""However a program asks for the driver, it gets ours under the launcher, and the decoy without."""

import shutil
import struct
import subprocess

from kit.cases import case, equal

from . import wine
from .wine import DIST, import_library, launch, mingw, place, probe, run

OURS, DECOY = "13050\n", "7\n"
SYSTEM_PATH = r"C:\windows\system32\nvcuda.dll"


def importer(folder, option="-l"):
    return probe(folder, "-DIMPORT=cuDriverGetVersion", import_library("NVCUDA.DLL", "cuDriverGetVersion", option=option))


def dependency(folder, *options):
    return place(mingw("dependency.c", "-shared", *options), folder / "dependency.dll")


def check(*command, **options):
    equal(run(*command, **options).stdout, DECOY)
    done = launch(*command, **options)
    equal((done.stdout, done.stderr), (OURS, ""))


@case(each={"static": "-l", "delayed": "-y"})
def imports(folder, option):
    check(importer(folder, option), "import")


@case
def imports_with_a_decoy_beside_the_program(folder):
    place(mingw("decoy.c", "-shared"), folder / "nvcuda.dll")
    check(importer(folder), "import")


@case(
    each={
        "name": ["nvcuda.dll"],
        "no_extension": ["NVCUDA"],
        "trailing_dot": [SYSTEM_PATH + "."],
        "system_only": ["nvcuda.dll", "0x800"],
        "full_path": [SYSTEM_PATH],
        "full_path_altered_search": [SYSTEM_PATH.upper(), "8"],
        "forward_slashes": ["c:/windows/../windows/system32/nvcuda"],
        "verbatim": ["\\\\?\\" + SYSTEM_PATH],
    }
)
def loads(folder, request):
    check(probe(folder), "load", *request)


@case(each={"narrow": "load-narrow", "after_freeing": "load-again"})
def loads_by(folder, task):
    check(probe(folder), task)


@case
def a_similar_name_is_left_alone(folder):
    place(mingw("decoy.c", "-shared"), folder / "mynvcuda.dll")
    equal(launch(probe(folder), "load", "mynvcuda.dll").stdout, DECOY)


@case
def every_library_of_ours_takes_the_place_of_nvidias(folder):
    names = [file.name for file in DIST.glob("*.dll") if file.name not in ("nvcuda.dll", "zluda_redirect.dll")]
    assert {"cublas64_12.dll", "cufft64_11.dll", "nvml.dll"} < set(names)
    for name in names:
        decoy = place(mingw("decoy.c", "-shared"), folder / name)
        equal(launch(probe(folder), "locate", decoy).stdout, f"[{wine.windows_path(DIST / name)}]\n")
    equal(run(probe(folder), "locate", decoy).stdout, f"[{wine.windows_path(decoy)}]\n")


@case
def a_profile_hides_a_library(folder):
    place(mingw("decoy.c", "-shared"), folder / "nvJitLink_130_0.dll")
    equal(launch(probe(folder), "load", "nvjitlink_130_0").stdout, DECOY)
    equal(launch(probe(folder), "load", "nvjitlink_130_0", options=["--profile", "numba-cuda"], status=1).stdout, "")


@case(each={"imports": False, "loads_at_start": True})
def a_dependency(folder, at_start):
    dependency(folder, "-DAT_START" if at_start else import_library("nvcuda.dll", "cuDriverGetVersion"))
    check(probe(folder), "load", "dependency.dll")
    check(probe(folder, "-DIMPORT=dependency_version", import_library("dependency.dll", "dependency_version")), "import")


@case(each={how: how for how in ["plain", "suspended", "bare", "as-user", "system"]})
def descendants(folder, how):
    importer(folder)
    for task in ["import", f"load {SYSTEM_PATH}"]:
        check("probe.exe", "start", how, f"probe.exe {task}", cwd=folder)
    check("probe.exe", "start", "plain", f'probe.exe start {how} "probe.exe import"', cwd=folder)


@case
def a_batch_file(folder):
    importer(folder)
    (folder / "start it.bat").write_text("@probe.exe %1\r\n")
    equal(launch("start it.bat", "import", cwd=folder).stdout, OURS)


@case
def a_dot_net_program(folder):
    program = probe(folder)
    image = bytearray(program.read_bytes())
    section, signature = image.index(b".dotnet\0"), image.index(b"PE\0\0")
    struct.pack_into("<II", image, signature + 24 + 112 + 14 * 8, *struct.unpack_from("<I", image, section + 12), 72)
    program.write_bytes(image)
    place(mingw("dot_net.c", "-shared"), folder / "mscoree.dll")
    check(program, env={"WINEDLLOVERRIDES": "mscoree=n"})


@case
def a_launcher_under_a_launcher(folder):
    equal(launch(DIST / "zluda.exe", "run", "--", importer(folder), "import").stdout, OURS)


@case
def spaces_and_other_letters_in_both_folders(folder):
    dist = shutil.copytree(DIST, folder / "żółta łódź 驱动")
    program = importer(folder / "моя программа")
    for task in [["import"], ["load", SYSTEM_PATH], ["start", "plain", f'"{wine.windows_path(program)}" import']]:
        equal(launch(program, *task, dist=dist).stdout, OURS)


@case
def the_driver_alone_beside_a_program(folder):
    place(DIST / "nvcuda.dll", folder / "nvcuda.dll")
    equal(run(importer(folder), "import").stdout, OURS)


@case
def the_program_sees_its_own_imports(folder):
    program = probe(folder)
    equal(launch(program, "first-import").stdout, run(program, "first-import").stdout)


@case
def we_import_only_system_libraries(folder):
    system = {"kernel32", "ntdll", "msvcrt", "advapi32", "bcryptprimitives", "ws2_32", "userenv", "api-ms-win-core-synch-l1-2-0"}
    files = [*DIST.rglob("*.dll"), *DIST.glob("*.exe")]
    assert len(files) >= 4
    for file in files:
        lines = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", file], text=True).splitlines()
        imported = {line.split()[-1].lower().removesuffix(".dll") for line in lines if "DLL Name:" in line}
        assert "kernel32" in imported and imported <= system, (file, imported - system)
