"""Install conda-forge packages with rattler: conda_install.py PREFIX [--whole] NAME=VERSION...

The solver picks builds that fit together. Without --whole only the named packages are installed: the rest are
dependencies of programs in them that are never run.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import rattler


async def install(prefix: Path, arguments: list[str]) -> None:
    specs = [it for it in arguments if it != "--whole"]
    names = {spec.split("=")[0] for spec in specs}
    # In the prefix, so that its files are linked and not copied, and an interrupted run leaves nothing elsewhere.
    with tempfile.TemporaryDirectory(dir=prefix) as downloads:
        print("Reading conda-forge's index", flush=True)
        # Packages for CUDA depend on a driver, and ours is one.
        driver = rattler.GenericVirtualPackage(rattler.PackageName("__cuda"), rattler.Version("13.5"), rattler.BuildString("0"))
        detected = [package.into_generic() for package in rattler.VirtualPackage.detect()]
        solution = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
            virtual_packages=[*(it for it in detected if it.name != driver.name), driver],
        )
        records = [record for record in solution if record.name.normalized in names or "--whole" in arguments]
        for record in records:
            print(f"  {record.name.normalized} {record.version} ({(record.size or 0) / 1e6:.1f} MB)", flush=True)
        await rattler.install(records, prefix, cache_dir=Path(downloads, "packages"), show_progress=True)


try:
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
except Exception as error:  # rattler's exceptions have no common base
    sys.exit(f"error: {error}")
# rattler's threads can crash an interpreter that is shutting down.
os._exit(0)
