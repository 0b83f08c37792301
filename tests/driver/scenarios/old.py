"""Entry points that a later version replaced, and the deprecated interfaces. Programs built with old toolkits link to these."""

from kit.code import ADD, DIGIT, FILL, STORE, entry, kernel, launch, module, params, ptx, xyz
from kit.cuda import ByValue, I, P, U
from kit.images import array, pitched, tex
from kit.memory import attribute, current, dev, file_with, host, memory_operations, pack, peek, pinned, read, result, u32s, u64s, words
from kit.scenario import begin, do, family, in_process, raw, rc, scenario, see, val
from kit.streams import chain, event, graph, instantiate, replay, stream
from kit.structures import Array2D, IpcHandle, layout

Array2DOld, Array3DOld = layout("w:u h:u format:u channels:u"), layout("w:u h:u d:u format:u channels:u flags:u")
KernelNodeOld = layout("func grid:u*3 block:u*3 shared:u params extra")
Launch = layout("func grid:u*3 block:u*3 shared:u stream params")
SCALE = entry("scale", "ptr out, f32 factor", "cvt.rn.f32.u32 %f0, %gid; mul.f32 %f0, %f0, %factor; st.global.f32 [%out_at], %f0;")
TWICE = ".visible .func (.reg .u32 y) twice(.reg .u32 x)\n{\n  add.u32 y, x, x;\n  ret;\n}"
CALLER = ".extern .func (.reg .u32 y) twice(.reg .u32 x);\n" + entry(
    "caller", "ptr out", "mov.u32 %r0, 21; call (%r1), twice, (%r0); st.global.u32 [%out], %r1;"
)


@scenario(start="init")
def context_stack():
    context = do.cuCtxCreate(P, 0, 0)
    see("popped", rc.cuCtxPopCurrent_v1(P) == context)
    val("after the pop").cuCtxGetCurrent(P)
    rc.cuCtxPushCurrent_v1(context)
    see("pushed", current() == context)
    see("it works", read(dev(pack("I", 7))))
    rc.cuCtxDestroy_v1(context)
    val("after destroy").cuCtxGetCurrent(P)


@scenario(start="init")
def context_of_the_first_version():
    context = rc.cuCtxCreate_v1(P, 0, 0)
    see("is current", current() == context)
    val.cuCtxGetApiVersion(context, U)
    val.cuCtxGetDevice(I)
    rc.cuCtxSynchronize()
    rc.cuCtxDestroy_v1(context)
    val("after destroy").cuCtxGetCurrent(P)


@scenario(start="init")
def primary_context():
    for _ in range(2):
        do.cuDevicePrimaryCtxRetain(P, 0)
    for step in ("first", "second", "one too many"):
        rc(step).cuDevicePrimaryCtxRelease_v1(0)
        val(step).cuDevicePrimaryCtxGetState(0, U, I)
    do.cuDevicePrimaryCtxRetain(P, 0)
    rc.cuDevicePrimaryCtxReset_v1(0)
    val("reset").cuDevicePrimaryCtxGetState(0, U, I)
    rc("device 5").cuDevicePrimaryCtxReset_v1(5)


@scenario
def total_memory_in_32_bits():
    see("the total, or all ones if that is less", rc.cuDeviceTotalMem_v1(U, 0) == min(do.cuDeviceTotalMem(P, 0), 0xFFFFFFFF))
    rc("device 5").cuDeviceTotalMem_v1(U, 5)


@scenario
def memory_in_32_bits():
    """These calls take 32-bit addresses and sizes, and a context of the second version refuses them."""
    buffer, line, loaded, copy = host(256), array("u8", 1, 16), module(".global .u32 word;"), host(256)
    rc.cuMemAlloc_v1(U, 16)
    rc.cuMemAllocPitch_v1(U, U, 16, 2, 4)
    rc.cuMemFree_v1(256)
    rc.cuMemGetInfo_v1(U, U)
    rc.cuMemGetAddressRange_v1(U, U, 256)
    rc.cuMemAllocHost_v1(P, 16)
    rc.cuMemHostGetDevicePointer_v1(U, pinned(16), 0)
    rc.cuModuleGetGlobal_v1(U, U, loaded, "word")
    rc.cuArrayCreate_v1(P, Array2DOld(4, 2, 1, 1))
    rc.cuArray3DCreate_v1(P, Array3DOld(4, 2, 2, 1, 1, 0))
    rc.cuArrayGetDescriptor_v1(Array2DOld(), line)
    rc.cuArray3DGetDescriptor_v1(Array3DOld(), line)
    for name, args in (
        ("HtoD", (256, buffer, 4)),
        ("DtoH", (buffer, 256, 4)),
        ("DtoD", (256, 512, 4)),
        ("HtoA", (line, 0, buffer, 4)),
        ("AtoH", (buffer, line, 0, 4)),
        ("2D", (copy,)),
        ("3D", (copy,)),
    ):
        getattr(rc, f"cuMemcpy{name}_v1")(*args)
        getattr(rc, f"cuMemcpy{name}Async_v1")(*args, 0)
    rc.cuMemcpyDtoA_v1(line, 0, 256, 4)
    rc.cuMemcpyAtoD_v1(256, line, 0, 4)
    rc.cuMemcpyAtoA_v1(line, 0, line, 8, 4)
    rc.cuMemcpy2DUnaligned_v1(copy)
    for bits in (8, 16, 32):
        getattr(rc, f"cuMemsetD{bits}_v1")(256, 1, 4)
        getattr(rc, f"cuMemsetD2D{bits}_v1")(256, 16, 1, 2, 2)
    ref = do.cuModuleGetTexRef(P, tex("1d", name="picture").module, "picture")
    rc.cuTexRefSetAddress_v1(U, ref, 512, 16)
    rc.cuTexRefSetAddress2D_v1(ref, Array2DOld(4, 2, 1, 1), 512, 512)
    rc.cuTexRefGetAddress_v1(U, ref)


@scenario
def destroy_stream_and_event():
    queue, mark, out = stream(), event(), dev(4)
    launch(kernel(STORE), out, 5, stream=queue)
    do.cuEventRecord(mark, queue)
    rc.cuEventDestroy_v1(mark)
    rc.cuStreamDestroy_v1(queue)
    result("the work still ran", out)
    rc("null").cuEventDestroy_v1(0)
    rc("null").cuStreamDestroy_v1(0)


@scenario
def linker():
    state, out, source = rc.cuLinkCreate_v1(0, None, None, P), dev(4), ptx(CALLER)
    rc.cuLinkAddData_v1(state, 1, source, len(source) + 1, "caller.ptx", 0, None, None)
    rc.cuLinkAddFile_v1(state, 1, file_with(ptx(TWICE)), 0, None, None)
    image, _ = do.cuLinkComplete(state, P, P)
    launch(do.cuModuleGetFunction(P, do.cuModuleLoadData(P, image), "caller"), out)
    result("linked call", out)


@scenario
def host_register():
    pointer = host(pack("I", *range(1024)))
    rc.cuMemHostRegister_v1(pointer, 4096, 2)
    alias = do.cuMemHostGetDevicePointer(P, pointer, 0)
    launch(kernel(ADD), alias, alias + 40, 1, block=3)
    do.cuCtxSynchronize()
    see("host sees", words(pointer, 4))
    rc("again").cuMemHostRegister_v1(pointer, 4096, 2)
    rc.cuMemHostUnregister(pointer)


def open_memory(data):
    begin("context")
    pointer = rc.cuIpcOpenMemHandle_v1(P, ByValue(IpcHandle(tuple(data))), 1)
    see("reads", read(pointer, 2))
    rc.cuIpcCloseMemHandle(pointer)


@scenario
def ipc():
    handle = IpcHandle()
    do.cuIpcGetMemHandle(handle, dev(pack("I", 8, 9)))
    in_process("importer", open_memory, list(handle.data))


def stream_memory_operations(suffix):
    """These work only where attribute 92 says so, which on NVIDIA's driver takes an option of the kernel module."""
    out, queue, supported = dev(24), stream(), attribute(92)
    for name, args in (
        ("WriteValue32", (out, 7, 0)),
        ("WaitValue32", (out, 0, 0)),
        ("WriteValue64", (out + 8, 1 << 40 | 8, 0)),
        ("WaitValue64", (out + 8, 0, 0)),
        ("BatchMemOp", (1, memory_operations((2, out + 16, 9, 0)), 0)),
    ):
        see(f"{name}: 0 if supported, else 801", getattr(raw, f"cuStream{name}{suffix}")(queue, *args) == (0 if supported else 801))
    do.cuCtxSynchronize()
    see("written if supported", read(out, 3, "Q") == ([7, 1 << 40 | 8, 9] if supported else [0, 0, 0]))


family(stream_memory_operations, memory_operations=("_v1",), memory_operations_per_thread=("_ptsz",))


@scenario
def stream_capture():
    queue, digit, out = stream(), kernel(DIGIT), dev(4)
    val("idle").cuStreamGetCaptureInfo_v1(queue, I, None)
    rc.cuStreamBeginCapture_v1(queue)
    launch(digit, out, 3, stream=queue)
    status, number = rc.cuStreamGetCaptureInfo_v1(queue, I, P)
    see("status, same id as the second version gives", [status, do.cuStreamGetCaptureInfo(queue, I, P, None, None, None)[1] == number])
    replay(instantiate(do.cuStreamEndCapture(queue, P)), 2)
    result("digits", out)


@scenario
def kernel_nodes():
    owner, fill, out = graph(), kernel(FILL), dev(16)

    def short(base, block):
        """Followed by bytes that would be a bad kernel and context if they were read."""
        return host(bytes(KernelNodeOld(fill, xyz(1), xyz(block), 0, params(out, base))) + b"\xee" * 16)

    node, back = rc.cuGraphAddKernelNode_v1(P, owner, None, 0, short(10, 4)), host(b"\xee" * 72)
    rc.cuGraphKernelNodeGetParams_v1(node, back)
    about = KernelNodeOld.from_address(back)
    see("read back", [about.func == fill, *about.pick("grid block shared"), peek(back + 56, 16).hex()])
    replay(rc.cuGraphInstantiate_v1(P, owner, None, None, 0))
    result("as added", out, 4)
    rc.cuGraphKernelNodeSetParams_v1(node, short(20, 3))
    executable = instantiate(owner)
    replay(executable)
    result("changed in the graph", out, 4)
    rc.cuGraphExecKernelNodeSetParams_v1(executable, node, short(30, 2))
    replay(executable)
    result("changed in the executable", out, 4)


@scenario
def graph_update():
    digit, out, outcome = kernel(DIGIT), dev(4), u32s(77)
    executable = instantiate(chain(digit, out, 1, 2)[0])
    for label, digits in (("new arguments", (3, 4)), ("one node more", (5, 6, 7))):
        rc(label).cuGraphExecUpdate_v1(executable, chain(digit, out, *digits)[0], u64s(0), outcome)
        see(f"{label}: result", words(outcome, 1))
        replay(executable)
    result("digits", out)


@scenario
def launch_with_a_float_on_a_stream():
    scale, out, queue = kernel(SCALE), dev(24), stream()
    do.cuFuncSetBlockShape(scale, 3, 1, 1)
    do.cuParamSetv(scale, 0, pack("Q", out), 8)
    rc.cuParamSetf(scale, 8, 1.5)
    do.cuParamSetSize(scale, 12)
    rc.cuLaunchGridAsync(scale, 2, 1, queue)
    do.cuParamSetf(scale, 8, -4.0)
    result("the launch took its arguments when it was made", out, 6, "f")
    rc("grid 0").cuLaunchGridAsync(scale, 0, 1, queue)
    rc("null function").cuParamSetf(0, 0, 1.0)
    rc("far beyond the parameters").cuParamSetf(scale, 1 << 20, 1.0)


@scenario
def launch_with_a_texture_reference():
    probe, out = tex("2d", name="picture"), dev(16)
    ref = do.cuModuleGetTexRef(P, probe.module, "picture")
    do.cuTexRefSetArray(ref, array("f32", 4, 4, 4), 1)
    rc.cuParamSetTexRef(probe.function, -1, ref)
    do.cuFuncSetBlockShape(probe.function, 1, 1, 1)
    do.cuParamSetv(probe.function, 0, pack("Q", out, dev(pack("f", 1.5, 2.5).ljust(32, b"\0")), 0), 24)
    do.cuParamSetSize(probe.function, 24)
    do.cuLaunch(probe.function)
    result("texel", out, 4, "f")


@scenario
def launch_on_a_list_of_devices():
    fill, out = kernel(FILL), dev(16)
    rc.cuLaunchCooperativeKernelMultiDevice(Launch(fill, xyz(2), xyz(2), 0, stream(), params(out, 40)), 1, 0)
    result("memory", out, 4)
    rc("null stream").cuLaunchCooperativeKernelMultiDevice(Launch(fill, xyz(2), xyz(2), 0, 0, params(out, 50)), 1, 0)
    rc("no devices").cuLaunchCooperativeKernelMultiDevice(Launch(), 0, 0)
    rc("unknown flag").cuLaunchCooperativeKernelMultiDevice(Launch(fill, xyz(2), xyz(2), 0, stream(), params(out, 60)), 1, 8)


@scenario
def texture_reference_without_a_module():
    ref, handle = rc.cuTexRefCreate(P), array("s16", 2, 4, 4)
    rc.cuTexRefSetArray(ref, handle, 1)
    see("array reads back", do.cuTexRefGetArray(P, ref) == handle)
    val.cuTexRefGetFormat(I, I, ref)
    rc.cuTexRefDestroy(ref)
    rc("null").cuTexRefCreate(None)
    rc("null").cuTexRefDestroy(0)


@scenario
def texture_reference_on_pitched_memory():
    probe, memory = tex("2d", name="picture"), pitched("f32", 1, 4, 4)
    rc.cuTexRefSetAddress2D_v2(do.cuModuleGetTexRef(P, probe.module, "picture"), Array2D(4, 4, 32, 1), memory.handle, memory.pitch)
    probe.show("fetches", [(0.5, 0.5), (3.5, 1.5), (1.5, 9.0)], channels=1)
