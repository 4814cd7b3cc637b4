"""The bundled samples, as the File menu offers them."""

from typing import NamedTuple

from voxlume.compute.model.sources import FileSource
from voxlume.resources import SAMPLES

CHURCH_SCANS = tuple(f"synthetic-church-{station}.laz" for station in range(8))


class BundledSample(NamedTuple):
    title: str
    job: str
    file_names: tuple[str, ...]  # of a pair, the source comes first

    @property
    def sources(self) -> tuple[FileSource, ...]:
        return tuple(FileSource(str(SAMPLES / name)) for name in self.file_names)


BUNDLED_SAMPLES = (
    BundledSample("A photograph to equalize", "equalize", ("rocket.jpg",)),
    BundledSample("Nuclei to count", "detect", ("nuclei.tif",)),
    BundledSample("A cloud to thin", "sample", ("motorcycle.ply",)),
    BundledSample("Two depth frames to align", "align", ("depth-synthetic.png", "depth-measured.png")),
    BundledSample("Two scans to align (synthetic)", "align", (CHURCH_SCANS[1], CHURCH_SCANS[0])),
    BundledSample("Eight scans to join (synthetic)", "align", CHURCH_SCANS),
    BundledSample(
        "Two surveys to compare (synthetic)", "align", ("synthetic-quarry-after.laz", "synthetic-quarry-before.laz")
    ),
)
