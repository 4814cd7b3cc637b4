"""What kind of input a file is, which decides the jobs that can take it."""

from pathlib import Path

from voxlume.compute.io.formats import FOLDER
from voxlume.compute.io.guards import reading
from voxlume.compute.io.inputs import is_cloud
from voxlume.compute.io.reading import describe_pixels, find_format
from voxlume.compute.model.sources import FileSource
from voxlume.compute.runtime.job import InputKind


def is_plain_folder(source: FileSource) -> bool:
    """Whether it is a folder of slices or frames, and not a Zarr store. No pixels are read."""
    return find_format(Path(source.path), source.options) is FOLDER


def kind_of(source: FileSource) -> InputKind:
    if is_cloud(source):
        return "cloud"
    layout = describe_pixels(source.path, source.options)
    if not layout.is_image:
        return "folder" if is_plain_folder(source) else "volume"
    return "depth" if layout.could_be_depth else "image"


def holds_several_scans(source: FileSource) -> bool:
    """As an E57 file may. No points are read."""
    path = Path(source.path)
    if find_format(path, source.options).name != "E57":
        return False
    with reading(path, "E57"):
        from voxlume.compute.io.clouds.e57 import count_scans  # its library is slow to import, and may be missing

        return count_scans(path) > 1
