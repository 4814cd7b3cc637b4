"""The names of a batch's outputs. An input keeps the name that it once got, whatever is added beside it."""

import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from voxlume.compute.model.sources import JobState
from voxlume.compute.runtime.job import Job
from voxlume.compute.workflow.batch_records import RECORDS_FOLDER, BatchRecord
from voxlume.compute.workflow.batch_summary import SUMMARY_FILE
from voxlume.compute.workflow.output_paths import file_identity, places_of

NUMBER_IN_NAME = re.compile(r"-[0-9]+(?=\.[^.]+$)")  # as in a-2.csv


def _possible_names(job: Job, path: Path, state: JobState) -> Iterator[str]:
    """The input's name with the output's suffix, and then with a number from 2."""
    suffix = job.output_suffix(path, state.settings)
    yield path.stem + suffix
    for number in itertools.count(2):
        yield f"{path.stem}-{number}{suffix}"


def _by_plain_name(names: Iterable[str]) -> dict[str, list[str]]:
    """a-2.csv is listed under a.csv, and also under itself, since its input may be a-2.png."""
    listed = defaultdict(list)
    for name in sorted(names, key=lambda name: (len(name), name)):
        for plain in {name, NUMBER_IN_NAME.sub("", name)}:
            listed[plain].append(name)
    return listed


def output_names(
    job: Job, states: Sequence[JobState], subfolders: Sequence[str], folder: Path, owners: Mapping[str, str]
) -> list[str]:
    """One for each state, as a path from the folder that leads through the state's subfolder.

    `owners` has the names that earlier batches gave, each with its input's place.
    """
    indices_by_subfolder = defaultdict(list)
    for index, subfolder in enumerate(subfolders):
        indices_by_subfolder[subfolder].append(index)
    owners_by_subfolder: dict[str, dict[str, str]] = defaultdict(dict)
    for name, owner in owners.items():
        owners_by_subfolder[posixpath.dirname(name)][posixpath.basename(name)] = owner

    names = [""] * len(states)
    for subfolder, indices in indices_by_subfolder.items():
        own = _names_in(job, [states[index] for index in indices], folder / subfolder, owners_by_subfolder[subfolder])
        for index, name in zip(indices, own, strict=True):
            names[index] = posixpath.join(subfolder, name)
    return names


def pooled_table_names(name: str) -> Iterator[str]:
    """That name, and then others for when a file has it already."""
    yield name
    yield f"all-{name}"
    for number in itertools.count(2):
        yield f"all-{Path(name).stem}-{number}{Path(name).suffix}"


def _names_in(job: Job, states: Sequence[JobState], folder: Path, owners: Mapping[str, str]) -> list[str]:
    inputs = list(map(Path, places_of(state.sources[0].first_file.path for state in states)))
    recorded = {record.stem for record in (folder / RECORDS_FOLDER).glob("*.json")}
    earlier_names = _by_plain_name({*owners, *recorded})

    def is_its_own(index: int, name: str) -> bool:
        return owners.get(name) == str(inputs[index])

    def has_record_of_its_work(index: int, name: str) -> bool:
        """In a folder that 0.1.0 wrote, the summary tells the owners of the last batch alone."""
        return name not in owners and BatchRecord(job.name, states[index], folder / name).is_of_this_work

    def was_given_to_its_file_name(index: int, name: str) -> bool:
        """As after the inputs have been moved."""
        owner = owners.get(name)
        return owner is not None and Path(owner).name == inputs[index].name and not file_identity(owner)

    # All inputs get their earlier names back before any gets a new one. The surest sign goes first.
    names: dict[int, str] = {}
    taken = {SUMMARY_FILE}
    for fits in (is_its_own, has_record_of_its_work, was_given_to_its_file_name):
        for index, path in enumerate(inputs):
            if index in names:
                continue
            for name in earlier_names.get(next(_possible_names(job, path, states[index])), ()):
                if name.casefold() not in taken and fits(index, name):
                    names[index] = name
                    taken.add(name.casefold())
                    break

    # A name stays with an input outside this batch until both it and its output have gone.
    for name, owner in owners.items():
        if name.casefold() not in taken and (file_identity(owner) or file_identity(folder / name)):
            taken.add(name.casefold())
    for index, path in enumerate(inputs):
        if index not in names:
            names[index] = next(
                name for name in _possible_names(job, path, states[index]) if name.casefold() not in taken
            )
            taken.add(names[index].casefold())
    return [names[index] for index in range(len(states))]
