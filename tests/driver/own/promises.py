"""What this driver promises beyond the recorded behaviour, mostly where it works around HIP."""

import ctypes as C
import json
import os
import pathlib
import struct

from kit.code import DIGIT, STORE, entry, kernel, launch, printer, ptx
from kit.cuda import F, I, P
from kit.memory import captured, dev, host, pack, pinned, poke, read, u64s, words
from kit.scenario import Run, do, gives, on_thread, raw, scenario
from kit.streams import capture, chain, event, graph, held, instantiate, kernel_node, listed, node_params, replay, settles, stream, warm
from kit.structures import MIB, NON_BLOCKING, IpcHandle

FOLDER = pathlib.Path(__file__).resolve().parents[1]


@scenario(start="nothing")
def every_proc_address_is_nvidias():
    def address(name, version, flags):
        cell = u64s(0)
        do.cuGetProcAddress(name, cell, version, flags, None)
        return words(cell, 1, "Q")[0]

    for name, tables in json.loads((FOLDER / "proc_address.json").read_text()).items():
        for flags, table in ((0, tables["legacy"]), (2, tables.get("per_thread", tables["legacy"]))):
            before = 0
            for version, symbol in sorted((int(version), symbol) for version, symbol in table.items()):
                assert address(name, version - 1, flags) == before, (name, version - 1, flags)
                before = C.cast(getattr(Run.library, symbol), C.c_void_p).value
                assert address(name, version, flags) == before, (name, version, flags)
            assert address(name, 13000, flags) == before, (name, flags)


@scenario
def small_blocks_are_reused_and_count_as_free():
    first = do.cuMemAlloc(P, 1000)
    do.cuMemFree(first)
    free = do.cuMemGetInfo(P, None)
    assert do.cuMemAlloc(P, 1010) == first and do.cuMemGetInfo(P, None) < free
    gives(1).cuMemsetD8(first, 0, 1011)
    do.cuMemFree(first)
    assert do.cuMemGetInfo(P, None) == free


@scenario
def an_exported_block_is_really_freed():
    keeper, exported = dev(4096), dev(4096)
    do.cuIpcGetMemHandle(IpcHandle(), exported)
    do.cuMemFree(keeper)
    do.cuMemFree(exported)
    assert do.cuMemAlloc(P, 4096) == keeper  # the cache gives its newest block first


@scenario(env={"ZLUDA_SANITIZE": "1"})
def the_sanitizer_sees_exact_sizes():
    with captured(2) as errors:
        launch(kernel(STORE), dev(1000) + 1000, 0)
        raw.cuCtxSynchronize()
    assert "store" in errors[0] and "1000" in errors[0], errors


@scenario
def a_pool_reuses_a_block_only_in_stream_order():
    first, second = stream(NON_BLOCKING), stream(NON_BLOCKING)
    with held(first):
        block = do.cuMemAllocAsync(P, MIB, first)
        do.cuMemFreeAsync(block, first)
        assert do.cuMemAllocAsync(P, MIB, second) != block
        do.cuStreamSynchronize(second)
        assert do.cuMemAllocAsync(P, MIB, first) == block


@scenario
def a_blocked_stream_holds_up_nothing_else():
    blocked, free, out = stream(NON_BLOCKING), stream(NON_BLOCKING), dev(4)
    with held(blocked):
        do.cuMemcpyHtoDAsync(out, host(pack("I", 9)), 4, blocked)
        with held(free):
            pass
        function = kernel(".global .u32 nine = 9;\n" + DIGIT)  # its first use compiles, loads and uploads
        launch(function, out, 1, stream=free)
        assert settles(raw.cuStreamQuery, free) == 0 and read(out) == [1]
    do.cuCtxSynchronize()
    assert read(out) == [9]


@scenario
def first_use_inside_a_capture():
    queue, out, function = stream(), dev(4), kernel(printer("%d\n"))
    block = dev(pack("i", 5))
    with captured(1) as output:
        replay(instantiate(capture(queue, lambda: launch(function, block, out, stream=queue))), 2)
    assert output == ["5\n5\n"]


@scenario
def a_run_of_kernels_follows_every_change():
    queue, out, digit = stream(), dev(4), kernel(DIGIT)
    owner = capture(queue, lambda: [launch(digit, out, value, stream=queue) for value in (1, 2, 3)])
    executable, nodes = instantiate(owner), listed(do.cuGraphGetNodes, owner)

    def three_launches():
        do.cuMemsetD32(out, 0, 1)
        replay(executable, 3)
        return read(out)[0]

    assert three_launches() == 123123123
    do.cuGraphExecKernelNodeSetParams(executable, nodes[1], node_params(digit, out, 7))
    assert three_launches() == 173173173
    do.cuGraphNodeSetEnabled(executable, nodes[0], 0)
    assert three_launches() == 737373


@scenario
def an_executable_can_be_destroyed_while_it_waits():
    queue, out = stream(), dev(4)
    executable = instantiate(chain(warm(DIGIT), out, 1, 2, 3)[0])
    with held(queue):
        for _ in range(3):
            do.cuGraphLaunch(executable, queue)
        do.cuGraphExecDestroy(executable)
    assert read(out) == [123123123]


@scenario
def a_handle_that_was_just_used_fails_once_another_thread_has_destroyed_it():
    queue, mark, other_mark = stream(), event(), event()
    do.cuEventRecord(mark, queue)
    on_thread(lambda: do.cuEventDestroy(mark))
    gives(400).cuEventRecord(mark, queue)
    do.cuEventRecord(other_mark, queue)
    on_thread(lambda: do.cuStreamDestroy(queue))
    gives(400).cuEventRecord(other_mark, queue)
    do.cuStreamSynchronize(0)
    on_thread(lambda: do.cuDevicePrimaryCtxReset(0))
    gives(709).cuStreamSynchronize(0)


@scenario
def a_graph_cannot_be_moved_into_itself_or_its_child():
    def move(child, parent, via):
        via.cuGraphAddNode_v2(P, parent, None, None, 0, host(struct.pack("<I12xQI", 4, child, 1).ljust(256, b"\0")))

    outer, inner = graph(), graph()
    move(inner, outer, do)
    move(outer, outer, gives(1))
    move(outer, inner, gives(1))
    replay(instantiate(outer))
    do.cuGraphDestroy(outer)


@scenario
def a_wait_for_64_bits_is_cyclic_too():
    queue, cell = stream(NON_BLOCKING), pinned(pack("Q", 2**64 - 2))
    do.cuStreamWaitValue64(queue, cell, 2**64 - 1, 0)
    gives(600).cuStreamQuery(queue)
    poke(cell, pack("Q", 1))
    assert settles(raw.cuStreamQuery, queue) == 0


@scenario
def a_full_printf_buffer_keeps_whole_lines_and_is_reported():
    do.cuCtxSetLimit(1, 1)
    function, done, queue = kernel(printer("line %d\n")), pinned(4), stream()
    with captured(1) as output, captured(2) as errors:
        launch(function, dev(pack("i", 1)), dev(4), grid=64, block=128, stream=queue)
        launch(function, dev(pack("i", 2)), done, stream=queue)
        # A wait would empty the buffer as it fills.
        settles(lambda _: 0 if words(done, 1) == [1] else 600, 0)
        do.cuCtxSynchronize()
    *older, last = output[0].splitlines()
    assert last == "line 2" and set(older) == {"line 1"} and 1000 < len(older) < 64 * 128, (last, len(older))
    assert errors[0].count("older lines are lost") == 1, errors
    gives(1).cuCtxSetLimit(1, MIB)


@scenario(env={"CUDA_LAUNCH_BLOCKING": "1"})
def a_blocking_launch_reports_its_own_fault():
    with captured(2) as errors:
        launch(kernel(entry("culprit", "", "trap;")), via=gives(719))
    assert "culprit" in errors[0] and "trapped at line" in errors[0]


@scenario(start="nothing", env={"CUDA_VISIBLE_DEVICES": "0"})
def the_environment_is_left_as_it_was():
    def get(name):
        getenv = C.CDLL(None).getenv
        getenv.restype = C.c_char_p
        return getenv(name.encode())

    do.cuInit(0)
    assert get("CUDA_VISIBLE_DEVICES") == b"0" and get("GPU_MAX_HW_QUEUES") == (os.environb.get(b"GPU_MAX_HW_QUEUES"))


@scenario
def advice_holds_for_each_page():
    pointer = do.cuMemAllocManaged(P, 3 * 4096, 1)
    do.cuMemAdvise(pointer + 4096, 1, 1, 0)
    assert [do.cuMemRangeGetAttribute(I, 4, 1, pointer + start, size) for start, size in ((0, 4096), (4096, 4096), (4096, 8192))] == [0, 1, 0]


@scenario
def a_stream_has_no_green_context():
    assert do.cuStreamGetGreenCtx(stream(), P) == 0


@scenario
def a_rectangle_of_words_is_filled():
    pointer = dev(4 * 3 * 11)
    do.cuMemsetD2D32(pointer, 12, 0x01020304, 2, 11)
    assert read(pointer, 33) == [0x01020304, 0x01020304, 0] * 11


@scenario(start="init")
def a_managed_variable_needs_no_context():
    source = ".visible .global .attribute(.managed) .u32 shared = 6;\n" + entry("twice", "", "red.global.add.u32 [shared], 6;")
    library = do.cuLibraryLoadData(P, ptx(source), None, None, 0, None, None, 0)
    pointer, size = do.cuLibraryGetManaged(P, P, library, "shared")
    assert (words(pointer, 1), size) == ([6], 4)
    do.cuDevicePrimaryCtxSetFlags_v1(0, 4)
    assert do.cuDevicePrimaryCtxGetState(0, I, I) == (4, 0)
    for expected in (12, 18):
        do.cuCtxSetCurrent(do.cuDevicePrimaryCtxRetain(P, 0))
        launch(do.cuLibraryGetKernel(P, library, "twice"))
        do.cuDevicePrimaryCtxReset(0)
        assert words(pointer, 1) == [expected]


@scenario
def an_external_event_is_recorded_by_the_graph():
    queue, start, end = stream(), event(), event()
    executable = instantiate(capture(queue, lambda: do.cuEventRecordWithFlags(end, queue, 1)))
    do.cuEventRecordWithFlags(start, 0, 0)
    gives(400).cuEventElapsedTime_v2(F, start, end)
    replay(executable)
    assert do.cuEventElapsedTime_v2(F, start, end) >= 0


@scenario
def an_export_table_gives_the_current_context():
    table, cell = do.cuGetExportTable(P, bytes.fromhex("42d85a8123f6cb478298f6e78a3aecdc")), u64s(0)
    size, unknown, get_current = words(table, 3, "Q")
    assert size == 32 and C.CFUNCTYPE(C.c_int, C.c_uint64)(get_current)(cell) == 0 and words(cell, 1, "Q") == [do.cuCtxGetCurrent(P)]
    assert C.CFUNCTYPE(C.c_int)(unknown)() == 801


SET_CONDITION = ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);" + entry(
    "count_down",
    "ptr left, u64 handle",
    "ld.global.u32 %r4, [%left]; sub.u32 %r4, %r4, 1; st.global.u32 [%left], %r4; call cudaGraphSetConditional, (%handle, %r4);",
)


def conditional(owner, after, handle, kind, size):
    """Adds a conditional node, and gives its bodies."""
    given = host(struct.pack("<I12xQIIQQ", 13, handle, kind, size, 0, do.cuCtxGetCurrent(P)).ljust(256, b"\0"))
    do.cuGraphAddNode_v2(P, owner, u64s(*after) if after else None, None, len(after), given)
    return words(words(given + 32, 1, "Q")[0], size, "Q")


@scenario
def a_conditional_node_runs_the_body_that_a_kernel_chose():
    digit, count_down = kernel(DIGIT), kernel(SET_CONDITION)
    for kind, size, value, digits in [(0, 1, 5, 1), (0, 1, 0, 0), (0, 2, 5, 1), (0, 2, 0, 2), (2, 3, 0, 1), (2, 3, 2, 3), (2, 3, 3, 0)]:
        owner, out = do.cuGraphCreate(P, 0), dev(4)
        handle = do.cuGraphConditionalHandleCreate(P, owner, do.cuCtxGetCurrent(P), 0, 0)
        chooser = kernel_node(owner, [], count_down, dev(pack("I", value + 1)), handle)
        for number, body in enumerate(conditional(owner, [chooser], handle, kind, size), 1):
            kernel_node(body, [], digit, out, number)
        replay(instantiate(owner))
        assert read(out) == [digits], (kind, size, value, read(out))


@scenario
def a_loop_starts_from_its_default_at_each_launch_and_outlives_its_graph():
    owner, out, left = do.cuGraphCreate(P, 0), dev(4), dev(4)
    handle = do.cuGraphConditionalHandleCreate(P, owner, do.cuCtxGetCurrent(P), 1, 1)
    [body] = conditional(owner, [], handle, 1, 1)
    kernel_node(body, [kernel_node(body, [], kernel(DIGIT), out, 7)], kernel(SET_CONDITION), left, handle)
    executable = instantiate(owner)
    gives(801).cuGraphClone(P, owner)
    gives(1).cuGraphDestroy(body)
    do.cuGraphDestroy(owner)
    for rounds in 3, 2:
        do.cuMemsetD32(left, rounds, 1)
        replay(executable)
    assert read(out) == [77777]


@scenario
def ptx_of_the_reported_version_of_cuda_loads():
    major, minor = divmod(do.cuDriverGetVersion(I) // 10, 100)
    kernel(STORE, version=f"{major - 4}.{minor}")
