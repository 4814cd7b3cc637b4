"""Pixels to bytes: PNG and JPEG, with the metadata that each can hold."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from voxlume.compute.model.data import Image
from voxlume.compute.model.nodata import is_valid, nodata_of
from voxlume.compute.model.outliers import array_range
from voxlume.kernels.interface import Array

JPEG_QUALITY = 95  # of 100: beyond this, files grow much and look no better
JPEG_LONGEST_SIDE = 65_500  # pixels, as libjpeg has it
JPEG_APPLICATION_MARKERS = range(0xE0, 0xF0)
JPEG_METADATA = ("dpi", "icc_profile", "exif", "xmp")

PNG_COMPRESSION_LEVEL = 3  # zlib's, from 1 to 9: low, so that a large image is saved quickly
PNG_HEADER_BYTES = 33  # the signature and the IHDR chunk, which must come first
PNG_MAX_KEYWORD_BYTES = 79
PNG_MAX_INTEGER = 2**31 - 1
PNG_UNIT_METRE = 1
PNG_XMP_KEYWORD = "XML:com.adobe.xmp"
METRES_PER_INCH = 0.0254


def _rescale_to_unsigned(data: Array, dtype: type, metadata: Mapping[str, Any]) -> Array:
    """The data in an unsigned type, with black at 0 and white at the type's maximum. NaN and holes become black."""
    if data.dtype == dtype:
        return data
    nodata = nodata_of(metadata, data.dtype)
    black, white = _black_and_white(data, nodata)
    span = (white - black) or 1
    fractions = np.nan_to_num((data.astype(np.float64) - black) / span).clip(0, 1)
    if nodata is not None:
        fractions[data == nodata] = 0
    return np.asarray(np.rint(fractions * np.iinfo(dtype).max), dtype)


def _black_and_white(data: Array, nodata: Any) -> tuple[float, float]:
    """The type's range for integers of up to 16 bits. For others 0 and 1 if the values lie within those, else their range."""
    if data.dtype.kind in "ui" and data.itemsize <= 2:
        limits = np.iinfo(data.dtype)
        return float(limits.min), float(limits.max)
    valid = data[is_valid(np, data, nodata)]
    if not valid.size:
        return 0, 1
    low, high = array_range(valid)
    if low >= 0 and high <= 1:
        return 0, 1
    return low, high


def write_png(file: BinaryIO, image: Image) -> None:
    """In 8 bits if the data has 8, and otherwise in 16."""
    import imagecodecs  # Pillow cannot write 16-bit colour

    data = _rescale_to_unsigned(image.data, np.uint8 if image.data.itemsize == 1 else np.uint16, image.metadata)
    encoded = imagecodecs.png_encode(np.ascontiguousarray(data), level=PNG_COMPRESSION_LEVEL)
    file.write(encoded[:PNG_HEADER_BYTES])
    for name, body in _png_metadata_chunks(image.metadata):
        length = struct.pack(">I", len(body))
        checksum = struct.pack(">I", zlib.crc32(name + body))
        file.write(length + name + body + checksum)
    file.write(encoded[PNG_HEADER_BYTES:])


def _png_metadata_chunks(metadata: Mapping[str, Any]) -> Iterator[tuple[bytes, bytes]]:
    """The name and the body of each chunk."""
    if profile := metadata.get("icc_profile"):
        # The zeros end the profile's name, and choose deflate.
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(profile)
    if dpi := metadata.get("dpi"):
        pixels_per_metre = [min(round(dots / METRES_PER_INCH), PNG_MAX_INTEGER) for dots in dpi]
        yield b"pHYs", struct.pack(">IIB", *pixels_per_metre, PNG_UNIT_METRE)
    if exif := metadata.get("exif"):
        yield b"eXIf", exif.removeprefix(b"Exif\0\0")  # that prefix belongs to JPEG
    texts = {key: value.encode() for key, value in metadata.get("text", {}).items()}
    if "xmp" in metadata:
        texts[PNG_XMP_KEYWORD] = metadata["xmp"]
    for key, text in texts.items():
        keyword = key.encode("latin-1", "replace")[:PNG_MAX_KEYWORD_BYTES]
        # The zeros end the keyword, turn compression off (two), and end an empty language and an empty translation.
        yield b"iTXt", keyword + b"\0\0\0\0\0" + text


def write_jpeg(file: BinaryIO, image: Image) -> None:
    """In 8 bits, without alpha, and with colour at full resolution."""
    import imagecodecs  # unlike Pillow, it lets other threads run meanwhile

    pixels = _rescale_to_unsigned(_without_alpha(image.data), np.uint8, image.metadata)
    if max(pixels.shape[:2]) > JPEG_LONGEST_SIDE:
        raise ValueError(f"JPEG holds at most {JPEG_LONGEST_SIDE:,} pixels along a side; choose PNG or TIFF")
    encoded = imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels), JPEG_QUALITY, subsampling="444", optimize=False)
    metadata = {key: image.metadata[key] for key in JPEG_METADATA if key in image.metadata}
    described = _jpeg_with(metadata, pixels[:1, :1]) if metadata else encoded
    file.write(described[: _end_of_jpeg_metadata(described)])
    file.write(memoryview(encoded)[_end_of_jpeg_metadata(encoded) :])


def _jpeg_with(metadata: Mapping[str, Any], pixel: Array) -> bytes:
    """imagecodecs writes no metadata, so those segments are taken from this JPEG of one pixel."""
    import imageio.v3

    return bytes(imageio.v3.imwrite("<bytes>", pixel, plugin="pillow", extension=".jpg", is_batch=False, **metadata))


def _end_of_jpeg_metadata(jpeg: bytes | bytearray) -> int:
    """After the start marker and the application segments. Each of those is a marker, and a length that counts itself."""
    place = 2
    while jpeg[place + 1] in JPEG_APPLICATION_MARKERS:
        place += 2 + int.from_bytes(jpeg[place + 2 : place + 4])
    return place


def _without_alpha(data: Array) -> Array:
    if data.ndim == 2:
        return data
    is_gray = data.shape[2] < 3
    return data[..., 0] if is_gray else data[..., :3]
