"""Whole programs that fill vertices and a texture with CUDA, and draw them. Their pictures are left in target/interop."""

from kit.cases import case, equal
from kit.graphics import SOURCES
from kit.programs import BUILT, ZLUDA, build, nvcc, run, verdict

SHADERS = [SOURCES / "star.vert", SOURCES / "star.frag"]
FRAMES = "every pixel is right: yes\n" * 2


def command(kind):
    """The program, and its arguments after the folder for the pictures."""
    if kind == "vulkan":
        return nvcc("-arch=sm_80", SOURCES / "draw_vulkan.cu", "-lvulkan"), *(build("glslangValidator", "-V", shader) for shader in SHADERS)
    return nvcc("-arch=sm_80", SOURCES / "draw_opengl.cu", "-lEGL", "-lGL", "-lX11"), *SHADERS, kind


def draw(kind, pictures, *options):
    program, *arguments = command(kind)
    done = run(*["xvfb-run", "--auto-servernum"] * (kind == "glx"), ZLUDA, "run", *options, "--", program, pictures, *arguments)
    equal(done.stdout, FRAMES + "OpenGL has no error: yes\n" * (kind != "vulkan"))
    assert "zluda" not in done.stderr, done.stderr


@case(each={kind: kind for kind in ("egl", "glx", "vulkan")})
def pixels(folder, kind):
    pictures = BUILT.parent / "interop" / kind
    pictures.mkdir(parents=True, exist_ok=True)
    draw(kind, pictures)
    equal(verdict(command(kind)[0])["verdict"], "yes")


@case(each={kind: kind for kind in ("egl", "vulkan")})
def a_dump_of_it_replays(folder, kind):
    draw(kind, folder, "--dump", folder / "dumps")
    equal(run(ZLUDA, "replay", folder / "dumps").stdout.splitlines()[-1], "4 equal, 0 not compared, 0 different")
