"""Voxlume's public interface. What is not exported here is private, and can change in any release.

Every computing function takes `backend="auto" | "cuda" | "cpu"`, is thread-safe, leaves its inputs unchanged and gives
the same output on every run. NumPy in gives NumPy out; a CuPy array or a CUDA tensor in gives CuPy out.

docs/architecture.md says how the folders below fit together.
"""

from voxlume.compute.align.api import align_clouds, align_depth, align_scans, icp_system, track_depth
from voxlume.compute.align.distances.api import compare_surfaces
from voxlume.compute.align.distances.result import SurfaceComparison
from voxlume.compute.align.distances.settings import CompareSettings
from voxlume.compute.align.multiway.loading import split_scans
from voxlume.compute.align.multiway.result import Link, ScanAlignment
from voxlume.compute.align.result import Alignment, Rival, Step
from voxlume.compute.align.sequence import Track
from voxlume.compute.align.settings import AlignSettings, DepthSettings
from voxlume.compute.clean.api import clean_cloud
from voxlume.compute.clean.settings import CleanSettings
from voxlume.compute.detect.api import detect_centres, edit_centres, outline_cells, vote
from voxlume.compute.detect.detection import Detection
from voxlume.compute.detect.measure.api import measure_cells
from voxlume.compute.detect.settings import DetectSettings
from voxlume.compute.equalize.api import equalize, histogram
from voxlume.compute.equalize.settings import EqualizeSettings
from voxlume.compute.io.reading import read_cloud, read_image, read_mesh, read_volume
from voxlume.compute.io.writing import write_cloud, write_image, write_volume
from voxlume.compute.model.data import Cloud, Image, Mesh, Volume
from voxlume.compute.model.errors import (
    AmbiguousFileError,
    BackendError,
    DataError,
    DataLossWarning,
    FileError,
    FileWarning,
    SettingError,
    VoxlumeError,
)
from voxlume.compute.sample.api import farthest_point_sample, sample_cloud
from voxlume.compute.sample.sampler import Sampling
from voxlume.compute.sample.settings import SampleSettings

__all__ = [
    "AlignSettings", "Alignment", "AmbiguousFileError", "BackendError", "CleanSettings", "Cloud", "CompareSettings",
    "DataError", "DataLossWarning", "DepthSettings", "DetectSettings", "Detection", "EqualizeSettings", "FileError",
    "FileWarning", "Image", "Link", "Mesh", "Rival", "SampleSettings", "Sampling", "ScanAlignment", "SettingError",
    "Step", "SurfaceComparison", "Track", "Volume", "VoxlumeError", "align_clouds", "align_depth", "align_scans",
    "clean_cloud", "compare_surfaces", "detect_centres", "edit_centres", "equalize", "farthest_point_sample",
    "histogram", "icp_system", "measure_cells", "outline_cells", "read_cloud", "read_image", "read_mesh", "read_volume",
    "sample_cloud", "split_scans", "track_depth", "vote", "write_cloud", "write_image", "write_volume",
]  # fmt: skip
