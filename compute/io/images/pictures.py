"""Reading PNG, JPEG, BMP, WebP, GIF and PNM as they are displayed: with palettes, CMYK and EXIF orientation applied."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageSequence

from voxlume.compute.io.guards import require_bytes, require_memory, size_of
from voxlume.compute.io.images.encoders import PNG_XMP_KEYWORD
from voxlume.compute.io.pixel_layout import PixelLayout, layout_of
from voxlume.compute.model.read_options import ReadOptions
from voxlume.kernels.interface import Array

Image.MAX_IMAGE_PIXELS = None  # Pillow refuses 180 MP outright; `require_bytes` judges by the file and the memory

# A header that claims more bytes of pixels than this for each byte of the file is refused. Each limit is meant to
# let a picture of one flat colour pass.
MAX_COMPRESSION_RATIO = {
    "PNG": 1100 * 8 * 4,  # that of deflate, times 8 palette pixels in a byte, times the 4 bytes of RGBA
    "JPEG": 5000,
    "MPO": 5000,
    "BMP": 1000,
    "GIF": 2800 * 4,  # that of LZW with 12 bits, times the 4 bytes of RGBA
    "WEBP": 2800 * 4,
}
# But a frame need not cover its canvas, and flat WebP takes next to no bytes. So these may always claim this much.
MAX_UNCHECKED_BYTES = {"GIF": 200_000_000, "WEBP": 200_000_000}
PNG_BIT_DEPTH_OFFSET = 24  # in bytes: after the signature, and IHDR's length, name, width and height
JPEG_END = b"\xff\xd9"  # a file without it may be truncated, which only Pillow notices
GRAY_MODES = ("1", "L", "LA", "I;16")  # in Pillow's names

# The orientations of EXIF and TIFF, 1 to 8, by what undoes them.
UPRIGHT = 1
TRANSPOSED = (5, 6, 7, 8)
COLUMNS_REVERSED = (2, 3, 6, 7)
ROWS_REVERSED = (3, 4, 7, 8)


def apply_orientation(data: Array, orientation: int, row_axis: int = 0) -> Array:
    """A view that is upright, by an EXIF or TIFF orientation. The columns are the axis after `row_axis`."""
    column_axis = row_axis + 1
    if orientation in TRANSPOSED:
        data = data.swapaxes(row_axis, column_axis)
    if orientation in COLUMNS_REVERSED:
        data = np.flip(data, column_axis)
    if orientation in ROWS_REVERSED:
        data = np.flip(data, row_axis)
    return data


@contextmanager
def open_picture(path: Path, _: ReadOptions) -> Iterator[PixelLayout]:
    """PNG, JPEG, BMP, WebP or GIF, through Pillow. An animation is a stack, with a slice for each frame."""
    with Image.open(path, formats=("PNG", "JPEG", "BMP", "WEBP", "GIF")) as picture:
        _require_plausible_size(picture, path, 1)  # counting the frames may already decode one
        frame_count = _frame_count(picture)
        _require_plausible_size(picture, path, frame_count)

        if frame_count > 1:
            data = _read_frames(picture)
            assumption = f"is an animation, whose {frame_count} frames are read as slices. They may be time points."
            yield layout_of(data, "ZYXS"[: data.ndim], assumption=assumption)
        else:
            data = _read_pixels(picture, path)
            orientation = picture.getexif().get(ExifTags.Base.Orientation, UPRIGHT)
            data = apply_orientation(data, orientation)
            metadata = _read_metadata(picture, transposed=orientation >= min(TRANSPOSED))
            yield layout_of(data, "YXS"[: data.ndim], metadata=metadata)


def _require_plausible_size(picture: Image.Image, path: Path, frame_count: int) -> None:
    format_name = str(picture.format)
    sample_count = len(_display_mode(picture))  # the mode has a letter for each
    claimed_bytes = size_of((frame_count, *picture.size), sample_count)
    if claimed_bytes > MAX_UNCHECKED_BYTES.get(format_name, 0):
        require_bytes(claimed_bytes, path.stat().st_size, MAX_COMPRESSION_RATIO[format_name])
    require_memory(2 * claimed_bytes)  # Pillow's pixels, and the array that they are copied to


def _frame_count(picture: Image.Image) -> int:
    if picture.format == "MPO":  # a JPEG with a camera's previews, which are no stack
        return 1
    return getattr(picture, "n_frames", 1)


def _display_mode(picture: Image.Image) -> str:
    """Pillow's mode for the picture as it is displayed: gray or RGB, with alpha if anything is transparent."""
    mode = "L" if picture.mode in GRAY_MODES else "RGB"
    if picture.has_transparency_data:
        mode += "A"
    return mode


def _read_frames(picture: Image.Image) -> Array:
    frames = [np.asarray(frame.convert(_display_mode(frame))) for frame in ImageSequence.Iterator(picture)]
    return np.stack(frames)


def _read_pixels(picture: Image.Image, path: Path) -> Array:
    if picture.format == "JPEG" and picture.mode in ("L", "RGB") and (encoded := path.read_bytes()).endswith(JPEG_END):
        import imagecodecs  # the same decoder, but without Pillow's copy, during which no other thread can run

        return np.asarray(imagecodecs.jpeg8_decode(encoded))
    picture.load()  # finds truncation, and PNG's metadata after the pixels
    if picture.mode == "I;16" and not picture.has_transparency_data:
        return np.asarray(picture)
    if picture.format == "PNG" and _pillow_misreads_png(picture, path):
        import imagecodecs

        return np.asarray(imagecodecs.png_decode(path.read_bytes()))
    mode = _display_mode(picture)
    return np.asarray(picture if picture.mode == mode else picture.convert(mode))


def _pillow_misreads_png(picture: Image.Image, path: Path) -> bool:
    """It cuts 16-bit colour to 8 bits, and misses the transparent value of gray with 2 or 4."""
    with path.open("rb") as file:
        head = file.read(PNG_BIT_DEPTH_OFFSET + 1)
    bit_depth = head[PNG_BIT_DEPTH_OFFSET]
    return bit_depth == 16 or (bit_depth < 8 and picture.mode == "L" and picture.has_transparency_data)


def _read_metadata(picture: Image.Image, transposed: bool) -> dict[str, Any]:
    """What a writer can store again. The orientation is left out: it has been applied, and must not be applied twice."""
    exif = picture.getexif()
    exif.pop(ExifTags.Base.Orientation, None)
    icc_profile = picture.info.get("icc_profile")
    if picture.mode == "CMYK":  # the profile describes the inks, not the RGB that is read
        icc_profile = None
    xmp = picture.info.get("xmp")
    png_text = getattr(picture, "text", {})
    metadata = {
        "dpi": _read_dpi(picture, transposed),
        "icc_profile": icc_profile,
        "exif": exif.tobytes() if len(exif) else None,
        "xmp": xmp if xmp and b"tiff:Orientation" not in xmp else None,
        "text": {key: str(value) for key, value in png_text.items() if key != PNG_XMP_KEYWORD},
    }
    return {key: value for key, value in metadata.items() if value}


def _read_dpi(picture: Image.Image, transposed: bool) -> tuple[float, float] | None:
    """(x, y) of the upright picture."""
    dpi = picture.info.get("dpi")
    if dpi and min(dpi) > 0:
        x, y = map(float, dpi)
        return (y, x) if transposed else (x, y)
    return None


@contextmanager
def open_pnm(path: Path, _: ReadOptions) -> Iterator[PixelLayout]:
    """The Netpbm family: PBM, PGM, PPM, PAM and PFM. Several images in one file are a stack."""
    import netpbmfile

    with netpbmfile.NetpbmFile(path) as file:
        is_bitmap = file.magicnumber in ("P1", "P4")
        is_float = file.magicnumber in ("PF", "Pf")
        max_values_per_byte = 8 if is_bitmap else 1
        require_bytes(size_of(file.shape, 1), path.stat().st_size, max_values_per_byte)
        data = file.asarray()
        if is_float:  # stored from the bottom up
            data = data[::-1]
        if is_bitmap:  # 1 is black
            data = data == 0
        yield layout_of(data, file.axes.replace("I", "Z"))
