"""NVIDIA's cuRAND, which runs from its own PTX, must give the sequences that it gives on NVIDIA's GPUs."""

import ctypes as C
import hashlib

from libkit import decode, report, scratch, width

from kit.cuda import P
from kit.memory import download
from kit.scenario import do, family, see

COUNT = 9000


def sequence(number):
    generator, is_quasi = do.curandCreateGenerator(P, number), number > 200
    if is_quasi:
        do.curandSetQuasiRandomGeneratorDimensions(generator, 3)
    else:
        do.curandSetPseudoRandomGeneratorSeed(generator, 1234)
    if number not in (141, 142):
        do.curandSetGeneratorOffset(generator, 77)
    out = scratch(8 * COUNT)

    def drawn(name, kind, *parameters):
        do[f"curandGenerate{name}"](generator, out, COUNT, *parameters)
        do.cuCtxSynchronize()
        return download(out, COUNT * width(kind))

    for name, kind in (("LongLong", "u64") if number > 202 else ("", "u32"), ("Uniform", "S"), ("UniformDouble", "D")):
        see(f"curandGenerate{name}", hashlib.sha256(drawn(name, kind)).hexdigest()[:16])
    # These use approximate instructions, whose last bits may differ.
    report("normal", decode("S", drawn("Normal", "S", C.c_float(1), C.c_float(2)))[::300], tolerance=1e-4)
    report("log-normal", decode("D", drawn("LogNormalDouble", "D", C.c_double(0), C.c_double(0.5)))[::300], tolerance=1e-9)
    report("Poisson", decode("u32", drawn("Poisson", "u32", C.c_double(20)))[::300])
    do.curandDestroyGenerator(generator)


family(sequence, xorwow=(101,), mrg32k3a=(121,), mtgp32=(141,), mt19937=(142,), philox=(161,), sobol32=(201,), scrambled_sobol64=(204,))
