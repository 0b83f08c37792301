"""What is left after a refused call."""

from kit.cuda import P
from kit.graphics import OpenGL
from kit.scenario import do, raw, scenario


@scenario
def a_mapped_buffer_stays_registered():
    buffer = OpenGL().buffer(bytes(16))
    do.cuGLRegisterBufferObject(buffer)
    do.cuGLMapBufferObject_v2(P, P, buffer)
    assert raw.cuGLUnregisterBufferObject(buffer) != 0
    do.cuGLUnmapBufferObject(buffer)
    do.cuGLUnregisterBufferObject(buffer)
