"""Every CUDA file compiles with NVRTC, which needs no GPU, in every variant that the launchers ask for."""

import os

import pytest

from voxlume.kernels.sources import FOLDER, VARIANTS, cuda_source

if os.environ.get("CI"):  # which must not skip this test unnoticed
    from cuda.bindings import nvrtc
else:
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")

ARCHITECTURES = {"sm_75": (), "sm_90": pytest.mark.slow}
CASES = [
    pytest.param(file.stem, defines, architecture, marks=marks)
    for file in sorted(FOLDER.glob("*.cu"))
    for defines in VARIANTS.get(file.stem, [{}])
    for architecture, marks in ARCHITECTURES.items()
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


def test_a_variant_that_is_not_listed_is_refused():
    with pytest.raises(ValueError, match="VARIANTS"):
        cuda_source("filter", VALUE="int")
