"""OpenGL and Vulkan for the scenarios of interop."""

from __future__ import annotations

import ctypes as C
import os
from typing import Any

from .cuda import U, call, unwrapped
from .memory import host, peek, u32s, u64s, words
from .programs import TESTS, build
from .scenario import KEEP

SOURCES = TESTS / "interop/programs"
PLATFORM_DEVICE, OPENGL_API = 0x313F, 0x30A2
CORE_4_5 = 0x3098, 4, 0x30FB, 5, 0x3038
DYNAMIC_DRAW = 0x88E8


class Functions:
    """Calls C functions with the arguments of `cuda.call`. Each gives its outputs, or else its result as 64 bits."""

    def __init__(self, find: Any) -> None:
        self.find = find

    def __getattr__(self, name: str) -> Any:
        function = C.CFUNCTYPE(C.c_uint64)(self.find(name))

        def called(*args: Any) -> Any:
            results: list[int] = []
            outputs = call(lambda *passed: results.append(function(*passed)) or 0, args, KEEP)[1]  # type: ignore[func-returns-value]
            return unwrapped(outputs) if outputs else results[0]

        return called


def exports(library: C.CDLL) -> Functions:
    return Functions(lambda name: C.cast(library[name], C.c_void_p).value)


class OpenGL(Functions):
    """A context of EGL's on its first device, which is current."""

    def __init__(self) -> None:
        egl = exports(C.CDLL("libEGL.so.1"))
        super().__init__(egl.eglGetProcAddress)
        devices = u64s(0)
        assert self.eglQueryDevicesEXT(1, devices, U), "EGL has no device"
        self.display = self.eglGetPlatformDisplayEXT(PLATFORM_DEVICE, words(devices, 1, "Q")[0], 0)
        egl.eglInitialize(self.display, 0, 0)
        egl.eglBindAPI(OPENGL_API)
        context = egl.eglCreateContext(self.display, 0, 0, u32s(*CORE_4_5))
        assert context, "EGL has no OpenGL 4.5"
        egl.eglMakeCurrent(self.display, 0, 0, context)

    def buffer(self, data: bytes) -> int:
        name = self.glCreateBuffers(1, U)
        self.glNamedBufferData(name, len(data), data, DYNAMIC_DRAW)
        return name

    def contents(self, buffer: int, size: int) -> bytes:
        out = host(size)
        self.glGetNamedBufferSubData(buffer, 0, size, out)
        return peek(out, size)

    def error(self) -> int:
        return self.glGetError() & 0xFFFFFFFF


def vulkan() -> Functions:
    """The functions of vulkan_side.cpp."""
    return exports(C.CDLL(str(build("c++", "-std=c++17", "-shared", "-fPIC", SOURCES / "vulkan_side.cpp", "-lvulkan"))))


def semaphores() -> Functions:
    """Vulkan's on a machine with a GPU. Without one no driver exports any, and a stand-in for libdrm has the same functions."""
    if os.path.exists("/dev/nvidiactl") or os.path.exists("/dev/kfd"):
        return vulkan()
    return exports(C.CDLL(str(build("cc", "-shared", "-fPIC", "-Wl,-soname,libdrm.so.2", SOURCES / "libdrm_stand_in.c"))))
