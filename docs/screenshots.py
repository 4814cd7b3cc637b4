"""Draws the bundled samples in their panels, and a review of synthetic images, into docs/images.

xvfb-run -a -s "-screen 0 1600x1000x24" python docs/screenshots.py [BACKEND [FOLDER]]
"""

import gc
import os
import sys
import tempfile
from pathlib import Path

from PIL import Image
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

DOCS = Path(__file__).resolve().parent
WEBP_QUALITY = 92  # under half the size of PNG, and text stays sharp
SETTINGS = {  # a change in each panel, so that the status bar has the time of a warm run
    "equalize": {"clip_limit": 3.5},
    "detect": {"polarity": "bright"},
    "sample": {"count": 800},
}


def main(backend: str = "auto", folder: str = str(DOCS / "images")) -> None:
    sys.path.append(str(DOCS.parent / "tests"))
    import experiments
    from driver import Driver

    ui = Driver(backend, (1360, 800))

    def save(name: str) -> None:
        ui.settle()
        QTest.qWait(600)
        Image.fromqpixmap(ui.window.grab()).convert("RGB").save(Path(folder, f"{name}.webp"), quality=WEBP_QUALITY)

    for job, settings in SETTINGS.items():
        ui.panel(job).controller.edit(**settings)
        save(job)

    vote = ui.panel("detect")
    ui.tab(vote.results.tabs, "Measure")
    vote.controller.edit(plot_x="mean_0", polarity="auto")
    ui.settle()
    vote.controller.edit(positive=[f"mean_0 > {vote.controller.result.cells.average('mean_0'):.3g}"])
    ui.settle()
    ui.model.worker.last_job = ""  # the time of moving a gate would be taken for that of finding the cells
    ui.model.worker.changed.emit()
    save("measure")

    vote.controller.edit(positive=[], plot_x="size")
    with tempfile.TemporaryDirectory() as data:
        plate = experiments.save_conditions(Path(data, "plate"))
        ui.open("detect", plate / "control/a.tif")
        ui.click_row(ui.apply_to_folder(plate).table, 1)
        save("review")
        ui.model.review.close()

    ui.menu("Eight scans to join (synthetic)")
    save("many-scans")

    ui.menu("Two scans to align (synthetic)")
    save("align")

    ui.menu("Two surveys to compare (synthetic)")
    ui.choose(ui.panel("align").form["motion"], "none")
    ui.press("Map the signed distances")
    save("distances")
    ui.close()


if __name__ == "__main__":
    gc.disable()
    application = QApplication([])
    with tempfile.TemporaryDirectory() as home:
        os.environ["VOXLUME_HOME"] = home
        main(*sys.argv[1:])
