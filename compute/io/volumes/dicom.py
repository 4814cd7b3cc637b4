"""DICOM files and series. Values are the stored ones, with larger meaning brighter."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from voxlume.compute.io.guards import Ambiguous, Unreadable, reading, require_memory, size_of
from voxlume.compute.io.pixel_layout import PixelLayout, layout_of
from voxlume.compute.io.series import choose_part
from voxlume.compute.io.volumes.dicom_frames import Frame, Header, frames_of, is_non_image, normal_of, read_header
from voxlume.compute.io.volumes.dicom_pixels import padding_range, read_stored_values, stored_range
from voxlume.compute.io.volumes.dicom_stacks import Arrangement, Stack, arrange, split_into_stacks
from voxlume.compute.model.errors import FileWarning
from voxlume.compute.model.notes import warn
from voxlume.compute.model.read_options import ReadOptions
from voxlume.kernels import progress
from voxlume.kernels.interface import Array

# How uneven the gaps between slices may be. A missing slice doubles one.
MAX_GAP_RATIO = 1.25
GAP_DECIMALS = 6  # the mean gap is rounded, to drop the error of floating point


@contextmanager
def open_dicom(path: Path, options: ReadOptions) -> Iterator[PixelLayout]:
    header = read_header(path)
    if is_non_image(header):
        raise Unreadable(f"it is a DICOM object without pixels (of the modality {header.get('Modality', 'unstated')})")
    yield read_series(path, [frames_of(path, header)], options)


def group_by_series(files: Sequence[Path]) -> list[list[Frame]]:
    """Objects that are no images, such as reports and plans, are passed over."""
    by_series_uid: dict[str, list[Frame]] = defaultdict(list)
    for count, path in enumerate(files):
        progress.report("Reading DICOM headers", count / len(files))
        with reading(path, "DICOM"):
            header = read_header(path)
            if not is_non_image(header):
                by_series_uid[header.get("SeriesInstanceUID", "")] += frames_of(path, header)
    return list(by_series_uid.values())


def read_series(path: Path, all_series: Sequence[Sequence[Frame]], options: ReadOptions) -> PixelLayout:
    """One stack of one series, from the file or folder at `path`."""
    stacks = [split_into_stacks(frames) for frames in all_series]
    series, part = choose_part([list(map(_describe, parts)) for parts in stacks], options)
    arrangement = arrange(stacks[series][part].frames)
    slices = arrangement.frames[0]
    spacing = [_slice_spacing(path, slices), *slices[0].pixel_spacing]
    _warn_of_layouts_not_applied(path, slices)

    frames = [frame for time_point in arrangement.frames for frame in time_point]
    data, nodata = _read_frames(frames)
    axes = "TZYXS"
    if len(arrangement.frames) == 1:
        axes = "ZYXS"
    elif len(slices) == 1:
        axes = "TYXS"
    else:
        data = data.reshape(len(arrangement.frames), len(slices), *data.shape[1:])
    if data.shape[-1] == 1 and len(options.axes or "") != len(axes):  # a caller's axes may name the one sample
        data = data[..., 0]
        axes = axes.removesuffix("S")
    unit = "mm" if any(spacing) else None
    metadata = _real_values(frames) | ({} if nodata is None else {"nodata": nodata})
    return layout_of(data, axes, spacing=spacing, unit=unit, metadata=metadata, doubt=_doubt(arrangement, axes))


def _real_values(frames: Sequence[Frame]) -> dict[str, Any]:
    """The entries `value_scale` and `display_range` of the metadata, as far as the middle frame gives them."""
    frame = frames[len(frames) // 2]
    header = frame.header
    slope, intercept = frame.rescale
    if not header.PhotometricInterpretation.startswith("MONOCHROME") or not slope > 0:
        return {}
    window = _stored_window(header)
    unit = "HU" if header.get("Modality") == "CT" else ""
    is_rescaled = len({frame.rescale for frame in frames}) > 1
    if header.PhotometricInterpretation == "MONOCHROME1":
        # Its values have been turned round, so real ones would mislead.
        if window is None:
            return {}
        black, white = window if is_rescaled else ((end - intercept) / slope for end in window)
        top = sum(stored_range(header)) if "PixelData" in header and not is_rescaled else 0
        return {"display_range": (top - white, top - black)}
    scale = (1.0, 0.0, unit) if is_rescaled else (float(slope), float(intercept), unit)
    entries: dict[str, Any] = {} if scale == (1, 0, "") else {"value_scale": scale}
    return entries if window is None else entries | {"display_range": window}


def _stored_window(header: Header) -> tuple[float, float] | None:
    """The first, where a file has several. None if it has none that makes sense."""
    try:
        groups = header.get("SharedFunctionalGroupsSequence") or ()
        holder = next((own for group in groups for own in group.get("FrameVOILUTSequence") or ()), header)
        centre, width = (float(np.ravel(holder.get(name))[0]) for name in ("WindowCenter", "WindowWidth"))
    except (TypeError, ValueError, IndexError):
        return None
    return (centre - width / 2, centre + width / 2) if np.isfinite(centre) and 0 < width < np.inf else None


def _describe(stack: Stack) -> str:
    name = stack.frames[0].header.get("SeriesDescription") or "unnamed"
    count = "1 image" if len(stack.frames) == 1 else f"{len(stack.frames)} images"
    return ", ".join((str(name), *stack.traits, count))


def _doubt(arrangement: Arrangement, axes: str) -> Ambiguous | None:
    if arrangement.is_timed:
        return None
    choices = tuple(letter + axes[1:] for letter in "TCZ" if letter not in axes[1:])
    problem = f"holds {len(arrangement.frames)} images at each position, and does not say how they differ."
    return Ambiguous(problem, "axes", choices)


def _slice_spacing(path: Path, slices: Sequence[Frame]) -> float | None:
    """In millimetres. Uneven gaps between files are refused, since they nearly always mean a lost file."""
    positions = [frame.position for frame in slices]
    if len(slices) == 1 or None in positions:
        return slices[0].slice_spacing
    gaps = np.diff(np.array(positions, float))
    if gaps.max() <= MAX_GAP_RATIO * gaps.min():
        return round(float(gaps.mean()), GAP_DECIMALS)
    uneven = f"slices are from {gaps.min():g} to {gaps.max():g} mm apart"
    if len({frame.path for frame in slices}) > 1:
        raise Unreadable(f"its {uneven}. A slice is missing or doubled")
    warn(f"{path}: its {uneven}, so it has no one spacing along z.", FileWarning)
    return None


def _warn_of_layouts_not_applied(path: Path, slices: Sequence[Frame]) -> None:
    first = slices[0]
    last = slices[-1]
    if "MOSAIC" in first.facts.get("ImageType", ()):
        warn(f"{path} holds Siemens mosaics: each picture is read as it is, with all slices side by side.", FileWarning)
    if "TotalPixelMatrixRows" in first.header and len(slices) > 1:
        warn(f"{path} holds the tiles of a slide, which are read as slices and not put together.", FileWarning)
    corners = [frame.facts.get("ImagePositionPatient") for frame in (first, last)]
    normal = normal_of(first.facts)
    if normal is not None and None not in corners:
        shift = np.linalg.norm(np.cross(normal, np.subtract(*np.array(corners, float))))
        if shift > max(first.pixel_spacing) > 0:
            warn(
                f"{path}: its last slice lies {shift:.3g} mm to the side of its first, as with a tilted gantry. "
                "The slices are stacked straight.",
                FileWarning,
            )


def _read_frames(frames: Sequence[Frame]) -> tuple[Array, float | None]:
    """As (frames, rows, columns, samples), with the one value that all padding is given."""
    # Stored values compare across frames only where all share one scale, which those of PET do not.
    needs_rescale = len({frame.rescale for frame in frames}) > 1
    nodata = _nodata(frames, needs_rescale)
    indices_by_file = defaultdict(list)
    for index, frame in enumerate(frames):
        indices_by_file[frame.path].append(index)

    data = None
    for count, (path, indices) in enumerate(indices_by_file.items()):
        progress.report("Reading DICOM slices", count / len(indices_by_file))
        with reading(path, "DICOM"):
            header = read_header(path)  # anew, so that no file's pixels stay in memory with its frames
            stored = read_stored_values(path, header)
            padding = padding_range(header)
            for index in indices:
                plane = stored[frames[index].number]
                values = _brighter_when_larger(plane, header, frames[index].rescale if needs_rescale else None)
                if padding is not None:
                    is_padding = (plane >= min(padding)) & (plane <= max(padding))
                    values = np.where(is_padding, np.array(nodata, values.dtype), values)
                if data is None:
                    require_memory(size_of((len(frames), *values.shape), values.itemsize))
                    data = np.empty((len(frames), *values.shape), values.dtype)
                if values.shape != data.shape[1:]:
                    raise Unreadable(f"its size differs from that of {frames[0].path.name}")
                data = data.astype(np.promote_types(data.dtype, values.dtype), copy=False)
                data[index] = values
    assert data is not None
    return data, nodata


def _brighter_when_larger(stored: Array, header: Header, rescale: tuple[float, float] | None) -> Array:
    is_inverted = header.PhotometricInterpretation == "MONOCHROME1"  # the lowest value is white
    if rescale is not None:
        slope, intercept = rescale
        values = stored.astype(np.float32) * slope + intercept
        return -values if is_inverted else values
    if not is_inverted:
        return stored
    return -stored if stored.dtype.kind == "f" else np.asarray(sum(stored_range(header)) - stored)


def _nodata(frames: Sequence[Frame], needs_rescale: bool) -> float | None:
    """Where the frames' padding values differ, the outermost, which no frame's data reaches."""
    values = []
    lies_below_data = True
    for frame in frames:
        padding = padding_range(frame.header)
        if padding is None:
            continue
        middle = sum(stored_range(frame.header)) // 2 if "PixelData" in frame.header else 0
        stored = np.array([padding[0], middle])
        value, typical = _brighter_when_larger(stored, frame.header, frame.rescale if needs_rescale else None).tolist()
        values.append(value)
        lies_below_data = value <= typical
    if not values:
        return None
    outermost: float = min(values) if lies_below_data else max(values)
    return outermost
