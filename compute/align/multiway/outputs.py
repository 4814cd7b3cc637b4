"""The files and the summary of many scans, beside the merged cloud."""

import json
import math
from pathlib import Path

import numpy as np

from voxlume.compute.align.multiway.loading import ManyScans
from voxlume.compute.align.multiway.pipeline import ManyScansResult
from voxlume.compute.geometry.pose import matrix_text
from voxlume.compute.io.atomic import new_file, new_folder, write_text
from voxlume.compute.io.tables.table_writer import write_rows
from voxlume.compute.io.writing import suffix_like, write_cloud
from voxlume.compute.runtime.job import Summary

POSE_FORMATS = {"Text": (".txt",), "CSV": (".csv",), "JSON": (".json",)}
LINK_COLUMNS = ("source", "target", "source_name", "target_name", "overlap", "residual", "misfit", "status", "grade")


def _number_or_none(value: float) -> float | None:
    return None if math.isnan(value) else value


def _scan_rows(result: ManyScansResult) -> list[Summary]:
    columns = zip(result.data.names, result.alignment.groups.tolist(), result.alignment.residuals.tolist(), strict=True)
    return [
        {"scan": index, "name": name, "group": group, "residual": _number_or_none(residual)}
        for index, (name, group, residual) in enumerate(columns)
    ]


def _link_rows(result: ManyScansResult) -> list[Summary]:
    names = result.data.names
    rows = []
    for link in result.all_links:
        figures = (link.overlap, _number_or_none(link.residual), _number_or_none(link.misfit), link.status, link.grade)
        values = (link.source, link.target, names[link.source], names[link.target], *figures)
        rows.append(dict(zip(LINK_COLUMNS, values, strict=True)))
    return rows


def write_poses(path: str, result: ManyScansResult, overwrite: bool) -> None:
    """As JSON or CSV where the name says so, and otherwise as matrices that each follow a comment."""
    scans = list(zip(_scan_rows(result), result.transforms, strict=True))
    suffix = Path(path).suffix.lower()
    if suffix == ".json":
        entries = [row | {"transform": transform.tolist()} for row, transform in scans]
        write_text(path, json.dumps({"fixed": result.fixed, "scans": entries}, indent=1) + "\n", overwrite)
    elif suffix == ".csv":
        cells = [f"m{row}{column}" for row in range(4) for column in range(4)]
        with new_file(path, overwrite) as file:
            write_rows(file, [row | dict(zip(cells, matrix.ravel().tolist(), strict=True)) for row, matrix in scans])
    else:
        blocks = [
            f"# scan {row['scan']}, group {row['group']}: {row['name']!r}\n{matrix_text(matrix)}"
            for row, matrix in scans
        ]
        write_text(path, "".join(blocks), overwrite)


def write_links(path: str, result: ManyScansResult, overwrite: bool) -> None:
    with new_file(path, overwrite) as file:
        write_rows(file, _link_rows(result), LINK_COLUMNS)


def moved_scan_paths(folder: str, data: ManyScans) -> list[str]:
    """Each keeps its format, where that can be written. Its index goes first where names would clash."""
    files = [f"{Path(name).stem}-moved{suffix_like(Path(name), 'cloud', '.ply')}" for name in data.names]
    if len({file.casefold() for file in files}) < len(files):
        files = [f"{index}-{file}" for index, file in enumerate(files)]
    return [str(Path(folder, file)) for file in files]


def write_moved_scans(folder: str, result: ManyScansResult, overwrite: bool) -> None:
    paths = moved_scan_paths(folder, result.data)
    new_folder(folder)
    for index, cloud in result.moved_scans():
        write_cloud(paths[index], cloud, overwrite=overwrite)


def summary_of(result: ManyScansResult) -> Summary:
    alignment = result.alignment
    names = result.data.names
    return {
        "scans": len(names),
        "joined": int(result.is_with_fixed.sum()),
        "apart": [name for name, is_member in zip(names, result.is_with_fixed, strict=True) if not is_member],
        "fixed": names[result.fixed],
        "link_count": len(alignment.links),
        "trusted": alignment.trusted,
        "message": result.message,
        "names": np.array(names),
        "groups": alignment.groups,
        "residuals": alignment.residuals,
        "transforms": result.transforms,
        "links": np.array(_link_rows(result), object),
    }
