"""Under `zluda run` a program gets our libraries, however it asks for NVIDIA's. A decoy stands for NVIDIA's."""

import os
import sys

from kit.cases import case, equal
from kit.programs import DIST, LIBCUDA, ZLUDA, run

from .fixtures import compile_c

DECOY = "int cuDriverGetVersion(int *version) { *version = 1; return 0; }"
LINKED = 'int cuDriverGetVersion(int *), printf(const char *, ...); int main() { int v = 0; cuDriverGetVersion(&v); printf("%d", v); }'
OPENING = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **words) {
    int version = 0, (*get)(int *) = dlsym(dlopen(words[1], RTLD_NOW), "cuDriverGetVersion");
    get(&version);
    printf("%d", version);
}"""
NAMES = "libcuda.so", "libcuda.so.1", "libcuda.so.580.65.06"
OURS = "13050"


def with_decoys(folder, name, source, *options):
    """A program whose RPATH, which beats LD_LIBRARY_PATH, leads to a decoy under every name."""
    for library in NAMES:
        compile_c(folder, library, DECOY, "-shared", "-fPIC")
    return compile_c(folder, name, source, f"-L{folder}", "-Wl,--disable-new-dtags,-rpath,$ORIGIN", *options)


def gets_ours(*command, **options):
    equal(run(*command, **options).stdout, "1")
    equal(run(ZLUDA, "run", "--", *command, **options).stdout, OURS)


@case(each={name: name for name in NAMES[:2]})
def when_linked(folder, name):
    gets_ours(with_decoys(folder, "linked", LINKED, f"-l:{name}"))


@case(each={name: name for name in NAMES})
def when_opened(folder, name):
    program = with_decoys(folder, "opening", OPENING)
    gets_ours(program, name)
    gets_ours(program, folder / name)


@case
def in_a_grandchild_whose_script_resets_the_loaders_variables(folder):
    program = with_decoys(folder, "opening", OPENING)
    gets_ours("sh", "-c", 'LD_PRELOAD= LD_LIBRARY_PATH="$1" sh -c \'"$0" libcuda.so.1\' "$0"', program, folder)


@case
def but_the_users_own_preload_is_loaded(folder):
    library = compile_c(folder, "libown.so", "int getpid(void) { return 42; }", "-shared", "-fPIC")
    equal(run(ZLUDA, "run", "--", sys.executable, "-c", "import os; print(os.getpid())", env={"LD_PRELOAD": library}).stdout, "42\n")


@case
def launchers_can_be_nested_deeply(folder):
    done = run(*[ZLUDA, "run", "--"] * 20, with_decoys(folder, "opening", OPENING), "libcuda.so")
    equal((done.stdout, done.stderr), (OURS, ""))


@case
def every_library_of_ours_wins_over_an_absolute_path(folder):
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"
    for library in LIBCUDA.parent.glob("lib*.so.*"):
        decoy = compile_c(folder, library.name, DECOY, "-shared", "-fPIC")
        mapped = run(ZLUDA, "run", "--", sys.executable, "-c", script, decoy).stdout
        assert os.path.realpath(DIST / "lib" / library.name) in mapped and str(decoy) not in mapped, library
