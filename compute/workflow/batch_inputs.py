"""Which entries of a folder a batch takes. It names the others in a warning."""

from collections.abc import Hashable, Iterable, Sequence, Set
from pathlib import Path

from voxlume.compute.io.formats import COMPANION, NUMPY, named_format
from voxlume.compute.io.guards import reading
from voxlume.compute.io.reading import FilePath
from voxlume.compute.io.volumes.file_names import natural_sort_key
from voxlume.compute.model.errors import FileError, FileWarning
from voxlume.compute.model.notes import warn
from voxlume.compute.model.wording import names_in_words
from voxlume.compute.runtime.job import Job
from voxlume.compute.workflow.batch_records import RECORDS_FOLDER, record_path
from voxlume.compute.workflow.batch_summary import SUMMARY_FILE
from voxlume.compute.workflow.output_paths import file_identity


def _can_read(job: Job, path: Path) -> bool:
    file_format = named_format(path)
    if file_format is None or file_format is COMPANION or path.name == SUMMARY_FILE:
        return False
    if file_format is NUMPY:
        return True
    return "cloud" in job.takes if file_format.cloud else job.takes != ("cloud",)


def _was_made_by_a_batch(path: Path) -> bool:
    if path.name == SUMMARY_FILE:
        return file_identity(path.with_name(RECORDS_FOLDER)) is not None
    return any(map(file_identity, (record_path(path), path / RECORDS_FOLDER)))


def _warn_of_passed_over(folder: Path, job: Job, entries: Sequence[Path]) -> None:
    subfolders = [path.name for path in entries if path.is_dir()]
    if subfolders:
        text = f"In {folder}, the subfolders are passed over: {names_in_words(subfolders)}."
        warn(text, FileWarning, flag_hint="To take the files in them too, give --recursive.")
    files = [path.name for path in entries if not path.is_dir()]
    if files:
        text = f"In {folder}, the files that {job.name} does not read are passed over: {names_in_words(files)}."
        warn(text, FileWarning)


def _inputs_below(folder: Path, job: Job, used: Set[Hashable], visited: set[Hashable] | None) -> list[Path]:
    """With `visited`, also those of its subfolders. It keeps links from leading round in a circle."""
    with reading(folder):
        entries = sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=natural_sort_key)
        found = [path for path in entries if _can_read(job, path)]
        others = [path for path in entries if not _can_read(job, path) and not _was_made_by_a_batch(path)]
        others = [path for path in others if file_identity(path) not in used]
        subfolders = [] if visited is None else [path for path in others if path.is_dir()]
        _warn_of_passed_over(folder, job, [path for path in others if path not in subfolders])
    if visited is not None:
        visited.add(file_identity(folder))
        for subfolder in subfolders:
            if file_identity(subfolder) not in visited:
                found += _inputs_below(subfolder, job, used, visited)
    return found


def inputs_in(folder: Path, job: Job, in_other_use: Iterable[FilePath] = (), recursive: bool = False) -> list[Path]:
    """The files that the job could read, and Zarr folders.

    No warning names what is hidden, what a batch has made, or what is `in_other_use`, such as the recipe.
    """
    used = set(map(file_identity, in_other_use)) - {None}
    found = _inputs_below(folder, job, used, set() if recursive else None)
    if not found:
        raise FileError(f"{folder} holds no file that {job.name} can read.")
    return found


def subfolders_of(paths: Iterable[Path], folder: Path) -> dict[str, str]:
    """For `Batch.subfolders`, of inputs that lie below that folder."""
    return {str(path): "/".join(path.parent.relative_to(folder).parts) for path in paths}


def has_only_subfolders(folder: Path, job: Job) -> bool:
    """Whether its inputs, if it has any, all lie in subfolders."""
    with reading(folder):
        entries = [path for path in folder.iterdir() if not path.name.startswith(".")]
        return any(path.is_dir() for path in entries) and not any(_can_read(job, path) for path in entries)
