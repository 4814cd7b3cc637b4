import struct
import zlib

import numpy as np
import pytest
from PIL import Image as Pillow

from scenes import photo
from voxlume.compute import DataLossWarning, FileError, Image, read_image, write_image


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


@pytest.mark.parametrize(("bits", "row", "gray"), [(1, 0b0100_0000, 255), (2, 0b0001_0000, 85), (4, 0b0000_0001, 17)])
def test_the_transparent_value_of_a_low_depth_png(tmp_path, bits, row, gray):
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", 2, 1, bits, 0, 0, 0, 0),
        b"tRNS": struct.pack(">H", 1),
        b"IDAT": zlib.compress(bytes([0, row])),
        b"IEND": b"",
    }
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks.items()))
    assert read_image(tmp_path / "a.png").data.tolist() == [[[0, 255], [gray, 0]]]


@pytest.mark.parametrize("frames", [1, 40])
def test_a_tiny_gif_cannot_claim_a_huge_canvas(tmp_path, frames):
    pictures = [Pillow.fromarray(photo((8, 8, 3), seed=seed)).quantize(4) for seed in range(frames)]
    pictures[0].save(path := tmp_path / "a.gif", save_all=True, append_images=pictures[1:])
    side = 15000 if frames == 1 else 4000
    path.write_bytes(path.read_bytes()[:6] + struct.pack("<HH", side, side) + path.read_bytes()[10:])
    with pytest.raises(FileError, match="claims"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
def test_a_flat_picture_is_no_false_claim(tmp_path, suffix):
    Pillow.new("L", (2000, 1500), 255).save(tmp_path / f"a{suffix}", lossless=True)
    assert np.all(read_image(tmp_path / f"a{suffix}").data == 255)


@pytest.mark.parametrize(("value", "metadata"), [(-9999, {}), (2, {"nodata": 2})])
def test_an_outlier_or_a_hole_does_not_set_the_scale_of_a_png(tmp_path, value, metadata):
    clean = photo((30, 40), np.float32)
    marked = clean.copy()
    marked[0, 0] = value
    with pytest.warns(DataLossWarning):
        write_image(tmp_path / "a.png", Image(marked, metadata))
    written = read_image(tmp_path / "a.png").data
    assert written[0, 0] == 0 and np.array_equal(written[1:], np.rint(clean[1:].astype(float) * 65535))


@pytest.mark.parametrize(
    ("mode", "options"),
    [("L", {}), ("RGB", {}), ("RGB", {"progressive": True}), ("RGB", {"subsampling": 0}), ("RGB", {"keep_rgb": True})],
)
def test_a_jpeg_has_the_same_pixels_with_bytes_after_its_end(tmp_path, mode, options):
    """Phones append a video, and such a file goes through another library."""
    plain, longer = tmp_path / "plain.jpg", tmp_path / "longer.jpg"
    Pillow.fromarray(photo((67, 91, 3))).convert(mode).save(plain, **options)
    longer.write_bytes(plain.read_bytes() + b"video")
    assert np.array_equal(read_image(plain).data, read_image(longer).data)
