"""Files are written whole or not at all, and so are the several outputs of one run."""

import os
import secrets
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, NamedTuple

from voxlume.compute.model.errors import FileError, VoxlumeError
from voxlume.kernels import progress

PARTIAL_FILES = ".voxlume-*.partial"  # the hidden names of files that are being written


class _FinishedFile(NamedTuple):
    """It is whole on the disk, but still has its hidden name."""

    partial: Path
    path: Path
    overwrite: bool


_held_back: ContextVar[list[_FinishedFile] | None] = ContextVar("held back", default=None)


def require_writable(path: Path, overwrite: bool) -> None:
    with _naming_failure(path):
        if path.is_dir():
            raise FileError(f"Cannot write {path}: it is a folder.")
        if path.exists() and not overwrite:
            raise FileError(
                f"{path} already exists. Choose another name.",
                flag_hint="To replace it, give --overwrite (overwrite=True).",
            )
        if not path.parent.is_dir():
            raise FileError(f"Cannot write {path}: the folder {path.parent} does not exist.")


def partial_files_of(path: Path) -> str:
    """The pattern of the hidden names under which this one file is written."""
    return PARTIAL_FILES.replace("*", f"{zlib.crc32(os.fsencode(path.name)):08x}-*")


def _hidden_name_for(path: Path) -> Path:
    return path.with_name(partial_files_of(path).replace("*", secrets.token_hex(6)))


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@contextmanager
def _naming_failure(name: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (VoxlumeError, progress.Cancelled):
        raise
    except Exception as error:  # libraries wrap a full disk in errors of their own
        cause = error.strerror.lower() if isinstance(error, OSError) and error.strerror else str(error)
        raise FileError(f"Cannot write {name}: {cause}. Nothing was changed.") from error


def _publish(file: _FinishedFile) -> None:
    """Give the file its name."""
    partial, path, overwrite = file
    if not overwrite:
        # Unlike a rename, a link cannot replace a file that has appeared meanwhile. Not every file system has links.
        with suppress(OSError):
            os.link(partial, path)
            return
        require_writable(path, overwrite)
    elif path.exists():
        partial.chmod(path.stat().st_mode)
    partial.replace(path)


def _take_back(file: _FinishedFile, earlier: Path) -> None:
    """Undo `_publish`, however far it has come. If there was an earlier file, it is now at `earlier`."""
    with suppress(OSError):
        if earlier.exists():
            earlier.replace(file.path)
        elif not file.partial.exists() or file.partial.samefile(file.path):
            file.path.unlink()
        _remove(earlier)  # a rename does nothing where both names are links to one file


def _publish_all(files: Sequence[_FinishedFile]) -> None:
    """Each earlier file is kept under a hidden name until the last new one is in place."""
    earlier_files = [_hidden_name_for(file.path) for file in files]
    with ExitStack() as undo:
        for file, earlier in zip(files, earlier_files, strict=True):
            with _naming_failure(file.path):
                require_writable(file.path, file.overwrite)
                undo.callback(_take_back, file, earlier)
                if file.path.exists():
                    try:
                        os.link(file.path, earlier)
                    except OSError:  # a file system without links
                        file.path.replace(earlier)
                _publish(file)
        undo.pop_all()
    for earlier in earlier_files:
        _remove(earlier)


@contextmanager
def written_together() -> Iterator[None]:
    """The files that are written inside take their names at its end: all, or after a failure or a cancellation none."""
    if _held_back.get() is not None:  # the outer one publishes them
        yield
        return
    files: list[_FinishedFile] = []
    token = _held_back.set(files)
    try:
        yield
        progress.checkpoint()
        if len(files) == 1:
            with _naming_failure(files[0].path):
                _publish(files[0])
        else:
            _publish_all(files)
    finally:
        _held_back.reset(token)
        for file in files:
            _remove(file.partial)


@contextmanager
def new_file(name: str | os.PathLike[str], overwrite: bool) -> Iterator[BinaryIO]:
    """A file that takes its name only once all of it is on the disk."""
    require_writable(Path(name), overwrite)
    path = Path(os.path.realpath(name))
    partial = _hidden_name_for(path)
    with _naming_failure(name), ExitStack() as cleanup:
        cleanup.callback(_remove, partial)
        with partial.open("xb+") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        finished = _FinishedFile(partial, path, overwrite)
        held_back = _held_back.get()
        if held_back is None:
            _publish(finished)
        else:
            held_back.append(finished)
            cleanup.pop_all()


def write_text(path: str | os.PathLike[str], text: str, overwrite: bool) -> None:
    with new_file(path, overwrite) as file:
        file.write(text.encode())


def new_folder(path: str | os.PathLike[str]) -> None:
    """It may be there already, but the folder above it must."""
    with _naming_failure(path):
        Path(path).mkdir(exist_ok=True)
