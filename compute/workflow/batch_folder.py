"""The folder that batches write into, one after another or at the same time.

Beside the records lies an index. It holds the input that each name was given to, the rows of the summary, the values
that all files share, the corrections of single files, and stamps of the corrected inputs and of plots. Whoever writes an
output or the summary holds a lock for it, which the system releases if the process is killed.
"""

import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import locket  # type: ignore[import-untyped]

from voxlume.compute.io.atomic import PARTIAL_FILES, partial_files_of, require_writable, write_text
from voxlume.compute.model.errors import FileError
from voxlume.compute.model.file_stamps import FileStamp
from voxlume.compute.model.sources import JobState
from voxlume.compute.runtime.job import Job, Summary
from voxlume.compute.workflow.batch_names import output_names, pooled_table_names
from voxlume.compute.workflow.batch_pooling import write_pooled_table
from voxlume.compute.workflow.batch_records import FORMAT, RECORDS_FOLDER, read_record, record_path
from voxlume.compute.workflow.batch_summary import (
    SUMMARY_FILE,
    is_row,
    merged_rows,
    output_name,
    read_summary,
    write_summary,
)
from voxlume.compute.workflow.output_paths import places_of
from voxlume.kernels import progress

Values = Mapping[str, Any]  # of some settings

LOCK_POLL_SECONDS = 0.1  # between looks at Cancel, while another batch holds a lock
ABANDONED_SECONDS = 3600  # a partial file that has not grown for so long has no writer


@contextmanager
def sole_writer_of(output: Path) -> Iterator[None]:
    """Waits while another batch works on that output."""
    lock = locket.lock_file(str(record_path(output).with_suffix(".lock")), timeout=LOCK_POLL_SECONDS)
    with ExitStack() as held:
        with suppress(OSError):  # some cluster file systems have no locks, and one batch at a time needs none
            while True:
                try:
                    held.enter_context(lock)
                    break
                except locket.LockError:
                    progress.report("Waiting for another batch")
        yield


def remove_partial_files_of(output: Path) -> None:
    """Those that a killed run has left. It is for the output's sole writer to call."""
    for path in (output, record_path(output)):
        for leftover in path.parent.glob(partial_files_of(path)):
            with suppress(OSError):
                leftover.unlink()


class _Index(NamedTuple):
    owners: dict[str, str]  # each output's name with its input, as `places_of` gives it
    rows: list[Summary]
    common_values: Mapping[str, Values] = {}  # by a hash of what they were found for
    corrections: Mapping[str, Values] = {}  # by the names of the outputs
    pooled_table: str = ""  # its name, once one has been written
    stamps: Mapping[str, Values] = {}  # a file's size and time, by a key


def _tables_in(stored: object) -> dict[str, Values]:
    return (
        {key: values for key, values in stored.items() if isinstance(values, dict)} if isinstance(stored, dict) else {}
    )


def _stamp_of(path: str) -> Values:
    stamp = FileStamp.of(path)
    return {"size": stamp.size, "modified_ns": stamp.modified_ns}


def _owners_in(rows: Sequence[Summary]) -> dict[str, str]:
    results = [row for row in rows if row["output"]]
    return dict(zip(map(output_name, results), places_of(row["input"] for row in results), strict=True))


class BatchFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._summary = path / SUMMARY_FILE
        self._index = record_path(self._summary)  # no output has that name

    def _read_index(self) -> _Index:
        stored = read_record(self._index)
        owners = stored.get("owners")
        rows = stored.get("rows")
        if isinstance(owners, dict) and isinstance(rows, list):
            return _Index(
                {name: str(owner) for name, owner in owners.items()},
                list(filter(is_row, rows)),
                _tables_in(stored.get("common_values")),
                _tables_in(stored.get("corrections")),
                Path(str(stored.get("pooled_table", ""))).name,
                _tables_in(stored.get("stamps")),
            )
        rows = read_summary(self.path)  # 0.1.0 kept no index
        return _Index(_owners_in(rows), rows)

    def _write_index(self, index: _Index) -> None:
        write_text(self._index, json.dumps({"format": FORMAT, **index._asdict()}), overwrite=True)

    def _names_for(self, job: Job, states: Sequence[JobState], subfolders: Sequence[str], index: _Index) -> list[str]:
        pooled = {index.pooled_table: str(self._index)} if index.pooled_table else {}  # an owner that is no input
        return output_names(job, states, subfolders, self.path, index.owners | pooled)

    def outputs_for(self, job: Job, states: Sequence[JobState], subfolders: Sequence[str]) -> list[Path]:
        """What `reserve_outputs` would give now. Nothing is written."""
        return [self.path / name for name in self._names_for(job, states, subfolders, self._read_index())]

    def prepare(self, subfolders: Iterable[str], overwrite: bool) -> None:
        try:
            # In this order, since a batch that starts at the same time makes its records before its summary.
            if self._summary.exists() and not self._index.parent.exists():  # then it is not ours to replace
                require_writable(self._summary, overwrite)
            for subfolder in ("", *set(subfolders)):
                (self.path / subfolder / RECORDS_FOLDER).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = (error.strerror or str(error)).lower()
            raise FileError(f"Cannot write into the folder {self.path}: {cause}.") from error

    def reserve_outputs(self, job: Job, states: Sequence[JobState], subfolders: Sequence[str]) -> list[Path]:
        """One for each state. A name that has an owner changes hands only once its output is replaced."""
        with sole_writer_of(self._summary):
            index = self._read_index()
            names = self._names_for(job, states, subfolders, index)
            inputs = places_of(state.sources[0].first_file.path for state in states)
            # A name whose output is there but has no known owner may be that of an input outside this batch.
            reserved = {name: path for name, path in zip(names, inputs, strict=True) if not (self.path / name).exists()}
            self._write_index(index._replace(owners=index.owners | reserved))
        return [self.path / name for name in names]

    def common_values(self) -> Mapping[str, Values]:
        return self._read_index().common_values

    def keep_common_values(self, found: Mapping[str, Values]) -> None:
        with sole_writer_of(self._summary):
            index = self._read_index()
            self._write_index(index._replace(common_values={**index.common_values, **found}))

    def corrections(self) -> dict[Path, Values]:
        """The edits by hand that each output is made with."""
        return {self.path / name: values for name, values in self._read_index().corrections.items()}

    def keep_corrections(self, by_output: Mapping[Path, Values]) -> None:
        """In place of any earlier ones of those outputs."""
        with sole_writer_of(self._summary):
            index = self._read_index()
            new = {output.relative_to(self.path).as_posix(): values for output, values in by_output.items()}
            corrections = {name: values for name, values in {**index.corrections, **new}.items() if values}
            self._write_index(index._replace(corrections=corrections))

    def keep_stamp(self, key: str, path: str) -> None:
        with sole_writer_of(self._summary):
            index = self._read_index()
            self._write_index(index._replace(stamps={**index.stamps, key: _stamp_of(path)}))

    def is_as_stamped(self, key: str, path: str) -> bool:
        return self._read_index().stamps.get(key) == _stamp_of(path)

    def add_rows(self, job: Job, rows: Sequence[Summary]) -> None:
        """To the summary and to the pooled table, which keep those of other batches."""
        with sole_writer_of(self._summary):
            index = self._read_index()
            merged = merged_rows(self.path, index.rows, rows)
            index = index._replace(owners=index.owners | _owners_in(rows), rows=merged)
            if job.batch.pooled_table and not index.pooled_table:
                index = index._replace(pooled_table=self._free_name(job.batch.pooled_table, index))
            self._write_index(index)
            write_summary(self.path, merged)
            remove_partial_files_of(self._summary)
            if job.batch.pooled_table:
                write_pooled_table(self.path / index.pooled_table, merged)

    def _free_name(self, wanted: str, index: _Index) -> str:
        taken = {name.casefold() for name in index.owners}
        names = pooled_table_names(wanted)
        return next(name for name in names if name.casefold() not in taken and not (self.path / name).exists())

    def pooled_table(self) -> Path | None:
        name = self._read_index().pooled_table
        return self.path / name if name else None

    def remove_abandoned_files(self) -> None:
        """A younger partial file may be that of a running batch, command or window."""
        for leftover in (*self.path.glob(PARTIAL_FILES), *(self.path / RECORDS_FOLDER).glob(PARTIAL_FILES)):
            with suppress(OSError):
                if time.time() - leftover.stat().st_mtime > ABANDONED_SECONDS:
                    leftover.unlink()
