"""What the Align panel offers to export."""

from pathlib import Path

from voxlume.compute.align.job import ALIGN
from voxlume.compute.align.multiway.loading import ManyScans
from voxlume.compute.align.multiway.outputs import POSE_FORMATS
from voxlume.compute.align.pipeline import AlignInput, FrameFolder
from voxlume.compute.io.formats import writable_formats
from voxlume.compute.runtime.job import MAIN_OUTPUT
from voxlume.gui.panels.exports import Export

TEXT_FORMATS = {"Text": (".txt",)}


def exports_of(data: AlignInput, first_name: str) -> list[Export]:
    suffix = ALIGN.output_suffix(Path(first_name), None)
    merged = Export("Merged cloud", "merged", f"-merged{suffix}", writable_formats("cloud"))
    if isinstance(data, FrameFolder):
        return [Export("Trajectory in TUM format", "trajectory", "-trajectory.txt", TEXT_FORMATS), merged]
    if isinstance(data, ManyScans):
        return [
            merged,
            Export("Each moved scan", "moved_scans", "", {}),
            Export("Poses", "poses", "-poses.txt", POSE_FORMATS),
            Export("Table of links", "links", "-links.csv", {"CSV": (".csv",)}),
        ]
    if data.target is None:
        return []
    moved = Export("Moved source", MAIN_OUTPUT, f"-moved{suffix}", writable_formats("cloud"))
    distances = Export(
        "Moved source with signed distances", "distances", f"-distances{suffix}", writable_formats("cloud")
    )
    return [Export("Matrix", "matrix", "-matrix.txt", TEXT_FORMATS), moved, merged, distances]
