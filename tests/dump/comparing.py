"""Replay, diff and side by side, and how they take a dump that is not whole."""

import json
import re
import shutil
import tarfile

from kit.cases import case, equal, one_line
from kit.programs import LIBCUDA, ZLUDA, mock_comgr, run

from .dumps import ALL_EQUAL, HERE, description, program, record, verdict

PINNED = HERE / "version_1"


def wrong_translation(folder):
    return {"ZLUDA_COMGR": mock_comgr(HERE / "wrong_comgr.c"), "ZLUDA_CACHE_DIR": folder / "cache"}


@case(each={"at_the_same_addresses": [], "relocated": ["--relocate"]})
def replay(folder, options):
    equal(verdict("replay", record(folder)[0], *options), ALL_EQUAL)


@case
def replay_names_the_first_launch_with_a_wrong_instruction(folder):
    dump, _ = record(folder)
    report = run(ZLUDA, "replay", dump, status=1, env=wrong_translation(folder)).stdout.splitlines()
    equal((report[0], report[-1]), ("launch 3, count: differs", "3 equal, 0 not compared, 2 different; the first is launch 3, count"))
    counts = description(dump / "count")["arguments"][1]["pointers"][0]["allocation"]
    one_line(report[1], "argument 1", f"buffer {counts}", "32 element 5 (byte 36)", "59 elements differ")


@case
def side_by_side_names_it_too(folder):
    rightly = ["env", "-u", "ZLUDA_COMGR", "ZLUDA_CACHE_DIR=" + str(folder / "other"), program(), ""]
    command = [ZLUDA, "record", "--out", folder / "dumps", "--driver", LIBCUDA, "--side-by-side", "--", *rightly]
    one_line(run(*command, env=wrong_translation(folder), status=None).stderr, "2 different; the first is launch 3, count")
    one_line(run(*command).stderr, ALL_EQUAL)


@case
def diff_sees_through_addresses_and_heeds_tolerances(folder):
    first, second = record(folder / "a")[0], record(folder / "b", mode="nudged")[0]
    assert description(first / "follow")["allocations"].keys() != description(second / "follow")["allocations"].keys()
    report = run(ZLUDA, "diff", first, second, status=1).stdout
    one_line(report, "f32 element 2 ", "62 elements differ", "3 ULP")
    one_line(report, "1 different; the first is launch 2, scale")
    for option, too_little, enough in [("--ulp", 2, 3), ("--rel", 3e-7, 4e-7), ("--abs", 3e-7, 4e-7)]:
        run(ZLUDA, "diff", first, second, option, too_little, status=1)
        equal(verdict("diff", first, second, option, enough), ALL_EQUAL)


@case(each={name: name for name in ["plain", "chunks"]})
def version_1_still_opens(folder, name):
    equal(verdict("replay", PINNED / name), ALL_EQUAL)
    equal(verdict("diff", PINNED / name, record(folder)[0]), ALL_EQUAL)
    one_line(run(ZLUDA, "show", PINNED / name).stdout, "follow<<<(1,1,1), (64,1,1), 0>>>")


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def edit(path, **changes):
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def flip(path):
    path.write_bytes(bytes(byte ^ 1 for byte in path.read_bytes()))


def chunk_of(dump):
    name = next((dump / "count/pre").iterdir()).read_text().split()[0]
    return dump / "store.d" / name[:2] / name


DAMAGE = {
    "newer": ("plain", lambda dump: edit(dump / "manifest.json", format_version=2), "has format version 2"),
    "cut_manifest": ("plain", lambda dump: cut(dump / "manifest.json"), "manifest.json is damaged"),
    "cut_description": ("plain", lambda dump: cut(dump / "count/kernel_launch.json"), "kernel_launch.json is damaged"),
    "cut_buffer": ("plain", lambda dump: cut(next((dump / "count/pre").iterdir())), "bytes, and should have"),
    "missing_buffer": ("plain", lambda dump: next((dump / "count/post").iterdir()).unlink(), "No such file"),
    "garbled_index": ("plain", lambda dump: (dump / "launches.jsonl").write_text("{\n{}\n"), "line 1 is not a record"),
    "folder_outside": (
        "plain",
        lambda dump: (dump / "launches.jsonl").write_text('{"number":1,"name":"fill","folder":"../k"}\n'),
        "is not a folder of the dump",
    ),
    "missing_chunk": ("chunks", lambda dump: chunk_of(dump).unlink(), "its chunk"),
    "changed_chunk": ("chunks", lambda dump: flip(chunk_of(dump)), "its chunk"),
}


@case(each=DAMAGE)
def damage_is_named(folder, damage):
    name, spoil, message = damage
    spoil(shutil.copytree(PINNED / name, folder / "dump"))
    for command in [["replay"], ["diff", PINNED / name]]:
        one_line(run(ZLUDA, *command, folder / "dump", status=2).stderr, message)


@case
def diff_sees_a_written_buffer_that_only_one_run_reaches(folder):
    """In the copy, `count` gets a null pointer for one argument. It only reads the first, and writes the second."""

    def without(index):
        dump = shutil.copytree(PINNED / "plain", folder / str(index))
        launch = description(dump / "count")
        address = launch["arguments"][index]["pointers"].pop()["allocation"]
        launch["arguments"][index]["value"] = "00" * 8
        del launch["allocations"][str(address)]
        edit(dump / "count/kernel_launch.json", **launch)
        return dump, address

    equal(verdict("diff", PINNED / "plain", without(0)[0]), ALL_EQUAL)
    dump, address = without(1)
    for which, dumps in [("first", [PINNED / "plain", dump]), ("second", [dump, PINNED / "plain"])]:
        one_line(run(ZLUDA, "diff", *dumps, status=1).stdout, "launch 3", f"in the {which} dump it writes buffer {address}")


@case
def reasons_cannot_steer_a_terminal(folder):
    dump = shutil.copytree(PINNED / "plain", folder / "dump")
    shutil.rmtree(dump / "fill/post")
    (dump / "fill/no_post.txt").write_text("one\x1b[2J\n")
    with open(dump / "launches.jsonl", "a") as index:
        print(json.dumps({"number": 6, "name": "late", "left_out": "two\x1b[2J"}), file=index)
    for command in [["show"], ["replay"], ["diff", dump]]:
        equal(re.findall(r"(?:one|two).\[2J", run(ZLUDA, *command, dump, status=0 if command == ["show"] else 3).stdout), ["one\ufffd[2J", "two\ufffd[2J"])


RECORDED = json.loads((HERE / "h100.json").read_text())


@case(each={name: name for name in RECORDED})
def recorded_on_an_h100(folder, name):
    """Programs of tests/apps, without their machine code. No tolerance is given: every bit agrees."""
    with tarfile.open(HERE / "h100.tar.xz") as archive:
        archive.extractall(folder, [member for member in archive if member.name.split("/")[0] == name])
    equal(verdict("replay", folder / name), f"{RECORDED[name]} equal, 0 not compared, 0 different")
