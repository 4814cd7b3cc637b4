"""The input of many scans: from files, from a folder, or from the scans within one E57 file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxlume.compute.align.cloud_pair import CloudPair
from voxlume.compute.geometry.cloud_metadata import sensor_poses_of
from voxlume.compute.io.inputs import is_cloud, load_cloud, load_mesh
from voxlume.compute.model.data import Cloud, Mesh
from voxlume.compute.model.errors import DataError, SettingError
from voxlume.compute.model.notes import NO_NOTES, Notes
from voxlume.compute.model.sources import FileSource, Input
from voxlume.kernels import progress

SCAN_NUMBER = "scan"  # the field in which the E57 reader numbers a file's scans
LEAST_SCANS = 2
LONGEST_NAME = 60  # characters of a scan within a file


class NamedScan(NamedTuple):
    name: str
    cloud: Cloud  # of a mesh, its vertices
    mesh: Mesh | None = None


class ManyScans(NamedTuple):
    scans: Sequence[NamedScan]
    notes: Notes = NO_NOTES

    @property
    def names(self) -> list[str]:
        return [scan.name for scan in self.scans]

    def pair(self, source: int, target: int) -> CloudPair:
        check_pair(source, target, len(self.scans), "scan_pair")
        first, second = self.scans[source], self.scans[target]
        return CloudPair(first.cloud, second.cloud, (first.mesh, second.mesh), self.notes)


def check_scan(index: float, count: int, name: str) -> None:
    if index not in range(count):
        raise SettingError(f"{name} names the scan {index:g}, but the scans are numbered from 0 to {count - 1}.")


def check_pair(source: float, target: float, count: int, name: str) -> None:
    check_scan(source, count, name)
    check_scan(target, count, name)
    if source == target:
        raise SettingError(f"{name} needs two different scans, and names {source:g} twice.")


def split_scans(cloud: Cloud) -> list[Cloud]:
    """The separate scans in a cloud from an E57 file, each where the file's pose puts it.

    Parameters
    ----------
    cloud : Cloud
        From `read_cloud`. One that holds a single scan is the only member of the result.

    Returns
    -------
    list of Cloud
        In the file's order, without those that have no points.

    Examples
    --------
    >>> len(split_scans(Cloud(np.eye(3))))
    1
    """
    poses = sensor_poses_of(cloud)
    numbers = cloud.fields.get(SCAN_NUMBER)
    present = [] if numbers is None else np.unique(numbers).tolist()
    if len(present) < LEAST_SCANS or not all(number in range(len(poses)) for number in present):
        return [cloud]
    # The scan that the others were registered to has the identity, which alone would say that no pose is known.
    are_stated = any(pose.stated for pose in poses)
    scans = []
    for number in present:
        metadata = {**cloud.metadata, "sensor_poses": (poses[int(number)]._replace(stated=are_stated),)}
        scans.append(replace(cloud.take(numbers == number), metadata=metadata))
    return scans


def scans_in(source: Input, name: str) -> list[NamedScan]:
    """Those of an E57 file get their own names after that."""
    if not is_cloud(source):
        raise DataError(f"{source.name} is no point cloud. Depth frames are aligned together as a folder.")
    clouds = split_scans(load_cloud(source))
    if len(clouds) == 1:
        return [NamedScan(name, clouds[0], load_mesh(source))]
    numbers = [int(cloud.fields[SCAN_NUMBER][0]) for cloud in clouds]
    names = _names_of_stations(clouds[0].metadata.get("scan_names", ()), numbers)
    path = Path(name)
    return [NamedScan(f"{path.stem}-{own}{path.suffix}", cloud) for own, cloud in zip(names, clouds, strict=True)]


def _names_of_stations(in_file: Sequence[str], numbers: Sequence[int]) -> list[str]:
    """The file's own, made fit for a file name, if they tell the scans apart. Otherwise their numbers."""
    names = [
        re.sub(r"[^\w .-]", "_", in_file[number])[:LONGEST_NAME].strip() for number in numbers if number < len(in_file)
    ]
    return names if len(set(filter(None, names))) == len(numbers) else list(map(str, numbers))


def _distinct_names(inputs: Sequence[Input]) -> list[str]:
    """Inputs of one name get their folder's before it, and if that is alike too, their index."""
    names = [source.name for source in inputs]
    counts = Counter(names)
    for index, source in enumerate(inputs):
        if isinstance(source, FileSource) and counts[source.name] > 1:
            names[index] = f"{Path(source.path).absolute().parent.name}-{source.name}"
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{index}-{name}" for index, name in enumerate(names)]


def load_many(inputs: Sequence[Input]) -> ManyScans:
    scans = []
    for index, (source, name) in enumerate(zip(inputs, _distinct_names(inputs), strict=True)):
        with progress.within(f"Reading {source.name}", index, len(inputs)):
            scans += scans_in(source, name)
    if len(scans) < LEAST_SCANS:
        raise SettingError(f"Aligning together needs at least {LEAST_SCANS} scans, and {inputs[0].name} holds one.")
    return ManyScans(scans)
