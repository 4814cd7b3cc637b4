"""The readers. The public ones also take the fields of `ReadOptions`, which settle what a file leaves open."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from voxlume.compute.geometry.reference_system import without_units
from voxlume.compute.io.arrays import looks_like_cloud, map_numpy, read_numpy_cloud
from voxlume.compute.io.formats import NUMPY, ZARR, DataKind, Format, format_of
from voxlume.compute.io.guards import Unreadable, reading
from voxlume.compute.io.pixel_layout import PixelLayout
from voxlume.compute.model.data import Cloud, Image, Mesh, Volume
from voxlume.compute.model.errors import FileError, SettingError
from voxlume.compute.model.lazy import LazyArray
from voxlume.compute.model.notes import note_file_read
from voxlume.compute.model.read_options import ReadOptions
from voxlume.compute.model.settings import from_values
from voxlume.kernels.interface import Array

FilePath = str | os.PathLike[str]


def find_format(path: Path, options: ReadOptions) -> Format:
    with reading(path):
        file_format = format_of(path, options)
    if file_format is ZARR:  # its library opens the files inside, so the folder is noted as a whole
        note_file_read(path)
    return file_format


@contextmanager
def _open_pixels(
    path: Path, file_format: Format, options: ReadOptions, wanted: DataKind | None
) -> Iterator[PixelLayout]:
    """`wanted` says whether an image or a volume is expected, which helps where the file does not name its axes."""
    with reading(path, file_format.name):
        if file_format.cloud:
            raise Unreadable(f"it is a {file_format.name} point cloud, not an image or a volume")
        with file_format.load()(path, options) as layout:
            yield layout.with_named_axes(options, wanted)


@contextmanager
def open_pixel_file(name: FilePath, options: ReadOptions, wanted: DataKind | None) -> Iterator[PixelLayout]:
    path = Path(name)
    with _open_pixels(path, find_format(path, options), options, wanted) as layout:
        yield layout


class OpenVolumeFile:
    """Reads boxes from a file that stays open. A copy that is sent to another process opens it again."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.options = options
        self.format = find_format(path, options)
        self._lock = threading.Lock()
        stack = ExitStack()
        self.layout = stack.enter_context(_open_pixels(path, self.format, options, "volume"))
        weakref.finalize(self, stack.close)

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenVolumeFile, (self.path.absolute(), self.options)

    def part(self, box: tuple[slice, ...], time: int | None = None) -> Volume:
        """Of the options' time point, unless another is given."""
        time = self.options.time if time is None else time
        with self._lock, reading(self.path, self.format.name):
            return self.layout.read_volume(self.options.channel, time, box[:3])

    def __call__(self, box: tuple[slice, ...]) -> Array:
        data = self.part(box).data
        has_channels = len(box) > 3
        return data[..., box[3]] if has_channels else data


def _read_lazily(path: Path, options: ReadOptions) -> Volume:
    file = OpenVolumeFile(path, options)
    first_voxel = file.part((slice(0, 1),) * 3)
    shape = (*map(file.layout.size, "ZYX"), *first_voxel.data.shape[3:])
    return replace(first_voxel, data=cast(Array, LazyArray(shape, first_voxel.data.dtype, file)))


def read_image(path: FilePath, **options: Any) -> Image:
    """Read one picture as it is displayed, in the file's own type.

    Palettes, CMYK and the EXIF orientation are applied.

    Parameters
    ----------
    path : str or path
        The file. Its format is told from its first bytes, or else from its suffix.
    **options
        What the file leaves open, such as `series` or `axes`. They are named like the reading flags.

    Returns
    -------
    Image
        With `.data` of the shape (H, W) or (H, W, C).

    Raises
    ------
    FileError
        If the file cannot be read, or holds a stack. An `AmbiguousFileError` names the option that is needed.

    Examples
    --------
    >>> write_image("ramp.png", np.arange(6, dtype=np.uint16).reshape(2, 3))
    >>> read_image("ramp.png").data
    array([[0, 1, 2],
           [3, 4, 5]], dtype=uint16)
    """
    read_options = from_values(ReadOptions, options)
    with open_pixel_file(path, read_options, "image") as layout:
        if read_options.channel or read_options.time:
            raise SettingError(
                "An image is read with all its channels. For one channel or time point, use read_volume."
            )
        return layout.read_image()


def read_volume(
    path: FilePath, *, channel: int | None = 0, time: int = 0, lazy: bool = False, **options: Any
) -> Volume:
    """Read one channel and time point of a stack, a folder of slices or a DICOM series.

    Parameters
    ----------
    path : str or path
        The file or folder. A single picture is a volume of one slice.
    channel : int or None
        The channel, from 0. None reads all of them.
    time : int
        The time point, from 0.
    lazy : bool
        Read only the parts of `.data` that are indexed, where the format allows it: TIFF, Zarr, NumPy and raw.
    **options
        What the file leaves open, such as `series`, `axes` or `raw_shape`. They are named like the reading flags.

    Returns
    -------
    Volume
        With `.data` of the shape (Z, Y, X), or (Z, Y, X, C) for several channels, and the file's `.spacing`.

    Raises
    ------
    FileError
        If the file cannot be read. An `AmbiguousFileError` names the option that is needed.

    Examples
    --------
    >>> write_volume("stack.tif", Volume(np.zeros((5, 20, 30), np.uint8), (2.0, 0.5, 0.5), "um"))
    >>> volume = read_volume("stack.tif")
    >>> volume.data.shape, volume.spacing, volume.unit
    ((5, 20, 30), (2.0, 0.5, 0.5), 'um')
    """
    read_options = from_values(ReadOptions, {"channel": channel, "time": time, **options})
    if lazy:
        return _read_lazily(Path(path), read_options)
    with open_pixel_file(path, read_options, "volume") as layout:
        return layout.read_volume(read_options.channel, read_options.time)


def read_cloud(path: FilePath, **options: Any) -> Cloud:
    """Read a point cloud in the file's order, less the points that are not finite.

    Parameters
    ----------
    path : str or path
        The file. Of a mesh, the vertices are read; `read_mesh` gives its surface.
    **options
        What the file leaves open, such as `columns` or `decimal`. They are named like the reading flags.

    Returns
    -------
    Cloud
        With float64 `.points`, and the file's colours, normals and other fields.

    Raises
    ------
    FileError
        If the file cannot be read. An `AmbiguousFileError` names the option that is needed.

    Examples
    --------
    >>> _ = Path("scan.csv").write_text("x,y,z,intensity\\n0,0,1,7\\n2,0,1,9\\n")
    >>> cloud = read_cloud("scan.csv")
    >>> cloud.points.tolist(), list(cloud.fields)
    ([[0.0, 0.0, 1.0], [2.0, 0.0, 1.0]], ['intensity'])
    """
    read_options = from_values(ReadOptions, options)
    file = Path(path)
    file_format = find_format(file, read_options)
    with reading(file, file_format.name):
        if file_format is NUMPY:
            cloud = read_numpy_cloud(file, read_options)
        elif file_format.cloud:
            cloud = file_format.load()(file, read_options)
        else:
            raise Unreadable(f"it holds pixels ({file_format.name}), not a point cloud")
    return without_units(cloud) if read_options.local_coordinates else cloud


def read_mesh(path: FilePath) -> Mesh:
    """Read a surface from STL, OBJ or PLY. Polygons are cut into triangles.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    Mesh
        Its float64 `.vertices` are the points that `read_cloud` gives.

    Raises
    ------
    FileError
        If the file cannot be read, or has no faces.

    Examples
    --------
    >>> _ = Path("square.obj").write_text("v 0 0 0\\nv 1 0 0\\nv 1 1 0\\nv 0 1 0\\nf 1 2 3 4\\n")
    >>> read_mesh("square.obj").faces.tolist()
    [[0, 1, 2], [0, 2, 3]]
    """
    mesh = mesh_in(path, ReadOptions())
    if mesh is None:
        raise FileError(f"Cannot read {path} as a mesh: it has no faces. STL, OBJ and PLY can hold them.")
    return mesh


def mesh_in(path: FilePath, options: ReadOptions) -> Mesh | None:
    """None where the file has no faces."""
    file = Path(path)
    file_format = find_format(file, options)
    with reading(file, file_format.name):
        return file_format.read_mesh(file)


def describe_pixels(path: FilePath, options: ReadOptions, wanted: DataKind | None = None) -> PixelLayout:
    """For its shape and type only: the file is closed again."""
    with open_pixel_file(path, options, wanted) as layout:
        return layout


def holds_cloud(path: FilePath, options: ReadOptions) -> bool:
    file = Path(path)
    file_format = find_format(file, options)
    if file_format is NUMPY and not options.axes:
        with reading(file, file_format.name):
            return looks_like_cloud(map_numpy(file))
    return file_format.cloud
