"""cuSPARSE beyond the recorded scenarios. Each checks itself."""

import ctypes as C
import math

from libkit import TYPE, Array, area, decode, ints, matrix, num, returned, scratch, vector
from reference import blend, column, fault_soon, holds, indices, last_seen, refuses_a_second_end, times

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


@scenario
def nothing_can_be_destroyed_twice():
    x = vector("S", 4)
    makers = {
        "Destroy": create,
        "DestroyMatDescr": lambda: do.cusparseCreateMatDescr(P),
        "DestroyCsrilu02Info": lambda: do.cusparseCreateCsrilu02Info(P),
        "DestroyCsric02Info": lambda: do.cusparseCreateCsric02Info(P),
        "DestroyDnVec": lambda: dense(x),
        "DestroyDnMat": lambda: dense(matrix("S", 2, 2)),
        "DestroySpVec": lambda: do.cusparseCreateSpVec(P, 4, 1, indices([0]), x, 2, 0, 0),
        "DestroySpMat": lambda: Sparse("S", 4, 4).handle,
        **{f"{name}_destroyDescr": lambda name=name: do[f"cusparse{name}_createDescr"](P) for name in ("SpSV", "SpSM", "SpGEMM")},
    }
    for destroy, make in makers.items():
        refuses_a_second_end(make, f"cusparse{destroy}", 3)


@scenario
def each_descriptor_gives_back_what_it_was_given():
    """The addresses are never followed."""
    major, minor, values, other = (vector("D", 8) for _ in range(4))
    made_of = {
        "DnVec": ((4, values), (1,)),
        "DnMat": ((2, 3, 4, values), (1, 2)),
        "SpVec": ((4, 2, minor, values), (3, 1, 1)),
        "Csr": ((2, 3, 4, major, minor, values), (3, 3, 1, 1)),
        "Csc": ((2, 3, 4, major, minor, values), (2, 2, 1, 1)),
        "Coo": ((2, 3, 4, major, minor, values), (3, 1, 1)),
    }
    for name, (wide, narrow) in made_of.items():
        family = "SpMat" if name[0] == "C" else name
        for const in ("Const", ""):
            it = do[f"cusparseCreate{const}{name}"](P, *wide, *narrow)
            assert do[f"cusparse{const}{name}Get"](it, *[P] * len(wide), *[I] * len(narrow)) == (*wide, *narrow), name
            assert do[f"cusparse{const}{family}GetValues"](it, P) == values, name
        do[f"cusparse{family}SetValues"](it, other)
        assert do[f"cusparse{family}GetValues"](it, P) == other, name
        if name == "SpVec":
            assert do.cusparseSpVecGetIndexBase(it, I) == 1
        if name == "DnMat":
            do.cusparseDnMatSetStridedBatch(it, 3, 16)
            assert do.cusparseDnMatGetStridedBatch(it, I, P) == (3, 16)
    do.cusparseCooSetStridedBatch(it, 2, 4)
    do.cusparseSpMatSetAttribute(it, 0, ints(1), 4)
    assert [do.cusparseSpMatGetStridedBatch(it, I), *(do.cusparseSpMatGetAttribute(it, number, I, 4) for number in (0, 1))] == [2, 1, 0]
    plain = do.cusparseCreateMatDescr(P)
    for name in ("Type", "FillMode", "DiagType", "IndexBase"):
        do[f"cusparseSetMat{name}"](plain, 1)
        assert returned(f"cusparseGetMat{name}", C.c_int, plain) == 1, name
    major, minor, patch = (do.cusparseGetProperty(part, I) for part in range(3))
    assert do.cusparseGetVersion(create(), I) == major * 1000 + minor * 100 + patch


@scenario
def products_after_their_analysis():
    handle, a, one = create(), Sparse("S", 5, 4), num("S", 1)
    rows = [[a.cells.get((i, j), 0) for j in range(4)] for i in range(5)]
    for name, operations, x, y, shaped in (
        ("SpMV", (0,), vector("S", 4), vector("S", 5), column),
        ("SpMM", (0, 0), matrix("S", 4, 2), matrix("S", 5, 2), list),
    ):
        args = (handle, *operations, one, a.handle, dense(x), one, dense(y), TYPE["S"], 0)
        space = scratch(do[f"cusparse{name}_bufferSize"](*args, P))
        do[f"cusparse{name}_preprocess"](*args, space)
        do[f"cusparse{name}"](*args, space)
        holds(name, y, blend(1, times(rows, shaped(last_seen(x))), 1, shaped(last_seen(y))))


@scenario
def a_sparse_product_with_an_estimate_of_its_memory():
    handle, a, offsets = create(), Sparse("S", 3, 3, keep=lambda i, j: i == j, value=lambda i, j: i + 1), Array("i32", 4)
    c, estimate, needed = do.cusparseCreateCsr(P, 3, 3, 0, offsets, 0, 0, 2, 2, 0, 0), num("u64", 0), num("u64", 0)
    args = (handle, 0, 0, num("S", 1), a.handle, a.handle, num("S", 0), c, 0, 5, do.cusparseSpGEMM_createDescr(P))

    def space(size):
        return scratch(words(size, 1, "Q")[0])

    do.cusparseSpGEMM_workEstimation(*args, estimate, 0)
    do.cusparseSpGEMM_workEstimation(*args, estimate, space(estimate))
    do.cusparseSpGEMM_estimateMemory(*args, 0.5, estimate, 0, 0)
    do.cusparseSpGEMM_estimateMemory(*args, 0.5, estimate, space(estimate), needed)
    do.cusparseSpGEMM_compute(*args, needed, space(needed))
    values = Array("S", 3)
    do.cusparseCsrSetPointers(c, offsets, Array("i32", 3), values)
    do.cusparseSpGEMM_copy(*args)
    holds("squares", values, [1, 4, 9])


@scenario
def a_rotation_and_sorting_by_column():
    handle, x, y = create(), vector("D", 2, values=[10, 20]), vector("D", 4, values=[1, 2, 3, 4])
    do.cusparseRot(handle, num("D", 0.5), num("D", 2), do.cusparseCreateSpVec(P, 4, 2, indices([0, 3]), x, 2, 0, 1), dense(y))
    assert (x.pull(), y.pull()) == ([7, 18], [-19.5, 2, 3, -38])
    rows, columns, order = indices([0, 1, 2]), indices([2, 0, 1]), indices([0, 1, 2])
    do.cusparseXcoosortByColumn(handle, 3, 3, 3, rows, columns, order, scratch(do.cusparseXcoosort_bufferSizeExt(handle, 3, 3, 3, rows, columns, P)))
    assert (rows.pull(), columns.pull(), order.pull()) == ([1, 2, 0], [0, 1, 2], [1, 2, 0])
    offsets, rows, order = indices([0, 2, 3]), indices([2, 0, 1]), indices([0, 1, 2])
    space = scratch(do.cusparseXcscsort_bufferSizeExt(handle, 3, 2, 3, offsets, rows, P))
    do.cusparseXcscsort(handle, 3, 2, 3, do.cusparseCreateMatDescr(P), offsets, rows, order, space)
    assert (rows.pull(), order.pull()) == ([0, 2, 1], [1, 0, 2])


@scenario
def a_product_sees_a_matrix_that_has_changed_in_place():
    """Also after more matrices than the library keeps descriptors for."""
    handle, one, x = create(), num("S", 1), vector("S", 4, values=[1, 2, 3, 4])
    for form in ("Csr", "Coo"):
        a, y = Sparse("S", 4, 4, form, keep=lambda i, j: i == j, value=lambda i, j: 2), vector("S", 4)
        full_row = Sparse("S", 4, 4, form, keep=lambda i, j: i == 1, value=lambda i, j: 3)
        args = (handle, 0, one, a.handle, dense(x), num("S", 0), dense(y), TYPE["S"], 0)
        space = scratch(do.cusparseSpMV_bufferSize(*args, P))
        do.cusparseSpMV(*args, space)
        assert y.pull() == [2, 4, 6, 8]
        for name in ("major", "minor", "values"):
            do.cuMemcpyDtoD(getattr(a, name), getattr(full_row, name), 4 * len(getattr(a, name).flat))
        do.cusparseSpMV(*args, space)
        assert y.pull() == [0, 30, 0, 0]
    for step in range(1100):
        other = do.cusparseCreateCoo(P, 4, 4, 4, a.major, a.minor, int(a.values) + 4 * step, 2, 0, TYPE["S"])
        do.cusparseSpMV_bufferSize(*args[:3], other, *args[4:], P)
    do.cusparseSpMV(*args, space)
    assert y.pull() == [0, 30, 0, 0]


@scenario
def a_fault_ends_the_wait_for_a_result():
    handle, a, info = create(), Sparse("D", 2, 2, keep=lambda i, j: True), do.cusparseCreateCsrilu02Info(P)
    args = (handle, 2, 4, do.cusparseCreateMatDescr(P), a.values, a.major, a.minor, info)
    do.cusparseDcsrilu02_analysis(*args, 1, scratch(do.cusparseDcsrilu02_bufferSize(*args, I)))
    fault_soon()
    assert raw.cusparseXcsrilu02_zeroPivot(handle, info, ints(7)) not in (0, 9)
    do.cusparseDestroyCsrilu02Info(info)
