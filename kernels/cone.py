"""The geometry and the fixed-point scale of cone voting, which both back ends must share to agree."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from voxlume.kernels.interface import Array, Floats3, Ints3

# Weights are counted by the top bits of their float32 form: the exponent and two bits of the mantissa.
WEIGHT_SHIFT = 21
INFINITY_BITS = 0x7F800000
WEIGHT_BINS = INFINITY_BITS >> WEIGHT_SHIFT

# Each bin's upper edge, from the heaviest bin down, and the step from it to the next.
_EDGE_BITS = np.arange(WEIGHT_BINS, 0, -1, dtype=np.uint32) << WEIGHT_SHIFT
_UPPER_EDGES = _EDGE_BITS.clip(max=INFINITY_BITS - 1).view(np.float32)
EDGE_STEPS = -np.diff(_UPPER_EDGES.astype(np.float64), append=0)

WIDE_BELOW_COS = 1e-7  # a half angle of 90 degrees or more, to within float32's rounding
COS_MARGIN = 1e-6  # lets offsets at exactly 0 and 90 degrees get votes; cosines within 1e-5 may fall either way
NARROWING = 2.0**-22  # about the kernels' rounding error, which then lets no offset in from outside the cone
EMPTY_CONE_COS = 2.0  # no offset has it
HEADROOM = 0.999  # of the 32-bit range, for the rounding of the scale and of the weights
MAX_SCALE = 1e38  # still a float32
KEPT_CONES = 128  # enough for the trials of a search for the radius


@dataclass(frozen=True, eq=False)
class Cone:
    """A convex cone. When `wide`, a voter adds to its whole ellipsoid and takes this cone, reversed, away again."""

    cos: float
    sin: float
    wide: bool
    reach: Ints3  # the radii, cut to what the volume can hold
    half_widths: Array  # of the ellipsoid's row at [dz + reach[0], dy + reach[1]]; -1 where there is no row
    steps: tuple[float, float]  # the scaled length of a step in z and in y, that of x being 1
    extent: Floats3  # how many steps along each axis the longest scaled offset can take

    @cached_property
    def voxels(self) -> int:
        """How many the ellipsoid holds."""
        return int(np.maximum(2 * self.half_widths + 1, 0).sum())

    @property
    def room(self) -> float:
        """The highest vote that 32 bits are sure to hold. Rounding can add 1 to each weight."""
        return (2**32 - self.voxels) * HEADROOM

    @property
    def float32_cos(self) -> float:
        return self.cos * (1 + NARROWING)

    @cached_property
    def row_pairs(self) -> Array:
        """Rows (dz, dy, half width): the later of each two opposite rows of the ellipsoid."""
        rows = np.argwhere(self.half_widths >= 0)
        rows = rows[len(rows) // 2 + 1 :]
        return np.column_stack((rows - self.reach[:2], self.half_widths[rows[:, 0], rows[:, 1]]))


@lru_cache(maxsize=KEPT_CONES)
def make_cone(shape: Ints3, radius: Ints3, cos_phi: float, scale: Floats3) -> Cone:
    """The cone of the half angle `acos(cos_phi)`, cut by the ellipsoid of `radius`, for a volume of `shape`."""
    wide = cos_phi < WIDE_BELOW_COS
    if not wide:
        cos = min(cos_phi, 1 - COS_MARGIN)
    elif cos_phi <= -1:
        cos = EMPTY_CONE_COS
    else:
        cos = max(-cos_phi, COS_MARGIN)
    rz, ry, rx = (min(r, side - 1) for r, side in zip(radius, shape, strict=True))
    longest = max(r * s for r, s in zip(radius, scale, strict=True))
    return Cone(
        cos=cos,
        sin=math.sqrt(max(0.0, 1 - cos * cos)),
        wide=wide,
        reach=(rz, ry, rx),
        half_widths=_half_widths(radius, (rz, ry, rx)),
        steps=(scale[0] / scale[2], scale[1] / scale[2]),
        extent=(longest / scale[0], longest / scale[1], longest / scale[2]),
    )


@lru_cache(maxsize=KEPT_CONES)
def _half_widths(radius: Ints3, reach: Ints3) -> Array:
    """The ellipsoid's rows, in whole numbers so that no rounding decides what is inside."""
    zz = max(radius[0], 1) ** 2
    yy = max(radius[1], 1) ** 2

    def half_width(dz: int, dy: int) -> int:
        room = zz * yy - dz * dz * yy - dy * dy * zz
        if room < 0:
            return -1
        return min(math.isqrt(room * radius[2] ** 2 // (zz * yy)), reach[2])

    quadrant = np.array([[half_width(dz, dy) for dy in range(reach[1] + 1)] for dz in range(reach[0] + 1)], np.int32)
    return np.pad(quadrant, ((reach[0], 0), (reach[1], 0)), mode="reflect")


def offsets_in(cone: Cone) -> Array:
    """(N, 3) int32: every offset in the cone's ellipsoid but zero, in memory order."""
    dx = np.arange(-cone.reach[2], cone.reach[2] + 1)
    inside = np.abs(dx) <= cone.half_widths[..., None]
    inside[cone.reach] = False
    return np.ascontiguousarray(np.argwhere(inside) - cone.reach, np.int32)


@lru_cache(maxsize=KEPT_CONES)
def offsets_around_peak(shape: Ints3, radius: Ints3, scale: Floats3) -> tuple[Array, Array]:
    """Those in the ellipsoid, and whether each is *close*: a higher maximum there suppresses the peak."""
    offsets = offsets_in(make_cone(shape, radius, 1.0, scale))
    return offsets, np.linalg.norm(offsets * scale, axis=1) <= 1


def fixed_point_scale(weight_counts: Array, cone: Cone) -> float:
    """The largest factor on the weights at which no vote can overflow 32 bits.

    A voxel gets votes from at most `cone.voxels` voters, so that many of the heaviest bound every vote. Unlike a
    bound from the heaviest voter alone, this one keeps its precision beside a very bright speck.
    """
    heaviest_counts = np.minimum(weight_counts[::-1].cumsum(), cone.voxels)
    bound = float(heaviest_counts.dot(EDGE_STEPS))
    if bound <= 0:
        return 1.0
    return float(np.float32(min(cone.room / bound, MAX_SCALE)))
