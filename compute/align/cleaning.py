"""Cleaning the scans of an alignment. Each gets those of the rules that it has the fields for, and a mesh none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from voxlume.compute.clean.cleaner import Cleaner
from voxlume.compute.clean.lassos import Lasso
from voxlume.compute.clean.ranges import FieldRange, columns_of
from voxlume.compute.clean.settings import KEPT_CLASSES, CleanRules, CleanSettings
from voxlume.compute.geometry.classes import classes_of
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.settings import setting, setting_from
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.engine import CacheBudget, Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.compute.runtime.stages import UNLIMITED, StageCache, stage
from voxlume.kernels.interface import Array, Kernels

KEPT_BYTES_PER_POINT = 60  # of cache: the strays' scores, a few masks and the clean points


@dataclass(frozen=True, kw_only=True)
class ScanCleaning(CleanRules):
    """The `lassos` are the source's. The classes that stay are `keep_classes`, since Align's `classes` are the fitted ones."""

    keep_classes: tuple[int, ...] | None = setting_from(KEPT_CLASSES, None)
    target_lassos: tuple[str, ...] = setting(
        (), str, "Lasso", "Like --lassos, which are the source's, for the target.",
        many=True, form="TEXT", scope="part", edit=True,
    )  # fmt: skip

    def __post_init__(self) -> None:
        super().__post_init__()
        for text in self.target_lassos:
            Lasso.parse(text)

    def rules_for(self, cloud: Cloud | None, lassos: tuple[str, ...] = ()) -> CleanSettings:
        """The rules for which the cloud has the fields, or for None all rules."""
        rules = CleanSettings(
            strays=self.strays,
            stray_factor=self.stray_factor,
            ranges=self.ranges,
            lassos=lassos,
            classes=self.keep_classes,
        )
        if cloud is None:
            return rules
        ranges = tuple(text for text in self.ranges if FieldRange.parse(text).field in columns_of(cloud))
        return replace(rules, ranges=ranges, classes=None if classes_of(cloud) is None else self.keep_classes)


class ScanToClean(NamedTuple):
    name: str  # as messages call it
    cloud: Cloud
    is_mesh: bool
    lassos: tuple[str, ...] = ()


class CleanScan(NamedTuple):
    cloud: Cloud
    stays: Array | None = None  # for each of the file's points; None where no rule applies
    automatic: dict[str, float] = {}  # noqa: RUF012, since it is never changed


class _ScanCleaner(Cleaner):
    @stage
    def cleaned(self, rules: CleanSettings) -> CleanScan:
        """Cached, so that the same points come again, and the stages of their alignment are kept."""
        stays = host(self.stays(rules))
        if not stays.any():
            raise SettingError(self.describe_none_left(rules))
        return CleanScan(self.cloud.take(stays), stays, self.automatic_values(rules))


def _check_fields(rules: Sequence[CleanSettings], settings: ScanCleaning) -> None:
    if settings.keep_classes is not None and all(scan_rules.classes is None for scan_rules in rules):
        raise SettingError("Classes are to be kept, but no cloud has a classification.")
    for text in settings.ranges:
        if all(text not in scan_rules.ranges for scan_rules in rules):
            raise SettingError(f"A range is given for {FieldRange.parse(text).field}, but no cloud has that field.")


def clean_scans(scans: Sequence[ScanToClean], settings: ScanCleaning, executor: Executor) -> list[CleanScan]:
    rules = [CleanSettings() if scan.is_mesh else settings.rules_for(scan.cloud, scan.lassos) for scan in scans]
    _check_fields(rules, settings)
    if not any(scan_rules.removes_any for scan_rules in rules):
        return [CleanScan(scan.cloud) for scan in scans]

    def make(kernels: Kernels, cache: StageCache) -> list[_ScanCleaner]:
        return [_ScanCleaner(kernels, scan.cloud, scan.name, cache) for scan in scans]

    def clean(engine: Engine) -> list[CleanScan]:
        budget = CacheBudget(UNLIMITED, KEPT_BYTES_PER_POINT * sum(len(scan.cloud.points) for scan in scans))
        cleaners = engine.stages("clean scans", make, budget, variant=tuple(id(scan.cloud) for scan in scans))
        return [
            cleaner.cleaned(scan_rules) if scan_rules.removes_any else CleanScan(cleaner.cloud)
            for cleaner, scan_rules in zip(cleaners, rules, strict=True)
        ]

    return executor.compute(clean)
