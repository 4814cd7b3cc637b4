"""Turning whatever a broken file provokes into a message that names the file and the cause."""

import logging
import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from voxlume.compute.model.errors import AmbiguousFileError, FileError, VoxlumeError
from voxlume.compute.model.notes import note_file_read
from voxlume.kernels.progress import Cancelled

LEAST_CHECKED_BYTES = 64 << 20  # asking for the free memory takes six system calls, which a batch of photos feels
SIZE_UNITS = ("bytes", "kB", "MB", "GB", "TB", "PB", "EB")
MOST_DETAIL = 200  # characters of a library's own message, which may quote the whole file

# The packages that an install leaves out where they have no wheel, each with what its build needs.
OPTIONAL_PACKAGES = {"pye57": "a C++ compiler and Xerces-C"}

# What stops the work, and is no fault of a file.
INTERRUPTIONS = (Cancelled, KeyboardInterrupt, SystemExit, GeneratorExit)


class Unreadable(Exception):
    """Raised by a format's reader with the cause alone. `reading` adds the file's name, and makes it a `FileError`."""

    def __init__(self, cause: str, flag_hint: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.flag_hint = flag_hint


class Ambiguous(Exception):
    """Raised by a format's reader, for `reading` to make an `AmbiguousFileError` of. `problem` follows the file's name."""

    def __init__(self, problem: str, option: str, choices: tuple[str, ...] = (), labels: tuple[str, ...] = ()) -> None:
        super().__init__(problem)
        self.problem = problem
        self.option = option
        self.choices = choices
        self.labels = labels


def size_in_words(size: float) -> str:
    power = min(int(math.log10(max(size, 1)) // 3), len(SIZE_UNITS) - 1)
    return f"{size / 1000**power:.4g} {SIZE_UNITS[power]}"


def require_memory(size: float) -> None:
    if size < LEAST_CHECKED_BYTES:
        return
    free = psutil.virtual_memory().available
    if size > free:
        raise Unreadable(f"it claims {size_in_words(size)} of data, and only {size_in_words(free)} of memory is free")


def require_bytes(size: float, present: int, most_compression: float = 1) -> None:
    """Refuse a header that claims more than the file or the memory holds, before anything is allocated."""
    if size > present * most_compression:
        raise Unreadable(
            f"its header claims {size_in_words(size)} of data, but only {size_in_words(present)} are there. "
            "The file is truncated or damaged; copy or export it again"
        )
    require_memory(size)


def size_of(shape: Iterable[int], item_bytes: int) -> int:
    """In Python's own integers, which a damaged header cannot overflow."""
    return math.prod(map(int, shape)) * item_bytes


def _missing_library(error: ImportError) -> str:
    package = error.name
    if isinstance(error, ModuleNotFoundError) and package in OPTIONAL_PACKAGES:
        return (
            f"it needs the Python package {package}, which is installed with Voxlume only where it has a wheel. "
            f"Convert the file, or run `pip install {package}`, whose build needs {OPTIONAL_PACKAGES[package]}."
        )
    return f"a library is missing ({error}). Install Voxlume again."


@contextmanager
def reading(path: Path, format_name: str = "") -> Iterator[None]:
    """Every file is read inside this. Whatever goes wrong comes out as a `FileError` that names the file."""
    try:
        if not path.is_dir():  # of a folder, the files that are read count
            note_file_read(path)
        yield
    except (VoxlumeError, *INTERRUPTIONS):
        raise
    except Ambiguous as error:
        raise AmbiguousFileError(
            f"{path} {error.problem}", error.option, error.choices, path=str(path), labels=error.labels
        ) from None
    except Unreadable as error:
        sentence = error.cause if error.cause.endswith("?") else f"{error.cause}."
        raise FileError(f"Cannot read {path}: {sentence}", flag_hint=error.flag_hint) from None
    except ImportError as error:
        raise FileError(f"Cannot read {path}: {_missing_library(error)}") from error
    except MemoryError as error:
        raise FileError(f"Cannot read {path}: it does not fit in memory.") from error
    except (
        BaseException
    ) as error:  # libraries raise nearly every type on damaged input; a panic in Rust is no `Exception`
        if isinstance(error, OSError) and error.strerror:
            raise FileError(f"Cannot read {path}: {error.strerror.lower()}.") from error
        detail = " ".join(str(error).split())[:MOST_DETAIL] or type(error).__name__
        raise FileError(
            f"Cannot read {path}: it is truncated, damaged or not a valid {format_name} file ({detail})."
        ) from error


@contextmanager
def refusing_logged_damage(logger: str, signs: tuple[str, ...]) -> Iterator[None]:
    """For libraries that only log damage, and go on with zeros or fewer slices. `signs` are words of such log lines."""
    complaints = []
    this_thread = threading.get_ident()

    def intercept(record: logging.LogRecord) -> bool:
        if record.thread != this_thread:
            return True
        if any(sign in record.getMessage().lower() for sign in signs):
            complaints.append(record.getMessage())
        return False

    logging.getLogger(logger).addFilter(intercept)
    try:
        yield
    finally:
        logging.getLogger(logger).removeFilter(intercept)
    if complaints:
        detail = complaints[0].rpartition("> ")[2]  # without the repr of the library's object
        raise Unreadable(f"it is truncated or damaged ({detail[:MOST_DETAIL]})")
