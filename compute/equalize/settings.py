"""The settings of equalization."""

from dataclasses import dataclass

from voxlume.compute.figure.channels import check_limits
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.settings import Settings, documented, setting

METHODS = {
    "global": "Equalize",
    "clahe": "Adaptive (CLAHE)",
    "stretch": "Percentile stretch",
    "match": "Match a reference",
    "cdf": "Equalize by plain CDF",
    "shared": "One table for R, G and B",
}

# When a setting matters
CLAHE = {"method": ("clahe",)}
STRETCH = {"method": ("stretch",)}
NOT_CLAHE = {"method": tuple(method for method in METHODS if method != "clahe")}
NOT_SHARED = {"method": tuple(method for method in METHODS if method != "shared")}
BY_LUMINANCE = {**NOT_SHARED, "color": ("luminance",)}


@documented
@dataclass(frozen=True, kw_only=True)
class EqualizeSettings(Settings):
    """How `equalize` improves the contrast."""

    method: str = setting("global", str, "Method", "How the table from old to new values is made.", choices=METHODS)
    clip_limit: float = setting(
        2.0, float, "Clip limit", "The most that contrast is multiplied within a tile; 0 means no limit.",
        unit="times", low=0, slider=(0.5, 40), log=True, only=CLAHE,
    )  # fmt: skip
    tiles: tuple[int, int] = setting(
        (8, 8), int, "Tiles", "More tiles bring out smaller details.",
        unit="tiles", low=1, high=256, slider=(1, 64), log=True, parts=("rows", "columns"), only=CLAHE,
    )  # fmt: skip
    bins: int = setting(
        256, int, "Bins", "For data of more than 8 bits: bins over the used range. 65536 gives OpenCV's result.",
        unit="bins", low=2, high=65536, slider=(64, 65536), log=True, only=CLAHE,
    )  # fmt: skip
    low: float = setting(
        0.5, float, "Black point", "This share of the pixels becomes black.",
        unit="%", low=0, high=100, slider=(0, 50), only=STRETCH,
    )  # fmt: skip
    high: float = setting(
        99.5, float, "White point", "Pixels above this percentile become white.",
        unit="%", low=0, high=100, slider=(50, 100), only=STRETCH,
    )  # fmt: skip
    limits: tuple[tuple[float, float, float], ...] = setting(
        (), float, "Limits", "One channel's black and white point in the data's own values, in place of the percentiles.",
        parts=("channel", "low", "high"), many=True, only=STRETCH, scope="file",
    )  # fmt: skip
    gamma: float = setting(
        1.0, float, "Gamma", "The power applied after the stretch: below 1 brightens, above 1 darkens.",
        unit="power", positive=True, high=100, slider=(0.2, 5), log=True, only=STRETCH,
    )  # fmt: skip
    reference: str | None = setting(
        None, str, "Reference", "The image file whose histogram is matched.", unset="None",
        only={"method": ("match",)}, file=True,
    )  # fmt: skip
    strength: float = setting(
        1.0, float, "Strength", "Blends the result with the original: 0 is the original.", unit="share", low=0, high=1
    )
    color: str = setting(
        "luminance", str, "Colour", "Luminance keeps the hues; each channel by itself also removes a colour cast.",
        choices={"luminance": "By luminance", "channels": "Each channel"}, only=NOT_SHARED,
    )  # fmt: skip
    saturation: float = setting(
        1.0, float, "Saturation", "Multiplies Cb and Cr.",
        unit="times", low=0, high=64, slider=(0.25, 4), log=True, only=BY_LUMINANCE,
    )  # fmt: skip
    widen_chroma: bool = setting(
        False, bool, "Widen the colours too", "Where 16-bit colour uses only 10 to 15 bits, multiply Cb and Cr by as much "
        "as the range grows. Otherwise it turns nearly gray.", only=BY_LUMINANCE,
    )  # fmt: skip
    region: tuple[int, int, int, int] | None = setting(
        None, int, "Region", "Count only this rectangle; the table still applies to the whole image.",
        unit="px", low=0, parts=("top", "left", "height", "width"), unset="Whole image",
        only=NOT_CLAHE, scope="file",
    )  # fmt: skip
    ignore_black: bool = setting(
        False, bool, "Leave out a black surround", "Do not count pixels that are nearly black."
    )
    black_level: float = setting(
        5.0, float, "Black up to", "A pixel is black when no channel is above this share of the brightest value.",
        unit="%", low=0, high=100, slider=(0, 25), only={"ignore_black": (True,)},
    )  # fmt: skip
    per_slice: bool = setting(False, bool, "One table for each slice", "Otherwise a stack shares one table.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_limits(self.limits)
        if self.low >= self.high:
            raise SettingError(f"low ({self.low:g}) must be below high ({self.high:g}).")


@dataclass(frozen=True, kw_only=True)
class EqualizeJobSettings(EqualizeSettings):
    """What the command line and the panel set beyond those. In Python, each time point is a call of its own."""

    all_times: bool = setting(
        False, bool, "All time points", "Equalize the whole time-lapse, and write it as one TIFF."
    )
    per_frame: bool = setting(
        False, bool, "One table for each time point", "That evens out bleaching, but brightness can then no longer be "
        "compared over time. Otherwise all time points share one table.", only={"all_times": (True,)},
    )  # fmt: skip
