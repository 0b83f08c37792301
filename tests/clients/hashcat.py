"""The system's own hashcat, with its self-test on."""

import hashlib
import os
from pathlib import Path

from kit.cases import case, equal
from kit.programs import ZLUDA, run, verdict

MODES = {"md5": 0, "sha256": 1400}


@case(each={name: name for name in MODES})
def finds_the_password(folder, algorithm):
    # It knows NVRTC by the name that the CUDA toolkit adds, and PyPI's package does not.
    libraries = Path(os.environ["CUDA_HOME"], "lib")
    (folder / "libnvrtc.so").symlink_to(libraries / "libnvrtc.so.13")
    variables = {"LD_LIBRARY_PATH": f"{folder}:{libraries}", "XDG_CACHE_HOME": folder}
    digest = hashlib.new(algorithm, b"password").hexdigest()
    options = ["--potfile-disable", "--restore-disable", "--logfile-disable", "--backend-ignore-opencl", "--session", algorithm, "--outfile", folder / "found"]
    done = run(ZLUDA, "run", "--", "hashcat", "-m", MODES[algorithm], "-a", 3, *options, digest, "passwo?l?l", env=variables)
    equal((folder / "found").read_text(), f"{digest}:password\n")
    assert "CUDA API" in done.stdout and "self-test failed" not in done.stdout + done.stderr, done.stdout + done.stderr


@case
def check_agrees(folder):
    equal(verdict("hashcat")["verdict"], "probably")  # No file shows the kernels that it compiles.
