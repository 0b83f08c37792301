"""NVIDIA's cuSOLVER and NPP, which run from their own PTX. Each checks itself."""

import math

from libkit import Array, entries, matrix, scratch, vector

from kit.cuda import ByValue, I, P
from kit.scenario import do, scenario
from kit.structures import layout

N = 5
Context = layout("stream device:i multiprocessors:i threads:i block:i shared major:i minor:i flags:i reserved:i")
Size = layout("width:i height:i")


def symmetric():
    return matrix("D", N, N, values=lambda i, j: 2 if i == j else -(abs(i - j) == 1))


@scenario
def cusolver_solves():
    handle, a, b, pivots, info = do.cusolverDnCreate(P), symmetric(), vector("D", N, values=[0] * (N - 1) + [N + 1]), vector("i32", N), vector("i32", 1)
    size = do.cusolverDnDgetrf_bufferSize(handle, N, N, a, a.ld, I)
    do.cusolverDnDgetrf(handle, N, N, a, a.ld, scratch(8 * size), pivots, info)
    do.cusolverDnDgetrs(handle, 0, N, 1, a, a.ld, pivots, b, N, info)
    assert entries(info) == [0] and math.dist(entries(b), range(1, N + 1)) < 1e-12


@scenario
def cusolver_finds_eigenvalues():
    handle, a, values, info = do.cusolverDnCreate(P), symmetric(), vector("D", N), vector("i32", 1)
    size = do.cusolverDnDsyevd_bufferSize(handle, 1, 0, N, a, a.ld, values, I)
    do.cusolverDnDsyevd(handle, 1, 0, N, a, a.ld, values, scratch(8 * size), size, info)
    assert entries(info) == [0] and math.dist(entries(values), [2 - 2 * math.cos(math.pi * (k + 1) / (N + 1)) for k in range(N)]) < 1e-12


def npp_context():
    names = dict(multiprocessors=16, threads=39, block=1, shared=8, major=75, minor=76)
    return ByValue(Context(**{name: do.cuDeviceGetAttribute(I, number, 0) for name, number in names.items()}))


@scenario
def npp_sums_a_signal():
    x, total, context = vector("S", 5000), vector("S", 1), npp_context()
    do.nppsSum_32f_Ctx(x, 5000, total, scratch(do.nppsSumGetBufferSize_32f_Ctx(5000, P, context)), context)
    assert entries(total) == [sum(x.flat)]


@scenario
def npp_mirrors_an_image():
    image, mirrored = Array("u8", (20, 64)), Array("u8", (20, 64))
    do.nppiMirror_8u_C1R_Ctx(image, 64, mirrored, 64, ByValue(Size(width=64, height=20)), 2, npp_context())
    assert entries(mirrored) == image.flat[::-1]
