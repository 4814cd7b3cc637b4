"""Every CUDA file compiles with NVRTC, which needs no GPU, in every variant that the launchers ask for."""

import os

import pytest

from voxlume.kernels.sources import FOLDER, VARIANTS, cuda_source

if os.environ.get("CI"):  # which must not skip this test unnoticed
    from cuda.bindings import nvrtc
else:
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")

CUPY_OPTIONS = (b"-ftz=true", b"--device-as-default-execution-space")  # which it adds to ours
FILES = {file.stem: VARIANTS.get(file.stem, [{}]) for file in sorted(FOLDER.glob("*.cu"))}
CASES = [
    *((name, defines, "sm_75") for name, variants in FILES.items() for defines in variants),
    # The lines for newer cards are the same in all variants of a file.
    *(pytest.param(name, variants[0], "sm_90", marks=pytest.mark.slow) for name, variants in FILES.items()),
]


@pytest.mark.parametrize(("name", "defines", "architecture"), CASES, ids=str)
def test_compiles_without_warnings(name, defines, architecture):
    _, program = nvrtc.nvrtcCreateProgram(cuda_source(name, **defines).encode(), f"{name}.cu".encode(), 0, [], [])
    options = [b"--std=c++17", *CUPY_OPTIONS, f"-arch={architecture}".encode()]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    assert b"warning" not in log, log.decode()


def test_a_variant_that_is_not_listed_is_refused():
    with pytest.raises(ValueError, match="VARIANTS"):
        cuda_source("filter", VALUE="int")
