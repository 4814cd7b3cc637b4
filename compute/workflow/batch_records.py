"""What a batch remembers of each output, so that a second run skips what is done.

A record lies in a hidden folder beside its output. It is written before the work, to claim the name, and again after
it. A run that was killed therefore knows which files are its own to replace, and which are done.

Its `work` is a hash of the job, the settings and the files that these name: it says whose the output is. Its stamps say
whether the output is still current. Format 1 has no stamps.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from voxlume.compute.io.atomic import write_text
from voxlume.compute.io.guards import Unreadable
from voxlume.compute.model.file_stamps import FileStamp
from voxlume.compute.model.settings import changed_fields
from voxlume.compute.model.sources import JobState, ResultSource
from voxlume.compute.runtime.job import Summary
from voxlume.compute.workflow.stored import Limits, parsed_within

RECORDS_FOLDER = ".voxlume-batch"
FORMAT = 2
LIMITS = Limits(size=200_000_000, nesting=16)  # the stamps of a million slices, or the rows of 200,000 inputs


def record_path(output: Path) -> Path:
    return output.parent / RECORDS_FOLDER / f"{output.name}.json"


def read_record(path: Path) -> dict[str, Any]:
    """Empty if it is missing, damaged or past the limits. The batch then does without."""
    with suppress(OSError, ValueError, Unreadable):
        stored = parsed_within(LIMITS, path, json.loads)
        if isinstance(stored, dict):
            return stored
    return {}


def _size_and_time(stamp: FileStamp) -> list[int | None]:
    return [stamp.size, stamp.modified_ns]


def _entry(stamp: FileStamp) -> list[int | None]:
    """The inode can differ between the machines of a cluster. Here the status time shows a file that was swapped."""
    return [*_size_and_time(stamp), stamp.status_changed_ns, stamp.listing]


def _facts(job: str, state: JobState, stamps: Mapping[str, FileStamp]) -> list[Any]:
    """Without the defaults, so that a release with one more setting still knows what is done."""
    options = [changed_fields(source.options) for source in state.sources]
    files = [(str(Path(file).resolve()), _size_and_time(stamps[file])) for file in state.files]
    sent = [source for source in state.sources if isinstance(source, ResultSource)]
    senders = [[source.output, _facts(source.job, source.state, stamps)] for source in sent]
    return [job, changed_fields(state.settings), options, files, *senders]


class BatchRecord:
    """The state's paths are absolute."""

    def __init__(self, job: str, state: JobState, output: Path) -> None:
        self._output = output
        self._path = record_path(output)
        self._named = {file: FileStamp.of(file, whole=True) for file in state.files}
        work = hashlib.sha256(json.dumps(_facts(job, state, self._named), sort_keys=True).encode()).hexdigest()
        self._claim = {"format": FORMAT, "work": work}
        self._earlier = read_record(self._path)
        self.is_of_this_work = self._earlier.get("work") == work
        self.was_interrupted = bool(self._earlier) and "output" not in self._earlier

    def output_is_untouched(self) -> bool:
        """Whether it is as a batch left it, for whatever work."""
        return self._earlier.get("output") == _size_and_time(FileStamp.of(self._output))

    def _output_is_as_written(self) -> bool:
        return self.is_of_this_work and self.output_is_untouched()

    @property
    def summary(self) -> Summary | None:
        """That of this work, if it was finished and its output is untouched."""
        summary = self._earlier.get("summary")
        return summary if isinstance(summary, dict) and self._output_is_as_written() else None

    @property
    def has_stamps(self) -> bool:
        return isinstance(self._earlier.get("other_files"), dict)

    def files_are_unchanged(self) -> bool:
        """Those that the state names, and all others that were read or looked for, such as a camera's."""
        if self._earlier.get("named_files") != list(map(_entry, self._named.values())):
            return False
        return all(entry == _entry(FileStamp.of(path)) for path, entry in self._earlier["other_files"].items())

    def owns_output(self) -> bool:
        """Whether an output that exists was left by this same work, and so may be replaced."""
        return (self.is_of_this_work and self.was_interrupted) or self._output_is_as_written()

    def _write(self, record: Mapping[str, Any]) -> None:
        write_text(self._path, json.dumps(record), overwrite=True)

    def claim(self) -> None:
        self._write(self._claim)

    def release(self) -> None:
        """The work has failed. An earlier output is still there, and gets its record back."""
        if self._earlier:
            self._write(self._earlier)
        else:
            self._path.unlink(missing_ok=True)

    def finish(self, summary: Summary, files_read: Sequence[FileStamp]) -> None:
        done = {
            "output": _size_and_time(FileStamp.of(self._output)),
            "summary": summary,
            "named_files": list(map(_entry, self._named.values())),
            "other_files": {stamp.path: _entry(stamp) for stamp in files_read if stamp.path not in self._named},
        }
        self._write(self._claim | done)
