"""The result of aligning many scans together, and how to say it in words."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from voxlume.compute.model.wording import names_in_words
from voxlume.kernels.interface import Array

LinkStatus = Literal["found", "given", "rejected", "contradicted"]
LinkGrade = Literal["good", "fair", "bad", "unconfirmed", "not used"]
USED = ("found", "given")


class Link(NamedTuple):
    """Two scans that overlap, and how well they fit. Distances are in the scans' units.

    Attributes
    ----------
    source, target : int
        The scans' indices. The source is the smaller.
    transform : (4, 4) float64 array
        From the source's coordinates to the target's, as this pair alone would have it.
    overlap : float
        The share of the source, from 0 to 1, that lies on the target there.
    residual : float
        The root mean square distance of those points from their partners along the normals, once all poses are
        adjusted. It is NaN where the two end in different groups, or do not touch.
    misfit : float
        The part of that residual which the adjustment has added. The rest is the scans' noise.
    status : {"found", "given", "rejected", "contradicted"}
        The first two are used. A contradicted link disagrees with the others, and is left out.
    grade : {"good", "fair", "bad", "unconfirmed", "not used"}
        The misfit is below the noise, up to about five times that, or more. A given link whose scans do not fit, or do
        not touch, is unconfirmed.
    """

    source: int
    target: int
    transform: Array
    overlap: float
    residual: float
    misfit: float
    status: LinkStatus
    grade: LinkGrade

    @property
    def ends(self) -> tuple[int, int]:
        """Its scans, the lower index first."""
        return min(self.source, self.target), max(self.source, self.target)

    @property
    def fits(self) -> bool:
        """Whether its grade is good or fair."""
        return self.grade in ("good", "fair")

    @property
    def is_used(self) -> bool:
        """Whether it takes part in the adjustment."""
        return self.status in USED


@dataclass(frozen=True, eq=False)
class ScanAlignment:
    """The poses of many scans, and the links that hold them.

    Attributes
    ----------
    transforms : (K, 4, 4) float64 array
        Each takes its scan's coordinates to those of the first scan of its group.
    groups : (K,) int array
        Scans that links connect have the same number. 0 is the largest group, and a scan that fits nowhere has its own.
    links : tuple of Link
        Those that were used, ordered by their scans.
    unused_links : tuple of Link
        Those that were rejected, or that the others contradict.
    """

    transforms: Array
    groups: Array
    links: tuple[Link, ...]
    unused_links: tuple[Link, ...] = ()

    @property
    def is_apart(self) -> Array:
        """(K,): whether a scan is alone in its group."""
        return np.asarray(np.bincount(self.groups)[self.groups] == 1)

    @property
    def residuals(self) -> Array:
        """(K,): the root mean square of each scan's links, weighted by their overlaps. NaN for a scan without any."""
        squares = np.zeros(len(self.groups))
        weights = np.zeros(len(self.groups))
        for link in self.links:
            if link.overlap:
                squares[[link.source, link.target]] += link.overlap * link.residual**2
                weights[[link.source, link.target]] += link.overlap
        return np.asarray(np.sqrt(squares / np.where(weights > 0, weights, np.nan)))

    def relative_to(self, scan: int) -> Array:
        """The transforms, with those of that scan's group leading into its frame."""
        transforms = self.transforms.copy()
        members = self.groups == self.groups[scan]
        transforms[members] = np.linalg.inv(transforms[scan]) @ transforms[members]
        transforms[scan] = np.eye(4)
        return transforms

    @property
    def trusted(self) -> bool:
        """Whether all scans are one group, every link fits, and none is contradicted."""
        return not self.groups.any() and all(link.fits for link in self.links) and not self._contradicted()

    @property
    def message(self) -> str:
        """The result in words, which call the scans by their indices."""
        return self.describe([f"scan {index}" for index in range(len(self.groups))])

    def describe(self, names: Sequence[str]) -> str:
        """The result in words, with these names for the scans."""
        sizes = np.bincount(self.groups)
        sentences = [self._describe_largest_group(int(sizes[0]))]
        for group in np.flatnonzero(sizes > 1)[1:]:
            members = names_in_words([names[index] for index in np.flatnonzero(self.groups == group).tolist()])
            sentences.append(f"A group of its own: {members}.")
        strays = list(itertools.compress(names, self.is_apart))
        if strays and sizes[0] > 1:
            verbs = "fits nowhere, and stays" if len(strays) == 1 else "fit nowhere, and stay"
            sentences.append(f"{len(strays)} {verbs} apart: {names_in_words(strays)}.")

        doubts = {
            "Fitting badly": [link for link in self.links if link.grade == "bad"],
            "Given, but the shapes do not confirm it": [link for link in self.links if link.grade == "unconfirmed"],
            "Left out, as others contradict it": self._contradicted(),
        }
        for opening, links in doubts.items():
            if links:
                pairs = names_in_words([f"{names[link.source]} with {names[link.target]}" for link in links])
                sentences.append(f"{opening}: {pairs}.")
        return " ".join(sentences)

    def _describe_largest_group(self, size: int) -> str:
        count = len(self.groups)
        if size == 1:
            return f"No two of the {count} scans {'are linked' if self.unused_links else 'fit surely enough to be joined'}."
        links = [link for link in self.links if self.groups[link.source] == 0]
        joined = f"All {count} scans" if size == count else f"{size} of {count} scans"
        text = f"{joined} are joined by {len(links)} link{'' if len(links) == 1 else 's'}"
        residuals = [link.residual for link in links if link.overlap]
        return f"{text}, with a median residual of {np.median(residuals):.3g}." if residuals else f"{text}."

    def _contradicted(self) -> list[Link]:
        return [link for link in self.unused_links if link.status == "contradicted"]
