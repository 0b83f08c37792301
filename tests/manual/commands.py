"""What the manual shows of the command is what it prints. With BLESS=1, the page of commands is written anew."""

import os
import re
import shutil
import textwrap
from pathlib import Path

from kit.cases import case
from kit.programs import TESTS, ZLUDA, run

DOCS = TESTS.parent / "docs"
HEAD = """# Commands

<!-- Generated from the command's help by `BLESS=1 cargo xtask test manual`. -->

This page is what `zluda --help` prints, and then the help of each command. [The glossary](glossary.md) explains the terms.
"""


def help_of(*command):
    text = run(ZLUDA, *command, "--help").stdout
    return textwrap.indent("".join(f"{line.rstrip()}\n" for line in text.splitlines()), "    ")


@case
def the_page_is_current(folder):
    overview = help_of()
    names = [name for name in re.findall(r"^      ([a-z]+)  +[A-Z]", overview, re.M) if name != "help"]
    text = "\n".join([HEAD, overview, *(f"## `zluda {name}`\n\n{help_of(name)}" for name in names)])
    page = DOCS / "reference/commands.md"
    if os.environ.get("BLESS"):
        page.write_text(text)
    assert names and page.read_text() == text, f"{page.name} is stale; run this test with BLESS=1"


@case
def the_first_run_prints_what_the_guide_shows(folder):
    """In the guide, `…` stands for any text and `~/.local/share/zluda` for the data folder. Streams may mix in any order."""
    shutil.copy(DOCS / "examples/saxpy.cu", folder)
    variables = {"PATH": f"{ZLUDA.parent}:{Path(os.environ['NVCC']).parent}:{os.environ['PATH']}"}
    # These depend on what the machine has, and the suite `command` tests them.
    of_the_machine = "zluda setup", "no AMD GPU"
    steps = re.findall(r"^    \$ (.*)\n((?:    .*\n)*)", (DOCS / "guide/first-run.md").read_text(), re.M)
    assert len(steps) > 4
    for command, shown in steps:
        if command in of_the_machine:
            continue
        done = run("sh", "-c", command, env=variables, cwd=folder, status=int("overrun" in command))
        for line in textwrap.dedent(shown).splitlines():
            pattern = ".*".join(map(re.escape, re.split("…|~/.local/share/zluda", line)))
            is_printed = re.search(f"^{pattern}$", done.stdout + done.stderr, re.M)
            assert is_printed or any(text in line for text in of_the_machine), f"`{command}` does not print {line!r}:\n{done.stdout}{done.stderr}"
