import numpy as np


def clahe(levels, top, tiles, clip_limit, bins=None, low=0, high=None, counted=None):
    """In float64, so it can be one level away from OpenCV. The bins cover the levels from `low` to `high`."""
    (height, width), (rows, columns) = levels.shape, tiles
    high = top if high is None else high
    bins = min(bins or top + 1, high - low + 1)
    uneven = height % rows > 0 or width % columns > 0
    th, tw = height // rows + uneven, width // columns + uneven
    padding = ((0, rows * th - height), (0, columns * tw - width))
    place = (levels.astype(float) - low + 1) * bins / (high - low + 1)
    bin_of = np.floor(place - 0.5 * bins / (high - low + 1)).astype(int).clip(0, bins - 1)
    padded = np.pad(bin_of, padding, mode="reflect")
    counted = np.pad(np.ones(levels.shape, bool) if counted is None else counted, padding, mode="reflect")
    out = np.zeros(levels.shape)
    for row in range(rows):
        for column in range(columns):
            tile = np.s_[row * th : (row + 1) * th, column * tw : (column + 1) * tw]
            counts = np.bincount(padded[tile][counted[tile]], minlength=bins)
            area = counts.sum()
            if clip_limit > 0:
                clipped = np.minimum(counts, max(1, int(clip_limit * area / bins)))
                share, rest = divmod(area - clipped.sum(), bins)
                counts = clipped + share
                counts[np.arange(rest) * (bins // max(rest, 1))] += 1
            ends = np.rint(np.cumsum(counts) * top / area if area else np.arange(1, bins + 1) * top / bins)
            starts = np.append(0, ends[:-1])
            value = starts[bin_of] + (place - bin_of).clip(0, 1) * (ends - starts)[bin_of]
            y = np.clip(np.arange(height) / th - 0.5, 0, rows - 1)
            x = np.clip(np.arange(width) / tw - 0.5, 0, columns - 1)
            out += np.outer((1 - abs(y - row)).clip(0), (1 - abs(x - column)).clip(0)) * value
    return np.rint(out)
