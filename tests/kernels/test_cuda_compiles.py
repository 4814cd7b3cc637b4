"""Every CUDA file compiles with NVRTC, which needs no GPU, in every variant that the launchers ask for."""

import os

import pytest

from voxlume.kernels.sources import FOLDER, cuda_source

if os.environ.get("CI"):  # which must not skip this test unnoticed
    from cuda.bindings import nvrtc
else:
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")

PIXELS = [{"PIXEL": p, "CHANNELS": c} for p in ("unsigned char", "unsigned short") for c in (1, 2, 3, 4)]
VOXEL_TYPES = ("signed char", "unsigned char", "short", "unsigned short", "float", "double")
VARIANTS = {
    "histogram": PIXELS,
    "clahe": PIXELS,
    "filter": [{"VALUE": name} for name in VOXEL_TYPES],
    "labels": [{"VALUE": name} for name in VOXEL_TYPES],
    "depth": [{"VALUE": "unsigned short"}, {"VALUE": "float"}],
    "convolution": [
        {"SIZE": size, "STRIDE": stride, "CHANNELS": channels}
        for size, stride, channels in ((3, 1, 4), (3, 1, 8), (3, 2, 8), (1, 1, 8))
    ],
    "icp": [{"CONFINED": 0}, {"CONFINED": 1}],
    "vote": [{"WIDE": 0}, {"WIDE": 1}],
}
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
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    assert b"warning" not in log, log.decode()
