"""cuSPARSE beyond the recorded scenarios. Each checks itself."""

import math

from libkit import Array, area, decode, ints, num, scratch, vector

from kit.cuda import I, P
from kit.memory import peek, words
from kit.scenario import do, raw, scenario

recorded = area("cusparse")
Sparse, create, dense = recorded.Sparse, recorded.create, recorded.dense


@scenario
def a_sparse_vector_with_a_dense_one():
    handle, y, total = create(), vector("D", 4, values=[1, 2, 3, 4]), num("D", 0)
    x = do.cusparseCreateSpVec(P, 4, 2, Array("i32", 2, values=[0, 3]), vector("D", 2, values=[10, 20]), 2, 0, 1)
    args = (handle, 0, x, dense(y), total, 1)
    do.cusparseSpVV(*args, scratch(do.cusparseSpVV_bufferSize(*args, P)))
    assert decode("D", peek(total, 8)) == [90]
    do.cusparseAxpby(handle, num("D", 1), x, num("D", 2), dense(y))
    assert y.pull() == [12, 4, 6, 28]
    do.cusparseScatter(handle, x, dense(y))
    assert y.pull() == [10, 4, 6, 20]


@scenario
def a_tridiagonal_system():
    handle, x = create(), vector("D", 4, values=[6, 12, 18, 19])
    args = (handle, 4, 1, vector("D", 4, values=[0, 1, 1, 1]), vector("D", 4, values=4), vector("D", 4, values=[1, 1, 1, 0]), x, 4)
    do.cusparseDgtsv2(*args, scratch(do.cusparseDgtsv2_bufferSizeExt(*args, P)))
    assert math.dist(x.pull(), [1, 2, 3, 4]) < 1e-12


@scenario
def incomplete_lu_and_its_zero_pivot():
    handle, plain = create(), do.cusparseCreateMatDescr(P)
    for corner, factor, status in ((4, 3, 0), (1, 0, 9)):
        a = Sparse("D", 2, 2, keep=lambda i, j: True, value=lambda i, j: ((2, 2), (1, corner))[i][j])
        info, place = do.cusparseCreateCsrilu02Info(P), ints(7)
        args = (handle, 2, 4, plain, a.values, a.major, a.minor, info)
        space = scratch(do.cusparseDcsrilu02_bufferSize(*args, I))
        do.cusparseDcsrilu02_analysis(*args, 1, space)
        do.cusparseDcsrilu02(*args, 1, space)
        assert a.values.pull() == [2, 2, 0.5, factor]
        assert (raw.cusparseXcsrilu02_zeroPivot(handle, info, place), words(place, 1, "i")) == (status, [1 if status else -1])
        do.cusparseDestroyCsrilu02Info(info)


@scenario
def to_blocks_and_back():
    handle, plain, a = create(), do.cusparseCreateMatDescr(P), Sparse("S", 4, 4, keep=lambda i, j: i == j, value=lambda i, j: i + 1)
    offsets, indices, values = Array("i32", 3), Array("i32", 2), Array("S", 8)
    assert do.cusparseXcsr2bsrNnz(handle, 0, 4, 4, plain, a.major, a.minor, 2, plain, offsets, I) == 2
    do.cusparseScsr2bsr(handle, 0, 4, 4, plain, a.values, a.major, a.minor, 2, plain, values, offsets, indices)
    assert (indices.pull(), values.pull()) == ([0, 1], [1, 0, 0, 2, 3, 0, 0, 4])
    rows, columns, cells = Array("i32", 5), Array("i32", 8), Array("S", 8)
    do.cusparseSbsr2csr(handle, 0, 2, 2, plain, values, offsets, indices, 2, plain, cells, rows, columns)
    assert (rows.pull(), columns.pull()) == ([0, 2, 4, 6, 8], [0, 1, 0, 1, 2, 3, 2, 3])


@scenario
def a_descriptor_of_another_sort_is_refused():
    handle, a, x, one = create(), Sparse("S", 4, 4), vector("S", 4), num("S", 1)
    assert raw.cusparseSpMV(handle, 0, one, dense(x), a.handle, one, dense(x), 0, 0, 0) == 3
    assert raw.cusparseDestroyDnVec(a.handle) == 3
    do.cusparseDestroySpMat(a.handle)
