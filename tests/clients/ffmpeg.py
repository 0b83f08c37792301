"""The system's own ffmpeg: each CUDA filter against its twin on the CPU."""

from kit.cases import case, equal
from kit.programs import ZLUDA, run, verdict

FFMPEG = ["ffmpeg", "-nostdin", "-loglevel", "error"]
ON_GPU = [ZLUDA, "run", "--", *FFMPEG, "-init_hw_device", "cuda=gpu", "-filter_hw_device", "gpu"]
WIDTH, HEIGHT = 128, 96
SOURCE = ["-f", "lavfi", "-i", f"testsrc=s={WIDTH}x{HEIGHT}:d=0.2"]


def frames(folder, *command):
    run(*command, "-y", "-f", "rawvideo", folder / "frames")
    return (folder / "frames").read_bytes()


def both(folder, before, on_gpu, on_cpu):
    gpu = frames(folder, *ON_GPU, *SOURCE, "-vf", f"{before},hwupload,{on_gpu},hwdownload,format=yuv420p")
    cpu = frames(folder, *FFMPEG, *SOURCE, "-vf", f"{before},{on_cpu}")
    equal(len(gpu), len(cpu))
    return [abs(a - b) for a, b in zip(gpu, cpu)]


@case
def overlay_gives_the_same_frames(folder):
    inputs = [*SOURCE, "-f", "lavfi", "-i", "color=red:s=16x16:d=0.2", "-filter_complex"]
    gpu = frames(folder, *ON_GPU, *inputs, "[0]format=yuv420p,hwupload[a];[1]format=yuv420p,hwupload[b];[a][b]overlay_cuda=8:8,hwdownload,format=yuv420p")
    cpu = frames(folder, *FFMPEG, *inputs, "[0]format=yuv420p[a];[1]format=yuv420p[b];[a][b]overlay=8:8")
    assert gpu == cpu != frames(folder, *FFMPEG, *SOURCE, "-vf", "format=yuv420p")


@case
def scale_to_the_nearest_pixel(folder):
    equal(max(both(folder, "format=yuv420p", "scale_cuda=256:192:interp_algo=nearest", "scale=256:192:flags=neighbor")), 0)


@case(each={limits[0]: limits for limits in [("bilinear", 4, 0.5), ("bicubic", 10, 1.2), ("lanczos", 5, 0.7)]})
def scale_with_a_filter(folder, limits):
    """The two scalers have other coefficients, so the picture is blurred first and a few levels are allowed.

    The gap is ffmpeg's own: on NVIDIA hardware the bicubic kernel gives our very bytes, and Lanczos is within one level.
    """
    algorithm, largest, mean = limits
    errors = both(folder, "format=yuv420p,gblur=sigma=2", f"scale_cuda=256:192:interp_algo={algorithm}", f"scale=256:192:flags={algorithm}")
    assert max(errors) <= largest and sum(errors) / len(errors) <= mean, (max(errors), sum(errors) / len(errors))


@case
def yadif(folder):
    """The filters treat the picture's edges differently."""
    errors = both(folder, "format=yuv420p,setfield=tff", "yadif_cuda", "yadif")
    assert errors.count(0) >= 0.99 * len(errors), errors.count(0) / len(errors)


@case
def chromakey(folder):
    """The CUDA filter works at half the resolution, so only pixels away from an edge of the key are compared."""
    gpu = frames(folder, *ON_GPU, *SOURCE, "-vf", "format=yuv420p,hwupload,chromakey_cuda=0x00ff00:0.2,hwdownload,format=yuva420p,alphaextract")
    cpu = frames(folder, *FFMPEG, *SOURCE, "-vf", "format=yuv420p,chromakey=0x00ff00:0.2,format=yuva420p,alphaextract")
    equal(len(gpu), len(cpu))
    offsets = [down * WIDTH + right for down in range(-3, 4) for right in range(-3, 4)]
    inner = [index for index in range(offsets[-1], len(cpu) - offsets[-1]) if all(cpu[index + offset] == cpu[index] for offset in offsets)]
    equal({(cpu[index], gpu[index]) for index in inner}, {(0, 0), (255, 255)})


@case
def thumbnail(folder):
    """Of four frames that turn black in steps, the one with the most typical histogram is neither the first nor the last."""
    fading = "format=yuv420p,geq=lum='if(lt(X,W*N*N/16),16,200)':cb=128:cr=128,trim=end_frame=4"
    equal(max(both(folder, fading, "thumbnail_cuda=4", "thumbnail=4")), 0)


@case
def check_agrees(folder):
    report = verdict("ffmpeg")
    equal(report["verdict"], "probably")
    assert sum(file["kernels"] for file in report["files"]) > 100
    equal({name for finding in report["findings"] for name in finding["names"]}, {"libnvidia-encode.so", "libnvcuvid.so"})
