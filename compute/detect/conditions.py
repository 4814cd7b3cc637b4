"""The settings of detection that apply only to some inputs."""

from voxlume.compute.detect.time_lapse import runs_all_times
from voxlume.compute.runtime.job import Condition

CONDITIONS = (
    Condition(("radius_z",), "to volumes of several slices", lambda data, _: not data.is_flat),
    Condition(("known_unit",), "with --known", lambda _, settings: settings.known is not None),
    Condition(("spacing_unit",), "with --spacing", lambda _, settings: settings.spacing is not None),
    Condition(("measure_time",), "with --measure-on", lambda _, settings: settings.measure_on is not None),
    Condition(("measure",), "without gates", lambda _, settings: not settings.has_gates),
    Condition(
        ("all_times",),
        "to a time-lapse. If the slices are time points, give --axes",
        lambda data, _: data.volume.times > 1,
    ),
    Condition(("known",), "without --all-times", lambda data, settings: not runs_all_times(data, settings)),
)
