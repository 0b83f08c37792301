"""`tests/kernels/run.py` with HIP as its library, for one kernel: on_hip.py NATIVE_CODE_FOLDER ARGUMENTS"""
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "kernels"))
import run  # noqa: E402

RENAMED = {"cuMemAlloc_v2": "hipMalloc", "cuCtxSynchronize": "hipDeviceSynchronize", "cuLaunchKernel": "hipModuleLaunchKernel"}


class Hip(run.Driver):
    def __getattr__(self, name):
        return super().__getattr__(RENAMED.get(name, "hip" + name[2:].removesuffix("_v2")))


folder, run_kernel = Path(sys.argv.pop(1)), run.run_kernel
run.Driver = Hip
run.run_kernel = lambda kernel, options: run_kernel({**kernel, "ptx": folder / f"{kernel['name']}.hsaco"}, options)
sys.exit(run.main())
