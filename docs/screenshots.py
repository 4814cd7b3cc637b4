"""Draws each panel with its bundled sample, and synthetic scans and a review of synthetic images, into docs/images.

xvfb-run -s "-screen 0 1600x1000x24" python docs/screenshots.py [BACKEND [FOLDER]]
"""

import gc
import os
import sys
import tempfile
from pathlib import Path

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

DOCS = Path(__file__).resolve().parent
SETTINGS = {  # a change in each panel, so that the status bar has the time of a warm run
    "equalize": {"clip_limit": 3.5},
    "detect": {"polarity": "bright"},
    "sample": {"count": 800},
    "align": {"max_angle": 35},
}


def main(backend: str = "auto", folder: str = str(DOCS / "images")) -> None:
    sys.path.append(str(DOCS.parent / "tests"))
    import experiments
    from driver import Driver
    from scan_sets import land_grid, land_row
    from voxlume.compute import write_cloud

    ui = Driver(backend, (1360, 800))

    def save(name: str) -> None:
        ui.settle()
        QTest.qWait(600)
        ui.window.grab().save(str(Path(folder, f"{name}.png")))

    for job, settings in SETTINGS.items():
        ui.panel(job).controller.edit(**settings)
        save(job)

    vote = ui.panel("detect")
    ui.tab(vote.results.tabs, "Measure")
    vote.controller.edit(plot_x="mean_0", polarity="auto")
    ui.settle()
    vote.controller.edit(positive=[f"mean_0 > {vote.controller.result.cells.average('mean_0'):.3g}"])
    save("measure")

    vote.controller.edit(positive=[], plot_x="size")
    with tempfile.TemporaryDirectory() as data:
        plate = experiments.save_conditions(Path(data, "plate"))
        ui.open("detect", plate / "control/a.tif")
        ui.click_row(ui.apply_to_folder(plate).table, 1)
        save("review")

        patches = [
            *land_grid(2, 4, step=0.55, points=30_000).clouds,
            land_row(1, points=30_000, shape_seed=5).clouds[0],
        ]
        Path(data, "scans").mkdir()
        for index, points in enumerate(patches):
            write_cloud(Path(data, f"scans/synthetic-{index}.ply"), points)
        ui.model.review.close()
        ui.open("align", Path(data, "scans"))
        save("many-scans")
    ui.close()


if __name__ == "__main__":
    gc.disable()
    application = QApplication([])
    with tempfile.TemporaryDirectory() as home:
        os.environ["VOXLUME_HOME"] = home
        main(*sys.argv[1:])
