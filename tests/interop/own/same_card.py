"""OpenGL on the card that computes. llvmpipe is on none, so a stand-in for Mesa names the card and exports the buffer."""

import ctypes as C
import os

from kit.code import FILL, kernel, launch
from kit.cuda import I, P, U
from kit.graphics import SOURCES, exports
from kit.memory import attribute, host, pack, peek, read, u32s, u64s
from kit.programs import build
from kit.scenario import do, scenario

OFFSET, WORDS = 4096 + 256, 64
DOMAIN, BUS, DEVICE = 50, 33, 34


def place():
    return [attribute(DOMAIN), attribute(BUS), attribute(DEVICE)]


def mapped_buffer(pci):
    mesa = exports(C.CDLL(str(build("cc", "-shared", "-fPIC", "-Wl,-soname,libEGL.so.1", SOURCES / "mesa_stand_in.c"))))
    file = os.memfd_create("buffer")
    os.ftruncate(file, 8192)
    os.pwrite(file, pack("I", *range(WORDS)), OFFSET)
    mesa.stand_in_set(file, OFFSET, 4 * WORDS, u32s(*pci))
    resource = do.cuGraphicsGLRegisterBuffer(P, 1, 0)
    do.cuGraphicsMapResources(1, u64s(resource), 0)
    pointer, _ = do.cuGraphicsResourceGetMappedPointer_v2(P, P, resource)
    assert read(pointer, WORDS) == list(range(WORDS))
    return mesa, file, resource, pointer


@scenario
def a_buffer_on_the_same_card_is_shared():
    mesa, file, resource, pointer = mapped_buffer(place())
    launch(kernel(FILL), pointer, 100, block=WORDS)
    do.cuGraphicsUnmapResources(1, u64s(resource), 0)
    assert os.pread(file, 4 * WORDS, OFFSET) == pack("I", *range(100, 100 + WORDS))
    assert mesa.stand_in_copies(I) == 0
    do.cuGraphicsUnregisterResource(resource)


@scenario
def a_buffer_on_another_card_is_copied():
    assert mapped_buffer([7, 7, 7])[0].stand_in_copies(I) == 1


@scenario(env={"ZLUDA_SIM_DEVICES": "2"}, start="init")
def the_card_that_draws_is_named():
    do.cuCtxSetCurrent(do.cuDevicePrimaryCtxRetain(P, 1))
    mapped_buffer([do.cuDeviceGetAttribute(I, number, 1) for number in (DOMAIN, BUS, DEVICE)])
    assert do.cuGLGetDevices_v2(U, I, 1, 1) == (1, 1)


@scenario
def the_uuid_is_the_cards_place_as_vulkan_gives_it():
    uuid = host(16)
    do.cuDeviceGetUuid(uuid, 0)
    assert peek(uuid, 16) == pack("I", *place(), 0)
