"""The files of a command whose inputs make one result."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from voxlume.compute.model.errors import FileWarning
from voxlume.compute.model.notes import warn
from voxlume.compute.runtime.job import TogetherRule
from voxlume.compute.workflow.output_paths import file_identity


def files_together(rule: TogetherRule, paths: Sequence[str], in_other_use: Iterable[str]) -> list[str]:
    """With each folder replaced by its files, less those that the command writes, as after an earlier run."""
    used = set(map(file_identity, in_other_use)) - {None}
    files = []
    for path in paths:
        found = rule.files_in(Path(path)) if Path(path).is_dir() else []
        for file in found:
            if file_identity(file) in used:
                warn(f"{file} is passed over, since the command names it for something else.", FileWarning)
        files += [str(file) for file in found if file_identity(file) not in used] or [path]
    return files
