"""The formats that can be read and written, and which one a file is in.

A new format needs a module in `images/`, `volumes/` or `clouds/`, and an entry in `FORMATS`, `WRITERS` or both.
Functions are named as text, so that a format's library is imported only when a file needs it.
"""

import os
import pkgutil
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from voxlume.compute.io.guards import Unreadable
from voxlume.compute.model.data import Mesh
from voxlume.compute.model.errors import FileError, FileWarning
from voxlume.compute.model.file_stamps import ZARR_MARKERS
from voxlume.compute.model.notes import warn
from voxlume.compute.model.read_options import ReadOptions

DataKind = Literal["image", "volume", "cloud"]
Signature = tuple[int, bytes]  # bytes at an offset

HEAD_BYTES = 256  # enough for every signature


def _imported(function: str) -> Callable[..., Any]:
    imported: Callable[..., Any] = pkgutil.resolve_name(f"voxlume.compute.io.{function}")
    return imported


class Format(NamedTuple):
    """A format that can be read.

    `reader` is `module:function` below this package, and is called with a path and `ReadOptions`.
    A cloud's reader returns a `Cloud`. Any other is a context manager that yields a `PixelLayout`.
    `mesh_reader` is called with a path, and returns a `Mesh`, or None where the file has no faces.
    """

    name: str
    reader: str
    suffixes: tuple[str, ...]
    signatures: tuple[Signature, ...] = ()
    cloud: bool = False
    mesh_reader: str | None = None

    def load(self) -> Callable[[Path, ReadOptions], Any]:
        return _imported(self.reader)

    def read_mesh(self, path: Path) -> Mesh | None:
        return None if self.mesh_reader is None else cast(Mesh | None, _imported(self.mesh_reader)(path))

    def signed(self, head: bytes) -> bool:
        """Whether a file that begins with these bytes has one of the format's signatures."""
        return any(head.startswith(signature, offset) for offset, signature in self.signatures)


class Writer(NamedTuple):
    """A format that can be written.

    `function` is `module:function` below this package, and is called with a binary file and the data.
    A cloud's writer also gets the suffix, and a binary one returns what the format could not hold, in words.
    """

    name: str
    function: str
    suffixes: tuple[str, ...]

    def load(self) -> Callable[..., Any]:
        return _imported(self.function)


def _at_start(*signatures: bytes) -> tuple[Signature, ...]:
    return tuple((0, signature) for signature in signatures)


BMP = Format("BMP", "images.pictures:open_picture", (".bmp",), _at_start(b"BM"))
COMPANION = Format("OME companion", "volumes.tiff:open_companion", (".companion.ome",))
DICOM = Format("DICOM", "volumes.dicom:open_dicom", (".dcm", ".dicom", ".ima"), ((128, b"DICM"),))
FOLDER = Format("slice folder", "volumes.folder:open_folder", ())
NUMPY = Format("NumPy", "arrays:open_numpy", (".npy",), _at_start(b"\x93NUMPY"))  # holds pixels or points
RAW = Format("raw", "arrays:open_raw", (".raw", ".dat", ".vol"))
ZARR = Format("Zarr", "volumes.zarr:open_zarr", (".zarr",))

TIFF_SIGNATURES = _at_start(b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PLY_SIGNATURES = _at_start(b"ply\n", b"ply\r", b"ply ", b"\xef\xbb\xbfply")
MRC_SUFFIXES = (".mrc", ".mrcs", ".rec", ".map", ".st", ".ali", ".preali", ".mrc.gz", ".map.gz")
TEXT_SUFFIXES = (".xyz", ".csv", ".txt", ".pts", ".tsv", ".asc")

FORMATS = (
    DICOM,  # first: its preamble may hold a TIFF header
    Format("PNG", "images.pictures:open_picture", (".png",), _at_start(b"\x89PNG\r\n\x1a\n")),
    Format("JPEG", "images.pictures:open_picture", (".jpg", ".jpeg", ".jfif"), _at_start(b"\xff\xd8\xff")),
    BMP,
    Format("WebP", "images.pictures:open_picture", (".webp",), ((8, b"WEBP"),)),
    Format("GIF", "images.pictures:open_picture", (".gif",), _at_start(b"GIF87a", b"GIF89a")),
    Format("PNM", "images.pictures:open_pnm", (".pnm", ".pbm", ".pgm", ".ppm", ".pam", ".pfm")),
    Format("TIFF", "volumes.tiff:open_tiff", (".tif", ".tiff", ".btf", ".lsm", ".stk"), TIFF_SIGNATURES),
    COMPANION,
    Format("NIfTI", "volumes.nifti:open_nifti", (".nii", ".nii.gz")),
    Format("NRRD", "volumes.nrrd:open_nrrd", (".nrrd", ".nhdr"), _at_start(b"NRRD000")),
    Format("MRC", "volumes.mrc:open_mrc", MRC_SUFFIXES),
    Format("CZI", "volumes.czi:open_czi", (".czi",), _at_start(b"ZISRAWFILE")),
    Format("ND2", "volumes.nd2:open_nd2", (".nd2",)),
    Format("LIF", "volumes.lif:open_lif", (".lif",)),
    NUMPY,
    RAW,
    ZARR,
    Format(
        "PLY",
        "clouds.ply:read_ply",
        (".ply",),
        PLY_SIGNATURES,
        cloud=True,
        mesh_reader="clouds.ply_faces:read_ply_mesh",
    ),
    Format("PCD", "clouds.pcd:read_pcd", (".pcd",), cloud=True),
    Format("LAS", "clouds.las:read_las", (".las", ".laz"), _at_start(b"LASF"), cloud=True),
    Format("E57", "clouds.e57:read_e57", (".e57",), _at_start(b"ASTM-E57"), cloud=True),
    Format("OBJ", "clouds.meshes:read_obj", (".obj",), cloud=True, mesh_reader="clouds.meshes:read_obj_mesh"),
    Format("STL", "clouds.meshes:read_stl", (".stl",), cloud=True, mesh_reader="clouds.meshes:read_stl_mesh"),
    Format("KITTI", "clouds.kitti:read_kitti", (".bin",), cloud=True),
    Format("text", "clouds.text:read_text_cloud", (*TEXT_SUFFIXES, ".xyzn", ".xyzrgb"), cloud=True),
)

WRITERS: dict[DataKind, tuple[Writer, ...]] = {
    "image": (
        Writer("PNG", "images.encoders:write_png", (".png",)),
        Writer("JPEG", "images.encoders:write_jpeg", (".jpg", ".jpeg")),
        Writer("TIFF", "volumes.tiff_writer:write_tiff", (".tif", ".tiff")),
        Writer("OME-TIFF", "volumes.tiff_writer:write_ome_tiff", (".ome.tif", ".ome.tiff")),
        Writer("NumPy", "arrays:write_numpy_pixels", (".npy",)),
    ),
    "volume": (
        Writer("TIFF", "volumes.tiff_writer:write_tiff_volume", (".tif", ".tiff")),
        Writer("OME-TIFF", "volumes.tiff_writer:write_ome_tiff_volume", (".ome.tif", ".ome.tiff")),
        Writer("NumPy", "arrays:write_numpy_pixels", (".npy",)),
    ),
    "cloud": (
        Writer("PLY", "clouds.ply:write_ply", (".ply",)),
        Writer("PCD", "clouds.pcd_writer:write_pcd", (".pcd",)),
        Writer("LAS", "clouds.las_writer:write_las", (".las",)),
        Writer("LAZ", "clouds.las_writer:write_las", (".laz",)),
        Writer("Text", "clouds.text:write_text_cloud", TEXT_SUFFIXES),
        Writer("NumPy", "arrays:write_numpy_cloud", (".npy",)),
    ),
}


def readable_suffixes(cloud: bool) -> list[str]:
    """Those of clouds, or those of images and volumes."""
    formats = [file_format for file_format in FORMATS if file_format.cloud == cloud or file_format is NUMPY]
    return [suffix for file_format in formats for suffix in file_format.suffixes]


def writable_formats(kind: DataKind) -> dict[str, tuple[str, ...]]:
    """Each format's name with its suffixes."""
    return {writer.name: writer.suffixes for writer in WRITERS[kind]}


def writable_suffixes(kind: DataKind) -> tuple[str, ...]:
    return tuple(suffix for writer in WRITERS[kind] for suffix in writer.suffixes)


def named_format(path: Path) -> Format | None:
    """The format that a file's name suggests."""
    name = path.name.lower()
    return next((file_format for file_format in FORMATS if name.endswith(file_format.suffixes)), None)


def _signed_format(head: bytes, named: Format | None) -> Format | None:
    """The format that a file's first bytes suggest."""
    signed = next((file_format for file_format in FORMATS if file_format.signed(head)), None)
    # The two letters of BMP prove little, so its reserved bytes must be zero as well.
    if signed is BMP and named is not BMP and head[6:10] != bytes(4):
        return None
    return signed


def format_of(path: Path, options: ReadOptions) -> Format:
    """By the first bytes where they tell, and otherwise by the suffix."""
    if path.is_dir():
        return ZARR if any((path / marker).exists() for marker in ZARR_MARKERS) else FOLDER
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if not head:
        raise Unreadable("the file is empty")
    if options.raw_shape is not None:
        return RAW

    named = named_format(path)
    signed = _signed_format(head, named)
    if signed is None:
        if named is None:
            raise Unreadable(
                f"{path.suffix or 'its content'} is not a format that Voxlume reads. Convert images and volumes to "
                "OME-TIFF (with Fiji's Bio-Formats, for one) and clouds to PLY or LAS",
                flag_hint="For raw voxels, give --raw-shape.",
            )
        if named.signatures and named is not DICOM:  # old DICOM files have no preamble
            raise Unreadable(
                f"it is named like a {named.name} file, but does not begin like one. It is mislabelled or damaged"
            )
        return named

    if named is not None and named not in (signed, RAW):
        mismatch = f"is named like a {named.name} file, but holds {signed.name}"
        if signed.cloud != named.cloud:
            raise Unreadable(f"it {mismatch}. Rename it to {signed.suffixes[0]}")
        warn(f"{path} {mismatch}, and is read as that.", FileWarning)
    return signed


def checked_suffix(path: str | os.PathLike[str], known: Collection[str]) -> str:
    """That of a file which is to be written, in lower case."""
    suffix = Path(path).suffix.lower()
    if suffix not in known:
        raise FileError(f"Cannot write {path}: its name must end in one of {', '.join(known)}.")
    return suffix
