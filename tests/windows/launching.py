"""What passes through the launcher unchanged, and what it says when it cannot start a program."""

import shutil
import struct

from kit.cases import case, equal, one_line

from .wine import DIST, launch, probe, run, windows_path

LAUNCHER = f'"{windows_path(DIST / "zluda.exe")}" run --'


@case
def arguments_environment_folder_and_streams(folder):
    words = ["", "a b", 'say "hi"', "back\\", "back \\", 'a\\\\"b', "--help", "%PATH%", "^&|", "żółw 龜", "\t"]
    options = {"env": {"PROBE": "é = 1"}, "cwd": folder, "input": "from stdin\n"}
    done = launch(probe(folder / "elsewhere"), "echo", *words, **options)
    equal(done.stdout, "".join(f"[{word}]\n" for word in [*words, "é = 1", windows_path(folder)]) + "from stdin\n")
    equal(done.stderr, "to stderr\n")


@case
def the_command_line_is_as_it_was_typed(folder):
    line = 'probe   line a"b c"d ""  "unfinished \\'
    equal(run(probe(folder), "start", "plain", f"{LAUNCHER} {line}", cwd=folder).stdout, f"[{line}]\n")


@case
def the_program_is_sought_on_the_path(folder):
    probe(folder / "tools", name="tool.v2.exe")
    launch("tool.v2", "exit", "5", env={"WINEPATH": windows_path(folder / "tools")}, status=5)


@case(each={code: code for code in ["0x3", "0x103", "0xc0000005"]})
def exit_code(folder, code):
    equal(run(probe(folder), "start", "status", f"{LAUNCHER} probe exit {code}", cwd=folder).stdout, f"{code}\n")


@case
def ctrl_c_is_the_programs_to_handle(folder):
    equal(run(probe(folder), "start", "console", f"{LAUNCHER} probe interrupt", cwd=folder).stdout, "0x21\n")


@case
def killing_the_launcher_ends_the_program(folder):
    equal(run(probe(folder), "start", "kill", f"{LAUNCHER} probe linger", cwd=folder).stdout, "running\nended\n")


@case
def what_the_program_leaves_running_goes_on(folder):
    launch(probe(folder), "start", "leave", "probe linger", cwd=folder)
    try:
        equal(run(folder / "probe.exe", "watch", cwd=folder).stdout, "running\n")
    finally:
        (folder / "stop").touch()
        run(folder / "probe.exe", "watch", cwd=folder)


def patch(file, offset, value):
    """Sets 16 bits of the headers."""
    image = bytearray(file.read_bytes())
    struct.pack_into("<H", image, image.index(b"PE\0\0") + offset, value)
    file.write_bytes(image)
    return file


@case
def a_32_bit_program(folder):
    one_line(launch(patch(probe(folder), 4, 0x14C), status=126).stderr, "probe.exe", "32-bit")


@case
def a_missing_program(folder):
    one_line(launch("no such program", status=127).stderr, "no such program", "no such file")


@case
def a_file_that_is_no_program(folder):
    (folder / "text.exe").write_text("MZ is not enough")
    one_line(launch(folder / "text.exe", status=126).stderr, "cannot run", "text.exe")


@case(each={"driver": "nvcuda.dll", "redirector": "zluda_redirect.dll"})
def a_bad_library_of_ours(folder, name):
    dist = shutil.copytree(DIST, folder / "dist")
    (dist / name).write_bytes(b"")
    one_line(launch(probe(folder), "exit", "0", dist=dist, status=126).stderr, name, "not a 64-bit DLL")
    (dist / name).unlink()
    one_line(launch(probe(folder), "exit", "0", dist=dist, status=126).stderr, name, "missing")


@case
def a_failed_injection_leaves_no_process(folder):
    program = probe(folder, name="unreadable.exe")
    # Its table of imports is said to lie past its end.
    patch(program, 24 + 112 + 8 + 2, 0x7000)
    one_line(launch(program, "exit", "0", status=126).stderr, "unreadable.exe", "cannot give", "failed")
    processes = run(probe(folder), "processes").stdout
    assert "probe.exe" in processes and "unreadable" not in processes, processes


@case
def the_software_gpu_is_refused(folder):
    one_line(launch(probe(folder), options=["--device", "sim"], status=1).stderr, "software GPU", "Linux")


@case
def the_drivers_folder_is_first_on_the_path(folder):
    """So the children of a 32-bit child find it, though nothing can be put into them."""
    equal(launch("cmd", "/c", "echo %PATH%").stdout.split(";")[0], windows_path(DIST.resolve()))
