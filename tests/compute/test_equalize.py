import cv2
import numpy as np
import pytest

from reference import histogram as reference
from reference.clahe import clahe
from scenes import photo
from voxlume.compute import EqualizeSettings, Volume, VoxlumeError, equalize, read_image, write_image

METHODS = ("global", "cdf", "shared", "clahe", "stretch", "match")
TYPES = ("u1", "i1", "u2", "i2", "f4", "f8", "i4")


def levels_of(image):
    """The levels, their top, and the way back."""
    if image.itemsize <= 2:
        info = np.iinfo(image.dtype)
        return image.astype(int) - info.min, info.max - info.min, lambda levels: levels + info.min
    low, high = float(image.min()), float(image.max())
    return (
        ((image.astype(float) - low) / (high - low) * 65536).astype(int).clip(0, 65535),
        65535,
        lambda v: low + v / 65535 * (high - low),
    )


def expected_levels(levels, top, method, wanted):
    if method == "clahe":
        return (
            clahe(levels, top, (8, 8), 2)
            if top == 255
            else clahe(levels, top, (8, 8), 2, 256, levels.min(), levels.max())
        )
    if method == "match":
        values, counts = np.unique(wanted, return_counts=True)
        shares = np.searchsorted(np.sort(levels.ravel()), levels, side="right") / levels.size
        return np.rint(np.interp(shares, counts.cumsum() / counts.sum(), values))
    return reference.table(levels, top, method)[levels]


@pytest.mark.parametrize("layout", ["gray", "luminance", "channels"])
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_and_type_equals_reference(backend, method, dtype, layout):
    image = photo((61, 83) if layout == "gray" else (61, 83, 3), "i2" if dtype == "i4" else dtype).astype(dtype)
    image = image * 7 - 2 if image.dtype.kind == "f" else image
    other = np.sort(image, axis=0)[[0, 1, 2, 3, 5, 9, 60]]  # the same range, and darker
    (levels, top, back), wanted = levels_of(image), levels_of(other)[0]
    if layout == "gray":
        expected = expected_levels(levels, top, method, wanted)
    elif method == "shared":
        expected = reference.table(reference.shared_gray(levels), top, method)[levels]
    elif method == "clahe" and top > 255:  # the bins span the range of all three channels
        planes = [reference.luma(levels)] if layout == "luminance" else np.moveaxis(levels, 2, 0)
        moves = [clahe(plane, top, (8, 8), 2, 256, levels.min(), levels.max()) - plane for plane in planes]
        expected = (levels + np.stack(moves, axis=-1)).clip(0, top)
    elif layout == "channels":
        expected = np.stack([expected_levels(levels[..., c], top, method, wanted[..., c]) for c in range(3)], axis=-1)
    else:
        luma = reference.luma(levels)
        expected = (levels + (expected_levels(luma, top, method, reference.luma(wanted)) - luma)[..., None]).clip(
            0, top
        )
    settings = EqualizeSettings(method=method, color="channels" if layout == "channels" else "luminance")
    before = image.copy()
    result = equalize(image, settings, reference=other, backend=backend)
    assert result.dtype == image.dtype and np.array_equal(image, before)
    slack = (back(2 if top > 255 else 1) - back(0)) * (method == "clahe") + {"f4": 1e-6, "f8": 1e-12, "i4": 0.5}.get(
        dtype, 0
    )
    assert np.abs(result - back(expected)).max() <= slack * 1.001


def test_luminance_is_opencvs_ycrcb_route(backend):
    image = photo((50, 70, 3))
    planes = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
    planes[..., 0] = cv2.equalizeHist(planes[..., 0].copy())
    assert np.abs(equalize(image, backend=backend).astype(int) - cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB)).max() <= 2


def test_saturation_scales_the_chroma(backend):
    image = photo((40, 50, 3), np.uint16) // 16
    luma = reference.luma(image)
    expected = reference.table(luma, 65535, "global")[luma][..., None] + 16 * (image - luma[..., None])
    assert np.array_equal(equalize(image, EqualizeSettings(saturation=16), backend=backend), expected.clip(0, 65535))


def test_shared_makes_unit_floats_8_bit(backend):
    image = photo((30, 40, 3), np.float32)
    as_bytes = equalize((255 * image).astype(np.uint8), EqualizeSettings(method="shared"), backend=backend)
    assert np.array_equal(
        equalize(image, EqualizeSettings(method="shared"), backend=backend), as_bytes / np.float32(255)
    )


def test_stretch_has_percentiles_and_gamma(backend):
    image = photo((60, 60))
    result = equalize(image, EqualizeSettings(method="stretch", low=10, high=80, gamma=0.5), backend=backend)
    assert np.array_equal(result, reference.table(image, 255, "stretch", 10, 80, 0.5)[image])


def test_match_reads_a_reference_of_another_depth(backend, tmp_path):
    image, other = photo((60, 60)), (photo((50, 40), np.uint16, seed=1) // 2)
    write_image(tmp_path / "other.tif", other)
    result = equalize(image, EqualizeSettings(method="match", reference=tmp_path / "other.tif"), backend=backend)
    assert np.abs(np.percentile(result, [10, 50, 90]) - np.percentile(other, [10, 50, 90]) / 257).max() < 2


@pytest.mark.parametrize("method", ["global", "clahe"])
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_strength_blends_with_the_original(backend, method, dtype):
    image = photo((900, 700), dtype)  # more than one band of rows
    full, part, none = (
        equalize(image, EqualizeSettings(method=method, strength=s), backend=backend) for s in (1, 0.3, 0)
    )
    assert np.array_equal(none, image)
    assert np.abs(part - (0.7 * image + 0.3 * full)).max() <= (0.501 if dtype == "u1" else 1e-6)


def test_only_the_chosen_pixels_are_counted(backend):
    image = photo((60, 80))
    in_region = equalize(image, EqualizeSettings(region=(10, 20, 30, 400)), backend=backend)
    assert np.array_equal(in_region, reference.table(image[10:40, 20:], 255, "global")[image])
    framed = np.pad(image, 20, constant_values=3)
    assert np.array_equal(
        equalize(framed, EqualizeSettings(ignore_black=True), backend=backend)[20:-20, 20:-20], cv2.equalizeHist(image)
    )
    rgba = np.dstack([framed] * 3 + [np.pad(np.full_like(image, 9), 20)])
    result = equalize(rgba, backend=backend)
    assert np.array_equal(result[20:-20, 20:-20, 1], cv2.equalizeHist(image)) and np.array_equal(
        result[..., 3], rgba[..., 3]
    )


@pytest.mark.parametrize("method", ["global", "stretch", "cdf"])
def test_nan_and_infinity_pass_through_uncounted(backend, method):
    image = photo((20, 30), np.float32)
    holes = np.vstack([image, np.tile(np.float32([np.nan, np.inf, -np.inf]), (5, 10))])
    result = equalize(holes, EqualizeSettings(method=method), backend=backend)
    assert np.array_equal(result[:20], equalize(image, EqualizeSettings(method=method), backend=backend))
    assert np.array_equal(result[20:], holes[20:], equal_nan=True)


@pytest.mark.parametrize("method", ["global", "shared", "stretch"])
@pytest.mark.parametrize(
    "image", [np.full((5, 6), 7, "u1"), np.full((5, 6, 3), 900, "u2"), np.full((1, 1), 0.3), np.full((3, 3), np.nan)]
)
def test_constant_images_come_back(backend, method, image):
    assert np.array_equal(equalize(image, EqualizeSettings(method=method), backend=backend), image, equal_nan=True)


@pytest.mark.parametrize("shape", [(120, 160), (120, 160, 3)])
@pytest.mark.parametrize("method", ["global", "clahe", "stretch"])
def test_a_16_bit_copy_looks_the_same(backend, method, shape):
    image, settings = photo(shape) // 2, EqualizeSettings(method=method)
    difference = equalize(image * np.uint16(257), settings, backend=backend) / 257 - equalize(
        image, settings, backend=backend
    )
    assert np.abs(difference).max() <= 1.01 if len(shape) == 2 else np.abs(difference).mean() < 3


def test_the_clip_limit_matters_on_real_16_bit_data(backend, real_data):
    image = read_image(real_data / "images/landsat_gray16.png")
    spreads = [
        equalize(image, EqualizeSettings(method="clahe", clip_limit=c), backend=backend).std() for c in (1, 2, 4, 8)
    ]
    assert (np.diff(spreads) > 500).all()


@pytest.mark.parametrize("method", ["global", "clahe"])
def test_stacks_share_a_table_or_have_one_for_each_slice(backend, method):
    stack = np.stack([photo((32, 40)) // divisor for divisor in (1, 2, 3)])
    each = equalize(Volume(stack), EqualizeSettings(method=method, per_slice=True), backend=backend)
    assert np.array_equal(each, [equalize(image, EqualizeSettings(method=method), backend=backend) for image in stack])
    whole = equalize(Volume(stack), EqualizeSettings(method=method, tiles=(1, 1)), backend=backend)
    assert (
        np.abs(
            whole
            - equalize(np.vstack(stack), EqualizeSettings(method=method, tiles=(1, 1)), backend=backend)
            .reshape(stack.shape)
            .astype(int)
        ).max()
        == 0
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: equalize(np.zeros((9, 9, 9))), "Volume"),
        (lambda: equalize(np.zeros((0, 9))), "at least one pixel"),
        (lambda: equalize("picture.png"), "array of real numbers"),
        (lambda: equalize(photo((9, 9)), EqualizeSettings(method="match")), "reference"),
        (lambda: equalize(photo((9, 9)), EqualizeSettings(region=(20, 0, 5, 5))), "region"),
        (lambda: equalize(photo((9, 9)), backend="opencl"), "backend"),
        (lambda: EqualizeSettings(method="best"), "method must be one of"),
        (lambda: EqualizeSettings(tiles=(0, 8)), "tiles must be at least 1"),
        (lambda: EqualizeSettings(clip_limit=float("nan")), "clip_limit"),
        (lambda: EqualizeSettings(low=60, high=50), "low"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(VoxlumeError, match=cause):
        call()
