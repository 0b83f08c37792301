"""The release that benchmarks compare this build with. It is built once, from the repository's history."""

import functools
import os
from pathlib import Path

from kit.programs import DIST, TESTS, run

COMMIT = "518d9d4"


@functools.cache
def dist() -> Path:
    """Its `target/dist`."""
    source = DIST.parent / f"release-{COMMIT}"
    built = source / "target/dist"
    if not (built / "bin/zluda").exists():
        source.mkdir(exist_ok=True)
        archive = source / "source.tar"
        run("git", "-C", TESTS.parent, "archive", "-o", archive, COMMIT)
        run("tar", "-xf", archive, "-C", source)
        of_this_build = (name for name in os.environ if name.startswith(("CARGO_PKG", "CARGO_MANIFEST", "ZLUDA_")))
        run("cargo", "xtask", "dist", cwd=source, env=dict.fromkeys(of_this_build), timeout=3600)
    return built
