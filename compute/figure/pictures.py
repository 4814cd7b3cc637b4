"""A picture as a figure: at a chosen size, with a scale bar, colour bars and names that grow with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxlume.compute.figure.channels import ChannelStyle, Rgb
from voxlume.compute.figure.contrast import Span
from voxlume.compute.io.channel_values import COLOUR_NAMES
from voxlume.compute.io.channels import WHITE, lut_of
from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.settings import Settings, setting
from voxlume.kernels.interface import Array

FIGURE_FORMATS = {"PNG": (".png",), "TIFF": (".tif", ".tiff"), "JPEG": (".jpg", ".jpeg")}
MOST_FIGURE_PIXELS = 1 << 28

# The size of the text is this share of the picture's mean side. All other sizes are multiples of it.
TEXT_SHARE = 1 / 28
LEAST_TEXT_PIXELS = 9
MARGIN = 0.7
PADDING = 0.35
LINE_HEIGHT = 1.3
SCALE_BAR_THICKNESS = 0.28
COLOUR_BAR_SIZE = (6, 0.6)
RIM_WIDTH = 0.07  # of black around text and bars, so that they show on any data

GAP_SHARE = 0.01  # of the first picture's width, between two pictures
MOST_SCALE_BAR_SHARE = 0.25  # of the width
MOST_NAME_CHARACTERS = 30
LEAST_TEXT_BRIGHTNESS = 110  # of 255; a darker colour, such as pure blue, is mixed with white
BRIGHTNESS_BEHIND_NAMES = 0.25
LUMA_WEIGHTS = (0.299, 0.587, 0.114)
BLACK = (0, 0, 0)


@dataclass(frozen=True, kw_only=True)
class FigureSettings(Settings):
    width: int | None = setting(
        None, int, "Width", "The figure's width. Otherwise it has the data's own resolution.",
        unit="px", low=16, high=32768, unset="The data's own",
    )  # fmt: skip
    scale_bar: bool = setting(True, bool, "Scale bar", "A bar of a round length.")
    colour_bar: bool = setting(False, bool, "Colour bar", "Which colours stand for which values.")
    names: bool = setting(True, bool, "Names", "Those of the channels or the clouds, each in its colour.")


class ColourBar(NamedTuple):
    title: str
    colours: Array  # (256, 3) uint8
    span: Span


class FigureLegends(NamedTuple):
    """What can be drawn over a picture."""

    per_pixel: float  # the width of one of the figure's pixels...
    unit: str  # ...in this unit, as it is shown
    names: Sequence[tuple[str, Rgb]] = ()
    colour_bars: Sequence[ColourBar] = ()

    @classmethod
    def of_channels(
        cls, per_pixel: float, unit: str, styles: Sequence[ChannelStyle], value_unit: str = ""
    ) -> "FigureLegends":
        """A single gray channel needs no name, and nor do a photo's colours."""
        shown = [style for style in styles if style.is_shown]
        has_names = len(styles) > 1 and tuple(style.name for style in shown) != COLOUR_NAMES
        names = [(style.name, style.colour) for style in shown] if has_names else []
        titles = [" ".join(filter(None, (style.name if len(styles) > 1 else "", value_unit))) for style in shown]
        bars = [
            ColourBar(title, lut_of(style.colour).T, style.span) for title, style in zip(titles, shown, strict=True)
        ]
        return cls(per_pixel, unit, names, bars)


def figure_size(extent: Sequence[float], own_width: int, width: int | None) -> tuple[int, int]:
    """The height and the width in pixels, for data of this height and width in any one unit."""
    width = width or own_width
    height = max(round(width * extent[0] / extent[1]), 1)
    if height * width > MOST_FIGURE_PIXELS:
        raise SettingError(f"A figure of {width:,} × {height:,} pixels is too large. Choose a smaller width.")
    return height, width


def resized(pixels: Array, height: int, width: int) -> Array:
    """As RGB. Shrinking averages, and enlarging repeats pixels, so that no value is made up."""
    from PIL import Image

    image = Image.fromarray(pixels)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, BLACK), image)
    image = image.convert("RGB")
    return np.array(
        image.resize((width, height), Image.Resampling.BOX if width < image.width else Image.Resampling.NEAREST)
    )


def side_by_side(rows: Sequence[Sequence[Array]]) -> Array:
    """Rows of RGB pictures as one, with white between them. A row may be shorter than the first."""
    gap = max(round(GAP_SHARE * rows[0][0].shape[1]), 1)
    tops = np.cumsum([0, *(row[0].shape[0] + gap for row in rows)])
    lefts = np.cumsum([0, *(picture.shape[1] + gap for picture in rows[0])])
    whole = np.full((tops[-1] - gap, lefts[-1] - gap, 3), 255, np.uint8)
    for top, row in zip(tops, rows, strict=False):
        for left, picture in zip(lefts, row, strict=False):
            whole[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return whole


def round_length(most: float) -> float:
    """The longest of 1, 2 or 5 times a power of ten that is at most so long."""
    decade: float = 10 ** math.floor(math.log10(most))
    # The logarithm of a length just below a power of ten can round up to it, and then only 0.5 fits.
    return max(factor for factor in (0.5, 1, 2, 5) if factor * decade <= most) * decade


def legible(colour: Rgb) -> Rgb:
    """On a dark ground."""
    brightness = float(np.dot(colour, LUMA_WEIGHTS))
    white_share = max(LEAST_TEXT_BRIGHTNESS - brightness, 0) / (255 - min(brightness, LEAST_TEXT_BRIGHTNESS))
    red, green, blue = (round(part + white_share * (255 - part)) for part in colour)
    return red, green, blue


def with_legends(pixels: Array, legends: FigureLegends, settings: FigureSettings) -> Array:
    """Of an (H, W, 3) uint8 picture."""
    canvas = _LegendPainter(pixels)
    if settings.scale_bar and 0 < legends.per_pixel < math.inf:
        canvas.scale_bar(legends.per_pixel, legends.unit)
    if settings.names:
        on_bars = {bar.title for bar in legends.colour_bars if settings.colour_bar}
        canvas.names([(name, colour) for name, colour in legends.names if name not in on_bars])
    if settings.colour_bar:
        canvas.colour_bars(legends.colour_bars)
    return np.array(canvas.image)


class _LegendPainter:
    def __init__(self, pixels: Array) -> None:
        import matplotlib
        from PIL import Image, ImageDraw, ImageFont

        self.image = Image.fromarray(pixels)
        self._draw = ImageDraw.Draw(self.image)
        self._text_size = max(round(TEXT_SHARE * math.sqrt(self.image.width * self.image.height)), LEAST_TEXT_PIXELS)
        # Pillow's own font has no Greek letters.
        self._font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), self._text_size)
        self._margin = self._pixels(MARGIN)
        self._rim = self._pixels(RIM_WIDTH)

    def _pixels(self, text_sizes: float) -> int:
        return max(round(text_sizes * self._text_size), 1)

    def _text(self, x: float, y: float, text: str, anchor: str, colour: Rgb = WHITE) -> None:
        self._draw.text(
            (x, y), _in_one_line(text), colour, self._font, anchor, stroke_width=self._rim, stroke_fill=BLACK
        )

    def _bar(self, left: int, top: int, pixels: Array) -> None:
        from PIL import Image

        rim = self._rim
        self.image.paste(Image.fromarray(np.pad(pixels, ((rim, rim), (rim, rim), (0, 0)))), (left - rim, top - rim))

    def scale_bar(self, per_pixel: float, unit: str) -> None:
        """At the bottom right."""
        length = round_length(per_pixel * MOST_SCALE_BAR_SHARE * self.image.width)
        width = max(round(length / per_pixel), 1)
        thickness = self._pixels(SCALE_BAR_THICKNESS)
        right = self.image.width - self._margin
        top = self.image.height - self._margin - thickness
        self._bar(right - width, top, np.full((thickness, width, 3), 255, np.uint8))
        text = f"{length:g} {unit}"
        half_text = self._font.getlength(text) / 2
        self._text(right - max(width / 2, half_text), top - thickness, text, "md")

    def names(self, names: Sequence[tuple[str, Rgb]]) -> None:
        """At the top left."""
        if names:
            width = max(self._font.getlength(_in_one_line(name)) for name, _ in names)
            self._darken(round(width), (len(names) - 1) * self._pixels(LINE_HEIGHT) + self._text_size)
        for line, (name, colour) in enumerate(names):
            self._text(self._margin, self._margin + line * self._pixels(LINE_HEIGHT), name, "lt", legible(colour))

    def _darken(self, width: int, height: int) -> None:
        """Behind a text of that size at the top left."""
        from PIL import ImageEnhance

        padding = self._pixels(PADDING)
        start = self._margin - padding
        box = start, start, self._margin + width + padding, self._margin + height + padding
        self.image.paste(ImageEnhance.Brightness(self.image.crop(box)).enhance(BRIGHTNESS_BEHIND_NAMES), box)

    def colour_bars(self, bars: Sequence[ColourBar]) -> None:
        """At the top right, each with its title above and the values at its ends below."""
        width, height = map(self._pixels, COLOUR_BAR_SIZE)
        right = self.image.width - self._margin
        top = self._margin
        for title, colours, (low, high) in bars:
            if title:
                self._text(right, top, title, "rt")
                top += self._pixels(LINE_HEIGHT)
            ends = [f"{value:.{_digits_for(low, high)}g}" for value in (low, high)]
            length = max(width, round(self._font.getlength("   ".join(ends))))
            row = colours[np.linspace(0, len(colours) - 1, length).round().astype(int)]
            self._bar(right - length, top, np.tile(row, (height, 1, 1)))
            top += height + 2 * self._rim
            self._text(right - length, top, ends[0], "la")
            self._text(right, top, ends[1], "ra")
            top += self._pixels(LINE_HEIGHT) + self._margin // 2


def _in_one_line(text: str) -> str:
    return " ".join(text.split())[:MOST_NAME_CHARACTERS]


def _digits_for(low: float, high: float) -> int:
    """Enough to write whole numbers out, and to give the difference of the two to three digits."""
    magnitude = max(abs(low), abs(high), 1e-30)  # zero has no logarithm
    shared = int(math.log10(magnitude / (abs(high - low) or magnitude)))
    return max(3 + shared, min(int(math.log10(magnitude)) + 1, 7))
