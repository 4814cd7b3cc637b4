import numpy as np


def histogram(image):
    info = np.iinfo(image.dtype)
    if image.ndim == 3:
        return np.stack([histogram(image[..., c]) for c in range(image.shape[2])])
    return np.bincount(image.astype(int).ravel() - info.min, minlength=info.max - info.min + 1)


def table(counted, top, method, low=0.5, high=99.5, gamma=1.0):
    """From the levels of the pixels that count."""
    levels, ordered = np.arange(top + 1), np.sort(counted.ravel().astype(int))
    below, n = np.searchsorted(ordered, levels, side="right"), ordered.size
    if n == 0 or (ordered[0] == ordered[-1] and method != "cdf"):
        return levels
    if method == "cdf":
        return np.rint(top * below / n)
    if method == "shared":
        return top * (below - below[0]) // (n - below[0])
    if method == "stretch":
        black, white = ordered[int(n * low / 100)], ordered[int(np.ceil(n * high / 100)) - 1]
        black, white = (black, white) if black < white else (ordered[0], ordered[-1])
        return np.rint(top * np.clip((levels - black) / (white - black), 0, 1) ** gamma)
    real, darkest = np.float32 if top == 255 else np.float64, below[ordered[0]]
    return np.rint((below - darkest).clip(0).astype(real) * (real(top) / real(n - darkest)))


def luma(rgb):
    return (rgb[..., :3].astype(int) @ [4899, 9617, 1868] + 8192) >> 14


def shared_gray(rgb):
    r, g, b = (rgb[..., c].astype(np.float32) for c in range(3))
    return ((np.float32(0.21) * r + np.float32(0.71) * g) + np.float32(0.07) * b).astype(int)
