"""The values that all files of a batch share, such as one radius. They are found once, and kept in its folder.

So a file that is added or corrected later gets the same ones.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from voxlume.compute.io.guards import INTERRUPTIONS
from voxlume.compute.model.errors import FileWarning, VoxlumeError
from voxlume.compute.model.indices import evenly_spaced
from voxlume.compute.model.notes import collecting_notes, warn
from voxlume.compute.model.python_warnings import collecting_all_warnings
from voxlume.compute.model.settings import changed_fields
from voxlume.compute.model.sources import FileSource
from voxlume.compute.runtime.executor import EngineRunner, Executor
from voxlume.compute.runtime.job import CommonValuesRule, Job
from voxlume.compute.workflow.batch_folder import BatchFolder, Values
from voxlume.compute.workflow.jobs import JOBS
from voxlume.compute.workflow.running import load_sources

PROBED_FILES = 8  # evenly spaced, so that every condition has a say
THREADS = 2  # one reads while the other computes


def _own_values(
    job_name: str, source: FileSource, settings: Any, batch_size: int, runner: EngineRunner
) -> dict[str, Any] | None:
    """None also for a file that fails. Its row will have the error and the warnings."""
    job = JOBS[job_name]
    assert job.batch.common_values is not None
    executor = Executor(runner=runner)
    with collecting_all_warnings():
        try:
            data = load_sources(job, [source], executor)
            executor.expect(batch_size * job.core_seconds(data, settings))
            return job.batch.common_values.own(data, settings, executor)
        except INTERRUPTIONS:
            raise
        except BaseException:
            return None


def _groups(rule: CommonValuesRule, inputs: Sequence[FileSource], settings: Any) -> dict[str, list[FileSource]]:
    groups = defaultdict(list)
    for source in inputs:
        with collecting_notes(), suppress(VoxlumeError):  # likewise
            groups[rule.group_of(source, settings)].append(source)
    return groups


def _key(job: Job, settings: Any, source: FileSource, group: str) -> str:
    facts = [job.name, changed_fields(settings), changed_fields(source.options), group]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def common_values(
    job: Job, inputs: Sequence[FileSource], settings: Any, folder: BatchFolder, anew: bool, executor: Executor
) -> dict[FileSource, Values]:
    """For each input that has some. With `anew`, those that the folder has kept are found again."""
    rule = job.batch.common_values
    assert rule is not None
    groups = _groups(rule, inputs, settings)
    if len(groups) > 1:
        kinds = " and those with ".join(groups)
        warn(f"The files with {kinds} cannot be compared, and get separate values.", FileWarning, "Give --spacing.")

    kept = {} if anew else folder.common_values()
    by_input: dict[FileSource, Values] = {}
    for group, sources in groups.items():
        key = _key(job, settings, sources[0], group)
        values = kept.get(key)
        if values is None:
            probed = evenly_spaced(len(sources), PROBED_FILES)
            tasks = [partial(_own_values, job.name, sources[index], settings, len(inputs)) for index in probed]
            found = [own for own in executor.each(tasks, "Estimating from file", THREADS) if own is not None]
            values = rule.combined(found) if found else {}
            folder.keep_common_values({key: values})
        by_input |= dict.fromkeys(sources, values)
    return by_input
