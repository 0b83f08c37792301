"""AMD's HIP over the software GPU, with no part of our driver or compiler in between."""
import ctypes as C
import os

from blackbox import SOFTWARE_GPU, build

CLANG = os.environ["CLANG"]
HIP_LIBRARY = os.environ["HSA_PATH"] + "/lib/libamdhip64.so.6"
HIP_FLAGS = ["-x", "hip", "--offload-arch=gfx1100", "-std=c++17", "-mcode-object-version=5", "--rocm-device-lib-path=" + os.environ["HIP_DEVICE_LIB_PATH"]]


def compile_hip(source, *flags, target="gfx1100"):
    return build(CLANG, *(flag.replace("gfx1100", target) for flag in HIP_FLAGS), "--cuda-device-only", "--no-gpu-bundle-output", "-nogpuinc", *flags, source)


def compile_c(source, *flags):
    return build(CLANG, "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-nogpulib", "-mcode-object-version=5", *flags, source)


def load():
    C.CDLL(str(SOFTWARE_GPU))
    library, name = C.CDLL(HIP_LIBRARY), C.create_string_buffer(64)
    assert library.hipDeviceGetName(name, 64, 0) == 0 and name.value.startswith(b"Software GPU"), name.value
    return library


def library_path():
    """For a caller that opens HIP itself. It finds the software GPU under it."""
    load()
    return HIP_LIBRARY


def checked(status):
    assert status == 0, f"HIP error {status}"


class Module:
    def __init__(self, path):
        self.hip, self.handle = load(), C.c_void_p()
        checked(self.hip.hipModuleLoadData(C.byref(self.handle), path.read_bytes()))

    def run(self, name, threads, data, output_size, block=64):
        """Runs a kernel that takes (input, output), and gives the output."""
        hip, function, buffers = self.hip, C.c_void_p(), [C.c_void_p(), C.c_void_p()]
        checked(hip.hipModuleGetFunction(C.byref(function), self.handle, name.encode()))
        for buffer, size in zip(buffers, (len(data), output_size)):
            checked(hip.hipMalloc(C.byref(buffer), C.c_size_t(size)))
        checked(hip.hipMemcpyHtoD(buffers[0], data, C.c_size_t(len(data))))
        arguments = (C.c_void_p * 2)(*map(C.addressof, buffers))
        checked(hip.hipModuleLaunchKernel(function, threads // block, 1, 1, block, 1, 1, 0, None, arguments, None))
        output = C.create_string_buffer(output_size)
        checked(hip.hipMemcpyDtoH(output, buffers[1], C.c_size_t(output_size)))
        for buffer in buffers:
            checked(hip.hipFree(buffer))
        return output.raw
