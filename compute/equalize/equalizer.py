"""Equalization: histograms to look-up tables, and pixels through those tables.

`Equalizer.transfer` makes a table for each plane (see `histograms.py`), or with CLAHE for each plane and tile.
`Equalizer.render` applies them to any part of a slice, so that a preview computes only the pixels on screen.
"""

from typing import NamedTuple

import numpy as np

from voxlume.compute.equalize.histograms import GRAY, LUMA, WIDENING, HistogramScope, HistogramStages
from voxlume.compute.equalize.picture import Encoding, Picture, bands
from voxlume.compute.equalize.settings import EqualizeSettings
from voxlume.compute.equalize.tables import match_table, stretch_levels, stretch_table
from voxlume.compute.figure.channels import by_channel
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.nodata import is_valid, next_to
from voxlume.compute.runtime.backends import put
from voxlume.kernels import progress
from voxlume.kernels.interface import UNIT_GAIN, Array, Kernels, TableRule, Tiling, Window

TABLE_RULES = {"global": TableRule.GLOBAL, "cdf": TableRule.CDF, "shared": TableRule.SHARED}
WHOLE_SLICE = Window()
MOST_TILE_BINS = 1 << 27  # over all of CLAHE's tiles: 1 GiB of int64 counts
LEAST_USED_BITS = 10  # 16-bit colour that uses fewer is taken to be a dark image of this depth
MOST_CHROMA_GAIN = 64  # times: enough to widen that depth to 16 bits


class Transfer(NamedTuple):
    """The transfer function from old values to new: all that is needed to compute any part of the result."""

    scope: HistogramScope  # what the tables were made from
    output: Encoding  # of the levels in the tables
    tables: dict[int, Array]  # by plane; none where the image stays as it is
    tiling: Tiling | None  # for CLAHE
    gain: int  # multiplies Cb and Cr; UNIT_GAIN keeps them
    strength: float  # the result's share in a blend with the original


def _tile_grid(shape: tuple[int, ...], tiles: tuple[int, int]) -> tuple[int, int, int, int]:
    """The rows and columns of CLAHE's tiles, and the height and width of one."""
    rows, columns = tiles
    height = shape[0] // rows
    width = shape[1] // columns
    if shape[0] % rows or shape[1] % columns:  # OpenCV then enlarges the tiles along both axes
        return rows, columns, height + 1, width + 1
    return rows, columns, height, width


def equalize_in_one_call(kernels: Kernels, picture: Picture, settings: EqualizeSettings) -> Array | None:
    """The result where it takes just three kernels (histogram, table, remap), and otherwise None.

    `Equalizer` gives the same, but on a GPU, walking through its stages would double the time.
    """
    if picture.stack or picture.alpha or picture.data.dtype.char not in "BH" or picture.shape[2:] == (1,):
        return None  # not one image of 8- or 16-bit levels, gray or RGB
    if settings.strength < 1 or settings.region or settings.ignore_black or picture.may_have_holes:
        return None  # it needs a blend or a mask
    if picture.rgb and (settings.color != "luminance" or settings.saturation != 1):
        return None  # the chroma changes
    if picture.rgb and settings.widen_chroma and picture.data.itemsize == 2:
        return None  # the chroma may change
    image = put(kernels, picture.data)
    if settings.method in ("global", "cdf"):
        table = kernels.equalizing_table(kernels.histogram(image), TABLE_RULES[settings.method])
        return kernels.remap(image, table)
    if settings.method == "clahe" and image.itemsize == 1:
        tiling = Tiling(*_tile_grid(image.shape, settings.tiles), 256, 0, 256)  # a bin for each 8-bit level
        tables = kernels.clahe_tables(kernels.tile_histograms(image, tiling), settings.clip_limit, 255)
        return kernels.clahe_remap(image, tables, tiling, WHOLE_SLICE)
    return None


class Equalizer(HistogramStages):
    """Equalizes one image or stack, by any method."""

    # From histograms to tables

    def transfer(self, settings: EqualizeSettings, index: int, reference: "Equalizer | None" = None) -> Transfer:
        """The transfer function for a slice. `reference` holds the image whose histogram the `match` method takes on."""
        scope = self.scope(settings, index)
        output = scope.encoding
        tiling = None
        if settings.method == "clahe":
            tiling = self._tiling(scope, settings)
            tables = self._clahe_tables(scope, settings, tiling)
        elif settings.method == "match":
            if reference is None:
                raise SettingError("The match method needs a reference image: give `reference`.")
            output = self._matched_encoding(scope.encoding, reference)
            tables = self._match_tables(scope, settings, reference, output)
        elif settings.method == "stretch":
            tables = self._stretch_tables(scope, settings)
        else:
            tables = self._equalizing_tables(scope, settings)
        return Transfer(scope, output, tables, tiling, self._chroma_gain(scope, settings), settings.strength)

    def _planes(self, scope: HistogramScope, settings: EqualizeSettings) -> tuple[int, ...]:
        """The planes that get a table."""
        if scope.encoding.low == scope.encoding.high:  # a constant image stays as it is
            return ()
        if self.picture.rgb and settings.method == "shared":
            return (GRAY,)
        if self.picture.rgb and settings.color == "luminance":
            return (LUMA,)
        return tuple(range(self.picture.colours))

    def _equalizing_tables(self, scope: HistogramScope, settings: EqualizeSettings) -> dict[int, Array]:
        tables = {}
        for plane in self._planes(scope, settings):
            tables[plane] = self.kernels.equalizing_table(self.counts(scope, plane), TABLE_RULES[settings.method])
        return tables

    def _stretch_tables(self, scope: HistogramScope, settings: EqualizeSettings) -> dict[int, Array]:
        tables = {}
        for plane in self._planes(scope, settings):
            table = stretch_table(scope.encoding.top + 1, *self.stretch_ends(scope, settings, plane), settings.gamma)
            tables[plane] = self.kernels.to_device(table.astype(scope.encoding.dtype))
        return tables

    def stretch_ends(self, scope: HistogramScope, settings: EqualizeSettings, plane: int) -> tuple[float, float]:
        """The levels that become black and white: the plane's own limits if it has some, or else its percentiles."""
        limits = by_channel(settings.limits).get(plane + self.picture.first_channel) if plane >= 0 else None
        if limits is None:
            return stretch_levels(self.kernels.to_host(self.counts(scope, plane)), settings.low, settings.high)
        black, white = (scope.encoding.level_of(self.picture.scale.stored(value)) for value in limits)
        return black, white

    def _clahe_tables(self, scope: HistogramScope, settings: EqualizeSettings, tiling: Tiling) -> dict[int, Array]:
        if tiling.span == 1:  # a constant image stays as it is
            return {}
        tables = {}
        for plane in self._planes(scope, settings):
            tile_counts = self.tile_counts(scope, plane, tiling)
            tables[plane] = self.kernels.clahe_tables(tile_counts, settings.clip_limit, scope.encoding.top)
        return tables

    def _tiling(self, scope: HistogramScope, settings: EqualizeSettings) -> Tiling:
        """CLAHE's tiles, and the bins of their histograms."""
        if scope.encoding.top == 255 or settings.bins == 65536:  # a bin for each level, as in OpenCV
            low = 0
            bins = span = scope.encoding.top + 1
        else:
            unrestricted = scope.unrestricted()
            low, high = self.used_range(unrestricted)
            if self.is_widened(unrestricted):  # a span of 256 * 257 levels keeps one 8-bit value in each of 256 bins
                low, high = 1 - WIDENING, 65535
            span = high - low + 1
            bins = min(settings.bins, span)
        rows, columns = settings.tiles
        if rows * columns * bins > MOST_TILE_BINS:
            raise SettingError(
                f"{rows} x {columns} tiles of {bins} bins need too much memory. Use fewer tiles or bins."
            )
        return Tiling(*_tile_grid(self.picture.shape, settings.tiles), bins, low, span)

    def _match_tables(
        self, scope: HistogramScope, settings: EqualizeSettings, reference: "Equalizer", output: Encoding
    ) -> dict[int, Array]:
        tables = {}
        for plane in self._planes(scope, settings):
            counts = self.kernels.to_host(self.counts(scope, plane))
            table = match_table(counts, *reference.as_reference(plane, output))
            tables[plane] = self.kernels.to_device(table.astype(output.dtype))
        return tables

    def _matched_encoding(self, encoding: Encoding, reference: "Equalizer") -> Encoding:
        """8- and 16-bit images keep the range of their type. Others take on the reference's range."""
        if encoding.rule != "binned":
            return encoding
        reference_encoding = reference.scope(EqualizeSettings(), 0).encoding
        if reference_encoding.rule != "binned" and self.picture.data.dtype.kind == "f":
            return Encoding("binned", 65535, 0.0, 1.0)  # to floats, the range of an integer type is [0, 1]
        return Encoding("binned", 65535, reference_encoding.low, reference_encoding.high)

    def as_reference(self, plane: int, output: Encoding) -> tuple[Array, Array]:
        """The counts to match for another image's plane, and the output level of each of their bins."""
        scope = self.scope(EqualizeSettings(), 0)
        encoding = scope.encoding
        levels = np.arange(encoding.top + 1)
        in_unit_range = encoding.rule == "binned" and encoding.low >= 0 and encoding.high <= 1
        values_are_shares = in_unit_range and output.rule != "binned"  # of the range of the output's integer type
        brightness = encoding.value_of(levels) if values_are_shares else levels / encoding.top
        counts = self.kernels.to_host(self.counts(scope, self._corresponding_plane(plane)))
        return counts, brightness * output.top

    def _corresponding_plane(self, plane: int) -> int:
        """Another image's plane if this one has it too. Otherwise its luma, or else its first channel."""
        if self.picture.rgb:
            return plane if plane < self.picture.colours else LUMA
        return plane if 0 <= plane < self.picture.colours else 0

    def _chroma_gain(self, scope: HistogramScope, settings: EqualizeSettings) -> int:
        """In fixed point: the saturation, and with `widen_chroma` the factor by which the luma's range grows."""
        gain = settings.saturation
        if settings.widen_chroma and self.picture.data.dtype == np.uint16 and self._planes(scope, settings) == (LUMA,):
            unrestricted = scope.unrestricted()
            if not self.is_widened(unrestricted):
                _, brightest = self.used_range(unrestricted)
                used_bits = max(brightest.bit_length(), LEAST_USED_BITS)
                gain *= 2 ** (16 - used_bits)
        return round(min(gain, MOST_CHROMA_GAIN) * UNIT_GAIN)

    # From tables to pixels

    def render(self, transfer: Transfer, pixels: Array, window: Window = WHOLE_SLICE) -> Array:
        """The result for some pixels, which lie in their slice as `window` says."""
        if not transfer.tables or transfer.strength == 0:
            return pixels.copy()
        encoding = transfer.scope.encoding
        if encoding.rule == "same" and transfer.strength == 1 and not self.picture.may_have_holes:
            return self._remap(transfer, pixels, window)  # nothing to convert, to blend or to restore
        xp = self.xp
        out: Array = xp.empty(pixels.shape, pixels.dtype)
        for band in bands(pixels):
            progress.checkpoint()
            before = pixels[band]
            band_window = window._replace(top=window.top + band.start * window.step)
            # The levels have no names, so that each set is freed once it is used.
            after = transfer.output.decode(self._remap(transfer, encoding.encode(xp, before), band_window))
            if transfer.strength < 1:
                after = self._blend(transfer, before, after)
            if pixels.dtype.kind != "f" and after.dtype.kind == "f":
                after = xp.rint(after)
            if self.picture.may_have_holes:
                after = self._restore_holes(transfer, before, after)
            out[band] = after
        if self.picture.alpha:
            out[..., -1] = pixels[..., -1]
        return out

    def _remap(self, transfer: Transfer, levels: Array, window: Window) -> Array:
        """The levels of all colours, each through its plane's table."""

        def look_up(plane: int, image: Array) -> Array:
            table = transfer.tables[plane]
            if transfer.tiling is None:
                return self.kernels.remap(image, table, transfer.gain)
            return self.kernels.clahe_remap(image, table, transfer.tiling, window, transfer.gain)

        if levels.ndim == 2 or LUMA in transfer.tables:
            (plane,) = transfer.tables
            return look_up(plane, levels)
        shared = GRAY in transfer.tables
        if shared and not self.picture.alpha:  # with one table for all, the channels are just a wider gray image
            return look_up(GRAY, levels.reshape(len(levels), -1)).reshape(levels.shape)
        remapped = levels.copy()
        for channel in range(self.picture.colours):
            remapped[..., channel] = look_up(GRAY if shared else channel, levels[..., channel])
        return remapped

    def _blend(self, transfer: Transfer, before: Array, after: Array) -> Array:
        real = self.xp.float64 if transfer.output.rule == "binned" else self.xp.float32  # float32 holds 16 bits exactly
        blend: Array = before.astype(real) * real(1 - transfer.strength) + after.astype(real) * real(transfer.strength)
        return blend

    def _restore_holes(self, transfer: Transfer, before: Array, after: Array) -> Array:
        """NaN, infinity and the no-data value pass through, and no other pixel takes that value."""
        nodata = self.picture.nodata
        if nodata is not None:
            after = after.astype(before.dtype)
            after = self.xp.where(after == nodata, next_to(nodata), after)
        valid = is_valid(self.xp, before, nodata)
        if LUMA in transfer.tables:  # without all three colours there is no luma
            valid = (valid[..., 0] & valid[..., 1] & valid[..., 2])[..., None]
        restored: Array = self.xp.where(valid, after, before)
        return restored
