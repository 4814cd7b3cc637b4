"""Writing images and volumes as TIFF."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import tifffile

from voxlume.compute.io.channels import PER_CHANNEL_KEYS, for_channel
from voxlume.compute.io.volumes import tiff_imagej, tiff_ome
from voxlume.compute.io.volumes.tiff_convention import Convention, as_one_slice, convention_for
from voxlume.compute.io.volumes.tiff_metadata import NODATA_TAG_CODE
from voxlume.compute.model.data import Image, Volume

TEXT_TAG_CODES = {  # the same in TIFF and EXIF
    "ImageDescription": 270,
    "Make": 271,
    "Model": 272,
    "DateTime": 306,
    "Artist": 315,
    "Copyright": 33432,
}
XMP_TAG_CODE = 700


def write_tiff(file: BinaryIO, image: Image, prefer_ome: bool = False) -> None:
    """In the data's type. An image that has a spacing or a channel's name stores those in place of its dpi and description."""
    metadata = image.metadata
    sample_count = image.data.shape[2] if image.data.ndim == 3 else 1
    arguments = _shared_arguments(metadata) | {
        "photometric": "rgb" if sample_count > 2 else "minisblack",
        "planarconfig": "contig" if sample_count > 1 else None,
        "extrasamples": ["unassalpha"] if sample_count in (2, 4) else None,
    }
    if prefer_ome or metadata.keys() & {"spacing", *PER_CHANNEL_KEYS}:
        volume = as_one_slice(image)
        arguments |= _layout_arguments(volume, "YXS"[: image.data.ndim], convention_for(volume, prefer_ome))
    else:
        description = _text_tags(metadata).get("ImageDescription", "").encode()
        arguments |= {"description": description or None, "metadata": None}  # or tifffile would add a description
        if "dpi" in metadata:
            arguments |= {"resolution": metadata["dpi"], "resolutionunit": "inch"}
    tifffile.imwrite(file, image.data, **arguments)


def write_tiff_volume(file: BinaryIO, volume: Volume, prefer_ome: bool = False) -> None:
    """A page for each slice, or for each channel of each slice unless the channels are RGB."""
    data = volume.data
    convention = convention_for(volume, prefer_ome)
    if volume.rgb:
        axes = "ZYXS"
    elif data.ndim == 3:
        axes = "ZYX"
    elif convention == "bands":
        tifffile.imwrite(
            file,
            data[0],
            planarconfig="contig",
            metadata=None,
            photometric="minisblack",
            **_shared_arguments(volume.metadata),
        )
        return
    else:
        axes = "ZCYX"
        data = np.moveaxis(data, 3, 1)
    tifffile.imwrite(file, data, **volume_arguments(volume, axes, convention))


def volume_arguments(volume: Volume, axes: str, convention: Convention) -> dict[str, Any]:
    """For `tifffile.imwrite`."""
    colours = {"photometric": "rgb" if volume.rgb else "minisblack"}
    return _shared_arguments(volume.metadata) | colours | _layout_arguments(volume, axes, convention)


def write_ome_tiff(file: BinaryIO, image: Image) -> None:
    write_tiff(file, image, prefer_ome=True)


def write_ome_tiff_volume(file: BinaryIO, volume: Volume) -> None:
    write_tiff_volume(file, volume, prefer_ome=True)


def _layout_arguments(volume: Volume, axes: str, convention: Convention) -> dict[str, Any]:
    channel_count = volume.data.shape[3] if "C" in axes else 1
    volume = replace(volume, metadata=for_channel(volume.metadata, None, channel_count))
    if convention == "imagej":
        return tiff_imagej.writer_arguments(volume, axes)
    if convention == "ome":
        return tiff_ome.writer_arguments(volume, axes)
    return {"metadata": {"axes": axes}}


def _shared_arguments(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {"iccprofile": metadata.get("icc_profile"), "extratags": _extra_tags(metadata), "software": "Voxlume"}


def _text_tags(metadata: Mapping[str, Any]) -> dict[str, str]:
    return _exif_text(metadata.get("exif")) | dict(metadata.get("text", {}))


def _exif_text(exif: bytes | None) -> dict[str, str]:
    """The text tags in a block of EXIF, by name."""
    from PIL.Image import Exif

    tags = Exif()
    tags.load(exif or b"")
    return {name: tags[code] for name, code in TEXT_TAG_CODES.items() if isinstance(tags.get(code), str)}


def _extra_tags(metadata: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """The tags that tifffile has no argument for, each as (code, type, count, value, only on the first page)."""
    tags: list[tuple[Any, ...]] = []
    text = _text_tags(metadata)
    for name, code in TEXT_TAG_CODES.items():
        if name in text and name != "ImageDescription":
            tags.append((code, "s", 0, text[name].encode(), True))
    if "xmp" in metadata:
        tags.append((XMP_TAG_CODE, "B", len(metadata["xmp"]), metadata["xmp"], True))
    if metadata.get("nodata") is not None:
        tags.append((NODATA_TAG_CODE, "s", 0, f"{metadata['nodata']:.17g}", True))
    tags.extend(metadata.get("geotiff", []))
    return tags
