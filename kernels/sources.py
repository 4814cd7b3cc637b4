"""The text of the CUDA kernels. It is apart from `cuda/` so that it can be compiled where CuPy is missing."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

FOLDER = Path(__file__).parent / "cuda"

# The macros with which each file may be compiled. The tests compile all of these, and no launcher can ask for others.
_PIXELS = [
    {"PIXEL": pixel, "CHANNELS": count} for pixel in ("unsigned char", "unsigned short") for count in (1, 2, 3, 4)
]
_VOXELS = [{"VALUE": name} for name in ("signed char", "unsigned char", "short", "unsigned short", "float", "double")]
VARIANTS: Mapping[str, Sequence[Mapping[str, object]]] = {
    "histogram": _PIXELS,
    "clahe": _PIXELS,
    "filter": _VOXELS,
    "labels": _VOXELS,
    "depth": [{"VALUE": "unsigned short"}, {"VALUE": "float"}],
    "convolution": [
        {"SIZE": size, "STRIDE": stride, "CHANNELS": channels}
        for size, stride in ((3, 1), (3, 2), (1, 1))
        for channels in (4, 8)
    ],
    "icp": [{"CONFINED": 0}, {"CONFINED": 1}],
    "vote": [{"WIDE": 0}, {"WIDE": 1}],
}


def cuda_source(name: str, **defines: object) -> str:
    """A file with its includes written out, so that the disk cache, which hashes this text, sees edits to them."""
    if defines not in VARIANTS.get(name, [{}]):
        raise ValueError(f"{name}.cu with {defines} is not among the VARIANTS")
    seen = set()

    def expand(file: str) -> str:
        if file in seen:
            return ""
        seen.add(file)
        text = (FOLDER / file).read_text(encoding="utf-8")
        return re.sub(r'^#include "(.+)"$', lambda include: expand(include[1]), text, flags=re.MULTILINE)

    header = "".join(f"#define {key} {value}\n" for key, value in defines.items())
    return header + expand(f"{name}.cu")
