from functools import partial

import numpy as np
from measure import peer, row, table

from scenes import photo
from voxlume.compute import EqualizeSettings, equalize, histogram

CLAHE = EqualizeSettings(method="clahe")


def pictures(bench, shape, dtype):
    yield "photo", bench.put(photo(shape, dtype))
    yield "noise", bench.put(np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True))
    yield "flat", bench.put(np.full(shape, 100, dtype))


def on_gpu(bench):
    import plain

    table("Equalization", "work", "image", "ms", "copy, ms", "× copy", "plain kernel, ms", "× faster")
    for work, shape, dtype, call, baseline in (
        ("histogram, 8192² 8-bit", (8192, 8192), np.uint8, histogram, plain.histogram),
        ("`global`, 8192² 8-bit", (8192, 8192), np.uint8, equalize, plain.equalize),
        ("`clahe` 8×8, 8192² 8-bit", (8192, 8192), np.uint8, partial(equalize, settings=CLAHE), None),
        ("`global`, 24 MP RGB", (4000, 6000, 3), np.uint8, equalize, None),
        ("`global`, 8192² 16-bit", (8192, 8192), np.uint16, equalize, None),
    ):
        for name, image in pictures(bench, shape, dtype):
            assert (plain.histogram(image) == histogram(image)).all() if baseline else True
            spare = np.empty_like(image)
            ours, copy = (
                bench.ms(partial(call, image)),
                bench.ms(partial(spare.data.copy_from_device_async, image.data, image.nbytes)),
            )
            theirs = baseline and bench.ms(partial(baseline, image))
            row(work, name, ours, copy, ours / copy, theirs, theirs and theirs / ours)


def beside_kornia(bench):
    """kornia takes floats from 0 to 1, so from NumPy it also converts the image, on the GPU."""
    image = photo((8192, 8192))
    on_device = bench.put(image)
    theirs = [None, None]
    if peer("kornia"):
        torch = peer("torch")
        clahe = partial(peer("kornia").enhance.equalize_clahe, clip_limit=2.0, grid_size=(8, 8))

        def as_floats():
            return torch.from_numpy(image).cuda()[None, None] / 255

        theirs = (
            bench.ms(partial(clahe, as_floats())),
            bench.ms(lambda: (255 * clahe(as_floats())).byte().cpu().numpy()),
        )
    table("`clahe` 8×8, 8192² 8-bit", "data", "ms", "kornia, ms")
    row("on the device", bench.ms(partial(equalize, on_device, CLAHE)), theirs[0])
    row("NumPy to NumPy", bench.ms(partial(equalize, image, CLAHE, backend="cuda")), theirs[1])


def on_cpu(bench):
    cv2 = peer("cv2")
    table("Equalization, 24 MP 8-bit gray", "method", "image", "ms", "OpenCV, ms")
    for name, image in pictures(bench, (4000, 6000), np.uint8):
        for settings, theirs in (
            (EqualizeSettings(), cv2 and cv2.equalizeHist),
            (CLAHE, cv2 and cv2.createCLAHE(2, (8, 8)).apply),
        ):
            ours = partial(equalize, image, settings, backend="cpu")
            assert not cv2 or np.array_equal(ours(), theirs(image))
            row(f"`{settings.method}`", name, bench.ms(ours), theirs and bench.ms(partial(theirs, image)))


def run(bench):
    (on_gpu if bench.gpu else on_cpu)(bench)
    if bench.gpu:
        beside_kornia(bench)
    table("Equalization's working memory, 24 MP, the result included", "image", "settings", "× the image")
    for shape, dtype, settings in (
        ((4000, 6000, 3), "uint8", {"method": "clahe"}),
        ((4000, 6000), "uint8", {"ignore_black": True, "strength": 0.5}),
        ((4000, 6000, 4), "int16", {"method": "clahe", "color": "channels"}),
        ((4000, 6000), "float32", {"method": "clahe"}),
    ):
        image = bench.put(photo(shape, dtype))
        peak = bench.peak_bytes(partial(equalize, image, EqualizeSettings(**settings), backend=bench.backend))
        row(f"{(*shape, 1)[2]} × {dtype}", ", ".join(f"{k}={v}" for k, v in settings.items()), peak / image.nbytes)
