"""Small stand-ins for the bundled samples, which a panel computes and draws whenever it first shows."""

import json
from dataclasses import replace

from scenes import cells
from voxlume.compute import read_cloud, read_image, write_cloud, write_image, write_volume
from voxlume.compute.model.sources import FileSource
from voxlume.resources import SAMPLES

POINT_STEP = 40  # the cloud keeps more points than its sample's settings ask for
PIXEL_STEP = 4


def write_small_samples(folder):
    """Under the bundled names, for Vote, Sample and Align. Equalize's is small already."""
    write_volume(folder / "nuclei.tif", cells((9, 40, 40), (3, 6, 6))[0])
    write_cloud(folder / "motorcycle.ply", read_cloud(SAMPLES / "motorcycle.ply").points[::POINT_STEP])
    for frame in SAMPLES.glob("depth-*.png"):
        write_image(folder / frame.name, read_image(frame).data[::PIXEL_STEP, ::PIXEL_STEP])
    camera = json.loads((SAMPLES / "intrinsics.json").read_text())
    camera.update({name: camera[name] / PIXEL_STEP for name in ("fx", "fy", "cx", "cy")})
    (folder / "intrinsics.json").write_text(json.dumps(camera))
    return folder


def use_samples_in(folder, monkeypatch):
    from voxlume.gui.panels.align.controller import AlignController
    from voxlume.gui.panels.detect.controller import DetectController
    from voxlume.gui.panels.sample.controller import SampleController

    for controller in (DetectController, SampleController, AlignController):
        sources = tuple(FileSource(str(folder / source.name)) for source in controller.example.sources)
        monkeypatch.setattr(controller, "example", replace(controller.example, sources=sources))
