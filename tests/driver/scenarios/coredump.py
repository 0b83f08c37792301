"""The settings of core dumps."""

from kit.memory import host, text, u64s, words
from kit.scenario import raw, rc, scenario, see

ON_EXCEPTION, TRIGGER_HOST, LIGHTWEIGHT, USER_TRIGGER, FILE, PIPE, FLAGS = range(1, 8)


def switches(get):
    for number, width in ((ON_EXCEPTION, 1), (TRIGGER_HOST, 1), (LIGHTWEIGHT, 1), (USER_TRIGGER, 1), (FLAGS, 4)):
        value, size = host(8), u64s(width)
        see(f"setting {number}", [get(number, value, size), words(value, 1), words(size, 1, "Q")])


@scenario
def defaults():
    for get in (raw.cuCoredumpGetAttribute, raw.cuCoredumpGetAttributeGlobal):
        switches(get)
        for number in range(9):
            size = u64s(0)
            code = get(number, None, size)
            see(f"size of {number}", [code, words(size, 1, "Q")[0] > 0 if number in (FILE, PIPE) else words(size, 1, "Q")])
        see("no size", get(ON_EXCEPTION, host(8), None))
        see("too small", get(FLAGS, host(8), u64s(1)))
        see("too large", get(ON_EXCEPTION, host(8), u64s(8)))


@scenario
def a_context_keeps_its_settings():
    rc.cuCoredumpSetAttribute(ON_EXCEPTION, host(b"\0"), u64s(1))
    rc.cuCoredumpSetAttribute(LIGHTWEIGHT, host(b"\1"), u64s(1))
    rc.cuCoredumpSetAttribute(TRIGGER_HOST, host(b"\0"), u64s(1))
    rc("global only").cuCoredumpSetAttribute(USER_TRIGGER, host(b"\0"), u64s(1))
    rc("global only").cuCoredumpSetAttribute(PIPE, "pipe", u64s(5))
    rc("no value").cuCoredumpSetAttribute(LIGHTWEIGHT, None, u64s(1))
    rc("wrong size").cuCoredumpSetAttribute(FLAGS, host(8), u64s(1))
    rc.cuCoredumpSetAttribute(FILE, "dump.core", u64s(10))
    name, size = host(1024), u64s(1024)
    see("file", [raw.cuCoredumpGetAttribute(FILE, name, size), text(name), words(size, 1, "Q")])
    switches(raw.cuCoredumpGetAttribute)
    switches(raw.cuCoredumpGetAttributeGlobal)


@scenario(start="init")
def the_process_keeps_its_settings():
    rc("no context").cuCoredumpGetAttribute(ON_EXCEPTION, host(8), u64s(1))
    rc.cuCoredumpSetAttributeGlobal(ON_EXCEPTION, host(b"\0"), u64s(1))
    rc.cuCoredumpSetAttributeGlobal(FLAGS, host(b"\2\0\0\0"), u64s(4))
    rc.cuCoredumpSetAttributeGlobal(FILE, "all.core", u64s(9))
    name = host(1024)
    see("file", [raw.cuCoredumpGetAttributeGlobal(FILE, name, u64s(1024)), text(name)])
    switches(raw.cuCoredumpGetAttributeGlobal)
