"""Which files of a folder are scans to be aligned together."""

from contextlib import suppress
from pathlib import Path

from voxlume.compute.align.frame_folder import frames_in
from voxlume.compute.align.multiway.loading import LEAST_SCANS
from voxlume.compute.io.formats import NUMPY, named_format
from voxlume.compute.io.guards import reading
from voxlume.compute.io.reading import describe_pixels, holds_cloud
from voxlume.compute.io.volumes.file_names import visible_files
from voxlume.compute.model.errors import FileError, FileWarning
from voxlume.compute.model.notes import collecting_notes, warn
from voxlume.compute.model.read_options import DEFAULT_READ_OPTIONS
from voxlume.compute.model.wording import names_in_words

TABLE_SUFFIXES = (".txt", ".csv", ".tsv")  # beside scans of other formats, such files are notes or results


def _is_scan(path: Path) -> bool:
    file_format = named_format(path)
    if file_format is NUMPY:
        return holds_cloud(path, DEFAULT_READ_OPTIONS)
    return file_format is not None and file_format.cloud


def _holds_depth_frames(folder: Path, scan_count: int) -> bool:
    """Such a folder often has a text file for each frame, and perhaps a few clouds that were made of them.

    Scans may each have an image of their intensities, which looks like a depth frame.
    """
    with suppress(FileError):
        frames = frames_in(folder)
        if len(frames) > scan_count and not _is_scan(frames[0]):
            return describe_pixels(frames[0], DEFAULT_READ_OPTIONS).could_be_depth
    return False


def scan_files_in(folder: Path) -> list[Path]:
    """Its point clouds and meshes, in natural order. A folder of depth frames has none."""
    with reading(folder), collecting_notes():  # the job reports what is odd about a file
        files = list(filter(_is_scan, visible_files(folder)))
        tables = [path for path in files if path.suffix.lower() in TABLE_SUFFIXES]
        if files and _holds_depth_frames(folder, len(files) - len(tables)):
            return []
    if len(files) - len(tables) < LEAST_SCANS:
        return files
    if tables:
        names = names_in_words([path.name for path in tables])
        warn(f"In {folder}, the text files beside the scans are passed over: {names}.", FileWarning)
    return [path for path in files if path not in tables]
