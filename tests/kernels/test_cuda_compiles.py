"""Every CUDA file compiles with NVRTC, which needs no GPU, in every variant that the launchers ask for."""

import os
import re

import pytest

from voxlume.kernels.sources import FOLDER, cuda_source

# CI must not skip this test unnoticed.
nvrtc = (__import__ if os.environ.get("CI") else pytest.importorskip)("cuda.bindings.nvrtc")
nvrtc = nvrtc.bindings.nvrtc if hasattr(nvrtc, "bindings") else nvrtc

PIXELS = [{"PIXEL": p, "CHANNELS": c} for p in ("unsigned char", "unsigned short") for c in (1, 2, 3, 4)]
VALUES = [{"VALUE": "unsigned short"}, {"VALUE": "float"}]
VARIANTS = {"histogram": PIXELS, "clahe": PIXELS, "filter": VALUES, "depth": VALUES, "vote": [{"WIDE": 0}, {"WIDE": 1}]}
CASES = [
    (file.stem, defines, architecture)
    for file in sorted(FOLDER.glob("*.cu"))
    for defines in VARIANTS.get(file.stem, [{}])
    for architecture in ("sm_75", "sm_90")
]


@pytest.mark.parametrize(("name", "defines", "architecture"), CASES, ids=str)
def test_compiles_without_warnings(name, defines, architecture):
    _, program = nvrtc.nvrtcCreateProgram(cuda_source(name, **defines).encode(), f"{name}.cu".encode(), 0, [], [])
    options = [b"--std=c++17", b"-ftz=true", f"-arch={architecture}".encode()]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS and not re.search(b"warning", log), log.decode()
