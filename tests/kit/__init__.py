"""What the suites and benchmarks share. It needs only Python's standard library.

    cuda         the one way into libcuda, or into any C library like it
    report       selecting cases, running them side by side, and the lines that a suite prints
    cases        `@case` and its assertions, for suites of plain functions
    programs     the build under test; running and compiling programs
    scenario     the notation of scenarios, each of which runs in a process of its own
    recorded     running scenarios, and comparing them with what NVIDIA's libraries gave
    structures, memory, code, streams, images     the parts that scenarios are made of
    graphics     OpenGL and Vulkan, for the scenarios of interop
    hip          AMD's HIP on the software GPU
    yardstick    one checked launch of a kernel that a manifest describes
    twins        one source built for both our driver and HIP
    real_ptx     the PTX inside other people's programs

Python looks for packages beside the script that it runs, so each folder with a script has a link to this one.
"""
