"""What each case does in its own process: scenarios.py NAME RAYS.ptx CALLS.ptx [ARGUMENT]. Results are worked out by hand."""

from __future__ import annotations

import ctypes as C
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from client import (
    BSPLINE,
    CALLABLES,
    CATMULL_ROM,
    EXCEPTION,
    HIT,
    LINEAR,
    MISS,
    RAYGEN,
    SLOTS,
    OptiX,
    Ray,
    Record,
    Refusal,
    Result,
    array,
    build_input,
    host,
    instance,
    packed,
    sheets,
)

from kit.cases import equal, line_of, one_line
from kit.cuda import P, U

ACCEPT, IGNORE, TERMINATE, EXIT = range(4)
NO_ANY_HIT, ENFORCE_ANY_HIT, FIRST_HIT, NO_CLOSEST_HIT, CULL_BACK = 1, 2, 4, 8, 16
FRONT, BACK, NO_INSTANCE = 254, 255, -1
MISSED = Result(90, 100)
HEAD = ".version 8.0\n.target sm_50\n.address_size 64\n"


class Stage(OptiX):
    """The programs of rays.cu and calls.cu. All scenarios that can share one pipeline, which is compiled once."""

    def __init__(self, rays: str, calls: str) -> None:
        super().__init__()
        self.rays, self.calls = (self.module(Path(path).read_text()) for path in (rays, calls))
        self.tracer, self.asker = (self.group(RAYGEN, (self.rays, f"__raygen__{name}")) for name in ("trace", "hit_object"))
        self.miss = self.group(MISS, (self.rays, "__miss__note"))
        self.hit = self.group(HIT, *((self.rays, name) for name in ("__closesthit__note", "__anyhit__count", "__intersection__sheets")))
        self.caller = self.group(RAYGEN, (self.calls, "__raygen__call"))
        self.add, self.nest = (self.group(CALLABLES, (self.calls, f"__direct_callable__{name}")) for name in ("add", "nest"))

    @cached_property
    def linked(self) -> int:
        return int(self.pipeline([self.tracer, self.asker, self.miss, self.hit, self.caller, self.add, self.nest]))

    def table_for(self, actions: Sequence[int], raygen: int = 0) -> int:
        """Hit records have the tags 10 and up, and miss records 90 and 91."""
        hits = [(self.hit, 10 + number, action) for number, action in enumerate(actions)]
        return self.binding_table((raygen or self.tracer, 0, 0), [(self.miss, 90, 0), (self.miss, 91, 0)], hits)

    def trace(self, scene: int, *rays: Ray, actions: Sequence[int] = (ACCEPT,) * 8) -> list[Result]:
        return self.results(self.start(self.linked, self.table_for(actions), scene, rays, (len(rays), 1, 1), len(rays)), len(rays))

    def call(self, callables: Sequence[Record], size: Sequence[int]) -> list[Result]:
        table = self.binding_table((self.caller, 5, 0), callables=callables)
        return self.results(self.start(self.linked, table, 0, [], size, math.prod(size) + 1), math.prod(size) + 1)

    def go_on(self, depth: int, count: int) -> list[Result]:
        """Traces through `count` triangles, with one more level for each."""
        hit, miss = self.group(HIT, (self.calls, "__closesthit__go_on")), self.group(MISS)
        table = self.binding_table((self.tracer, 0, 0), [(miss, 0, 0)], [(hit, 0, 0)])
        scene = self.build(self.triangles(range(1, count + 1)))
        return self.results(self.start(self.pipeline([self.tracer, hit, miss], depth), table, scene, [Ray(), Ray(tmin=5.5)], (2, 1, 1), 2), 2)


def sheet(tag: int, t: float, primitive: int = 0, instance: int = NO_INSTANCE, any_hits: int = 0) -> Result:
    return Result(tag, t, primitive, instance, BACK, 0.25, 0.5, any_hits)


def moved(x: float = 0, z: float = 0, scale: float = 1) -> Sequence[float]:
    return scale, 0, 0, x, 0, scale, 0, 0, 0, 0, scale, z


def closest_hit_and_miss(it: Stage) -> None:
    scene = it.build(it.triangles([3, 1, 2], flags=[NO_ANY_HIT], first=40))
    rays = Ray(), Ray(tmin=1.5), Ray(tmax=0.5, tmin=0.25, time=0.75), Ray(x=0.75, miss=1), Ray(flags=CULL_BACK), Ray(flags=NO_CLOSEST_HIT)
    equal(it.trace(scene, *rays), [sheet(10, 1, 41), sheet(10, 2, 42), Result(90, 0.5, u=0.25, v=0.75), Result(91, 100), MISSED, Result(0)])
    equal(it.trace(0, Ray()) + it.trace(it.build(it.instances()), Ray()), [MISSED] * 2)


def records_are_chosen_by_input_primitive_instance_and_ray(it: Stage) -> None:
    mesh = it.build(it.triangles([1], flags=[1]), it.triangles([2, 3], flags=[1, 1], records=[1, 0]))
    equal([hit.tag for hit in it.trace(mesh, Ray(), Ray(tmin=1.5), Ray(tmin=2.5), Ray(tmin=1.5, stride=3, offset=1))], [10, 12, 11, 17])
    equal(it.trace(it.build(it.instances(instance(mesh, id=9, offset=4))), Ray(tmin=2.5, stride=2)), [sheet(16, 3, 1, 9)])


def instances_transform_and_mask(it: Stage) -> None:
    mesh = it.build(it.triangles([1], flags=[NO_ANY_HIT]))
    near, far = instance(mesh, moved(z=1), id=7, mask=1, flags=1), instance(mesh, moved(x=-0.75, scale=2, z=3), id=1 << 27, mask=6)
    scene, in_far = it.build(it.instances(far, instance(0), near)), Result(10, 5, 0, 1 << 27, BACK, 0.5, 0.25)
    rays = Ray(), Ray(mask=2), Ray(mask=8), Ray(flags=CULL_BACK), Ray(flags=CULL_BACK, mask=2)
    equal(it.trace(scene, *rays), [sheet(10, 2, 0, 7), in_far, MISSED, sheet(10, 2, 0, 7), MISSED])


def any_hit_ignores_terminates_and_obeys_flags(it: Stage) -> None:
    one, three = it.build(it.triangles([1])), it.build(it.triangles([1, 2, 3], flags=[2]))
    equal(it.trace(three, Ray(), Ray(flags=NO_ANY_HIT), actions=[IGNORE]), [MISSED._replace(any_hits=3), sheet(10, 1)])
    equal(it.trace(one, Ray(), Ray(offset=1), actions=[ACCEPT, EXIT]), [sheet(10, 1, any_hits=101), sheet(11, 1, any_hits=1)])
    stacked = it.build(it.triangles([1, 1, 1]))
    equal([(hit.t, hit.any_hits) for hit in it.trace(stacked, Ray(), Ray(offset=1, flags=FIRST_HIT), actions=[TERMINATE, ACCEPT])], [(1, 1), (1, 101)])
    quiet = it.build(it.instances(instance(three, flags=4)))
    equal(it.trace(quiet, Ray(), Ray(flags=ENFORCE_ANY_HIT), actions=[IGNORE]), [sheet(10, 1, instance=0), MISSED._replace(any_hits=3)])


def intersection_programs_report(it: Stage) -> None:
    box = it.build(it.boxes([-9, -9, 2, 9, 9, 3], first=6))
    scene = it.build(it.instances(instance(box, moved(x=-1, scale=2), id=4)))
    near, far = Result(10, 4, 6, 4, 2, 0.625, 0.25), Result(10, 6, 6, 4, 3)
    rays = Ray(), Ray(tmin=5), Ray(tmax=5, flags=NO_ANY_HIT), Ray(flags=FIRST_HIT), Ray(offset=1), Ray(offset=2)
    want = zip((near, far, near, far, MISSED, far._replace(tag=12)), (40202, 30101, 30000, 101, 20002, 1))
    equal(it.trace(scene, *rays, actions=[ACCEPT, IGNORE, TERMINATE]), [result._replace(any_hits=count) for result, count in want])


def hit_objects(it: Stage) -> None:
    scene = it.build(it.instances(instance(it.build(it.triangles([2], first=3)), id=8, offset=1)))
    got = it.results(it.start(it.linked, it.table_for([IGNORE, ACCEPT], it.asker), scene, [Ray(), Ray(x=2, miss=1)], (2, 1, 1), 6), 6)
    hit = sheet(11, 2, 3, 8, 101)
    equal(got, [hit._replace(kind=1), hit, Result(77), Result(91, 100), Result(91, 100), Result(77)])


def curves(it: Stage) -> None:
    """Each runs along x from 0 to 1, at a depth of 3. The pipeline has the closest-hit program from another group."""
    assert it.linked
    for kind, places in {LINEAR: (0, 1), BSPLINE: (-1, 0, 1, 2), CATMULL_ROM: (-1, 0, 1, 2)}.items():
        built_in = it.BuiltinISModuleGet(it.context, host(bytes(40)), it.options, packed("4I", kind, 0, 0, 0), P)
        it.hit = it.group(HIT, (it.rays, "__closesthit__note"), (0, None), (built_in, None))
        hit, miss = it.trace(it.build(it.curve(kind, [(x, 0.2, 3, 0.5) for x in places])), Ray(), Ray(y=0.8))
        equal((hit.tag, hit.t, hit.u, hit.kind < FRONT, miss), (10, 2.6, 0.25, True, MISSED))


def vertices_move(it: Stage) -> None:
    scene = it.build(it.instances(instance(it.build(it.triangles([1], [3], [7], flags=[1]), keys=3))))
    equal([hit.t for hit in it.trace(scene, *(Ray(time=time) for time in (0, 0.25, 0.75, 1.5)))], [1, 2, 5, 100])


def refit_and_compaction(it: Stage) -> None:
    emitted = it.device(bytes(8))
    scene = it.build(it.triangles(range(1, 51), flags=[1]), emit=emitted)
    size = int.from_bytes(it.cuda.download(emitted, 8), "little")
    assert size < it.last_size, (size, it.last_size)
    equal(it.build(it.triangles(range(60, 10, -1), flags=[1]), update=scene), scene)
    compact = it.AccelCompact(it.context, 0, scene, it.cuda.cuMemAlloc(P, size), size, P)
    it.cuda.cuMemsetD8(scene, 0xFF, it.last_size)
    equal(it.trace(compact, Ray()), [sheet(10, 11, 49)])


def delay(it: Stage, stream: int) -> object:
    """Holds a stream back for a while. Keep the result until then."""
    it.cuda.cuLaunchHostFunc(stream, function := C.CFUNCTYPE(None, C.c_void_p)(lambda _: time.sleep(0.5)), 0)
    return function


def a_build_follows_its_stream(it: Stage) -> None:
    vertices, later, stream = it.device(sheets([1])), it.device(sheets([2])), it.cuda.cuStreamCreate(P, 1)
    mesh = it.triangles(vertices, count=1, flags=[1])
    _kept = delay(it, stream)
    it.cuda.cuMemcpyDtoDAsync(vertices, later, 48, stream)
    scene = it.build(mesh, stream=stream)
    it.cuda.cuStreamSynchronize(stream)
    equal(it.trace(scene, Ray()), [sheet(10, 2)])


def launches_on_two_streams_keep_their_parameters(it: Stage) -> None:
    scenes, table = [it.build(it.triangles([z], flags=[1])) for z in (1, 2)], it.table_for([ACCEPT])
    counts = 20000, 1
    started = [it.start(it.linked, table, scene, [Ray()] * count, (count, 1, 1), count, it.cuda.cuStreamCreate(P, 1)) for scene, count in zip(scenes, counts)]
    equal([set(it.results(address, count)) for address, count in zip(started, counts)], [{sheet(10, 1)}, {sheet(10, 2)}])


def a_launch_is_captured_and_a_build_is_not(it: Stage) -> None:
    mesh, stream, results = it.triangles([1], flags=[1]), it.cuda.cuStreamCreate(P, 1), it.device(bytes(32))
    parameters, table, pipeline = it.parameters(0, [Ray()], results), it.table_for([ACCEPT]), it.linked
    it.cuda.cuStreamBeginCapture(stream, 2)
    it.Launch(pipeline, stream, parameters, 24, table, 1, 1, 1)
    refused(7800, "capturing", lambda: it.build(mesh, stream=stream))
    graph = it.cuda.cuGraphInstantiateWithFlags(P, it.cuda.cuStreamEndCapture(stream, P), 0)
    it.cuda.cuMemcpyHtoD(parameters, array("Q", [it.build(mesh)]), 8)
    it.cuda.cuGraphLaunch(graph, stream)
    equal(it.results(results, 1), [sheet(10, 1)])


def callables_nest_in_a_launch_of_three_axes(it: Stage) -> None:
    *got, beyond = it.call([(it.add, 100, 0), (it.nest, 3, 2), (it.add, 20, 0)], (7, 5, 3))
    equal(got, [Result(5, 0, (z + 100, (z + y + 20) * 3, z + 20)[x % 3], 3) for z in range(3) for y in range(5) for x in range(7)])
    equal((beyond.tag, [result.tag for result in it.call([], (0, 1, 1))]), (0xEEEEEEEE, [0xEEEEEEEE]))


def closest_hit_programs_trace_again(it: Stage) -> None:
    equal(it.go_on(10, 9), [Result(876543210, 1), Result(8765, 6)])


def a_pipeline_outlives_its_parts(it: Stage) -> None:
    text, options = HEAD + ".entry __raygen__empty() { ret; }", host(bytes(40))
    module, task = it.ModuleCreateWithTasks(it.context, options, it.options, text, len(text), 0, 0, P, P)
    equal((it.TaskExecute(task, host(bytes(8)), 1, U), it.ModuleGetCompilationState(module, U)), (0, 0x2364))
    # Cycles passes descriptions of only zeros, and uses the groups that it gets.
    it.ProgramGroupGetStackSize(it.group(0), sizes := (C.c_uint * 7)(*[9] * 7), it.linked)
    it.PipelineSetStackSize(it.linked, 0, 0, sum(sizes), 2)
    it.DeviceContextSetCacheEnabled(it.context, 1)
    it.DeviceContextSetCacheLocation(it.context, "cache")
    assert it.DeviceContextGetProperty(it.context, 0x2006, U, 4) >= 1 << 27
    scene, table = it.build(it.triangles([1], flags=[1])), it.table_for([ACCEPT])
    for destroy, handles in {it.ModuleDestroy: (it.rays, it.calls), it.ProgramGroupDestroy: (it.tracer, it.hit)}.items():
        for handle in handles:
            destroy(handle)
    started = it.start(it.linked, table, scene, [Ray()], (1, 1, 1), 1)
    it.PipelineDestroy(it.linked)
    it.DeviceContextDestroy(it.context)
    equal(it.results(started, 1), [sheet(10, 1)])


def refused(status: int, words: str, work: Callable[[], object]) -> None:
    """The work must fail with the status, and leave one line on stderr, which has the words."""
    with tempfile.TemporaryFile("w+") as log:
        usual = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            got: object = ("no refusal", work())
        except Refusal as refusal:
            got = refusal.args[0]
        finally:
            os.dup2(usual, 2)
        log.seek(0)
        lines = log.read().splitlines()
    equal((words, got, [words in line for line in lines], lines), (words, status, [True], lines))


def bad_tables_and_handles(it: Stage) -> None:
    before, name = list(it.table), C.CFUNCTYPE(C.c_char_p, C.c_int)(it.table[0])
    refused(7802, "has 376 bytes", lambda: it.query(87, 376))
    refused(7801, "ABI 93", lambda: it.query(93, 400))
    equal((list(it.table), all(before), name(7801)), (before, True, b"OPTIX_ERROR_UNSUPPORTED_ABI_VERSION"))
    it.ModuleDestroy(it.rays)
    it.ProgramGroupDestroy(it.miss)
    refused(7001, "optixModuleDestroy: the handle of the module", lambda: it.ModuleDestroy(it.rays))
    refused(7001, "optixProgramGroupCreate: the handle of the module", lambda: it.group(MISS, (it.rays, "__miss__note")))
    refused(7001, "optixPipelineCreate: the handle of the program group", lambda: it.pipeline([it.tracer, it.miss]))
    refused(7001, "optixLaunch: the handle of the pipeline", lambda: it.Launch(it.tracer, 0, 0, 0, host(bytes(64)), 1, 1, 1))
    refused(7001, "is null", lambda: it.SbtRecordPackHeader(it.tracer, 0))
    it.DeviceContextDestroy(it.context)
    refused(7051, "the handle of the device context", lambda: it.module(HEAD))


def bad_modules(it: Stage) -> None:
    def program(body: str, name: str = "__raygen__a()") -> str:
        return f"{HEAD}.visible .entry\n{name}\n{{\n.reg .b32 r;\n{body}\n}}\n"

    broken, log, size, heard = program("frob.b32 r;"), C.create_string_buffer(b"#" * 12), (C.c_size_t * 1)(8), []
    callback = C.CFUNCTYPE(None, C.c_uint, C.c_char_p, C.c_char_p, C.c_size_t)(lambda *arguments: heard.append(arguments))
    it.DeviceContextSetLogCallback(it.context, callback, 5, 2)
    refused(7200, f".ptx:{line_of(broken, 'frob')}:1: error", lambda: it.module(broken, log, size))
    [(level, _, message, data)] = heard
    equal((level, data, log.raw, size[0]), (2, 5, b"module-\0####\0", len(message)))
    one_line(message.decode(), "frob")
    refused(7200, "is not PTX", lambda: it.module("\x7fNCP"))
    refused(7200, "never closed", lambda: it.module(program("{")))
    refused(7200, "has parameters", lambda: it.module(program("", "__miss__a(.param .u32 n)")))
    refused(7200, "which no ray generation program may", lambda: it.module(program("call _optix_terminate_ray, ();")))
    refused(7200, "reserved", lambda: it.module(program(".reg .b32 %$level;")))
    refused(7800, "`_optix_get_ray_colour`", lambda: it.module(program("call (r), _optix_get_ray_colour, ();")))
    refused(7001, 'no miss program named "__raygen__trace"', lambda: it.group(MISS, (it.rays, "__raygen__trace")))
    refused(7001, 'named "a; }\\n"', lambda: it.group(MISS, (it.rays, "a; }\n")))
    lonely = it.module(program("call elsewhere;") + ".extern .func elsewhere();")
    refused(7251, "`elsewhere`", lambda: it.pipeline([it.group(RAYGEN, (lonely, "__raygen__a"))]))
    twice = [it.group(RAYGEN, (it.module(program(f"mov.b32 r, {n};") + ".visible .func f() { }"), "__raygen__a")) for n in (1, 2)]
    refused(7251, "`f` is defined twice", lambda: it.pipeline(twice))
    refused(7001, "trace depth is 32", lambda: it.pipeline([it.tracer], 32))


def bad_geometry(it: Stage) -> None:
    mesh = it.build(it.triangles([1, 2]))
    refused(7001, "primitive 1 of build input 0 has a coordinate", lambda: it.build(it.triangles([1, math.nan])))
    refused(7001, "primitive 0 of build input 1 has a coordinate", lambda: it.build(it.boxes([0] * 6), it.boxes([math.nan] * 6)))
    refused(7001, "transform of instance 0", lambda: it.build(it.instances(instance(mesh, moved(x=math.nan)))))
    refused(7001, "uses SBT record 2", lambda: it.build(it.triangles([1], flags=[0, 0], records=[2])))
    refused(7001, "a vertex buffer, 44 bytes at 0x1000, is not in device memory", lambda: it.build(it.triangles(0x1000, count=1)))
    refused(7001, "is no acceleration structure's", lambda: it.build(it.instances(instance(it.device(bytes(128))))))
    refused(7001, "the output buffer has 64 bytes", lambda: it.build(it.triangles([1]), size=64))
    refused(7001, "optixAccelCompact: the output buffer has 64", lambda: it.AccelCompact(it.context, 0, mesh, it.device(bytes(64)), 64, P))
    refused(7001, "an update must keep", lambda: it.build(it.triangles([1, 2, 3]), update=mesh))
    refused(7001, "differ in type", lambda: it.build(it.triangles([1]), it.boxes([0] * 6)))
    equal(it.trace(mesh, Ray(flags=NO_ANY_HIT)), [sheet(10, 1)])


def bad_launches(it: Stage) -> None:
    record, pipeline, parameters = it.records([(it.tracer, 0, 0)]), it.linked, it.device(bytes(24))

    def launch(raygen: int = record, stride: int = 48, size: Sequence[int] = (1, 1, 1), parameters: int = parameters) -> None:
        it.Launch(pipeline, 0, parameters, 24, packed("PPPII32x", raygen, 0, record, stride, 2), *size)

    refused(7001, "a null address for its ray generation", lambda: launch(raygen=0))
    refused(7001, "no multiple of 16 for its miss", lambda: launch(stride=40))
    refused(7001, "shorter than a header", lambda: launch(stride=16))
    refused(7001, "2^30 threads", lambda: launch(size=(1 << 16, 1 << 16, 1 << 31)))
    refused(7001, "the buffer of launch parameters", lambda: launch(parameters=0x1000))


def what_we_lack_is_named(it: Stage) -> None:
    for name in SLOTS[40:]:
        refused(7800, "Open Image Denoise", getattr(it, name))
    refused(7800, "optixAccelRelocate", it.AccelRelocate)
    refused(7800, "continuation callable", lambda: it.group(CALLABLES, (0, None), (it.calls, "__continuation_callable__a")))
    refused(7800, "kind 0x2423", lambda: it.group(EXCEPTION, (it.rays, "__exception__a")))
    refused(7800, "type 0x2146", lambda: it.build(build_input(0x2146, "")))
    refused(7800, "end caps", lambda: it.build(it.curve(BSPLINE, [(x, 0, 0, 1) for x in range(4)], end_caps=1)))
    refused(7800, "geometry flag 0x8", lambda: it.build(it.triangles([1], flags=[9])))
    level = it.build(it.instances(instance(it.build(it.triangles([1])))))
    refused(7800, "only one level", lambda: it.build(it.instances(instance(level))))
    # Cycles goes on with the handle, and must not get a scene that lacks the object.
    handle = (C.c_uint64 * 1)()
    refused(7800, "motion transform", lambda: it.ConvertPointerToTraversableHandle(it.context, it.device(array("f", [0] * 40)), 0x21C3, handle))
    refused(7800, "optixAccelBuild: a motion transform", lambda: it.build(it.instances(instance(handle[0]))))


def fault(it: Stage, which: str) -> None:
    """Each of these ends a launch."""
    scene = it.build(it.triangles([1]))
    faults: dict[str, Callable[[], object]] = {
        "hit": lambda: it.trace(scene, Ray(offset=1), actions=[ACCEPT]),
        "miss": lambda: it.trace(scene, Ray(x=2, miss=2)),
        "callable": lambda: it.call([(it.nest, 0, 1)], (1, 1, 1)),
        "header": lambda: it.call([(it.miss, 0, 0)], (1, 1, 1)),
        "flag": lambda: it.trace(scene, Ray(flags=64)),
        "depth": lambda: it.go_on(10, 10),
    }
    faults[which]()


if __name__ == "__main__":
    globals()[sys.argv[1]](Stage(*sys.argv[2:4]), *sys.argv[4:])
