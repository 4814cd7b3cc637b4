"""The window's batches compute on its compute thread."""

import csv
import warnings

from scenes import photo
from voxlume.compute import write_image
from voxlume.compute.equalize import pipeline
from voxlume.gui.shell.batch_run import BatchOptions, BatchRun


class Panic(BaseException):
    """As a library in Rust raises it."""


def test_a_warning_and_a_panic_while_computing_reach_the_rows_of_their_files(app, tmp_path, monkeypatch):
    def equalize(data, *rest, original=pipeline._equalize):
        if len(data.picture.data) == 11:
            warnings.warn("The height is odd.", RuntimeWarning, stacklevel=1)
        if len(data.picture.data) == 12:
            raise Panic("index out of bounds")
        return original(data, *rest)

    for height in (10, 11, 12):
        write_image(tmp_path / f"{height}.png", photo((height, 20)))
    batch = BatchRun(app.open("equalize", tmp_path / "10.png"))
    monkeypatch.setattr(pipeline, "_equalize", equalize)
    batch.start(tmp_path, tmp_path / "out", BatchOptions())
    app.settle(60)
    rows = csv.DictReader((tmp_path / "out" / "summary.csv").read_text().splitlines())
    outcomes = [(row["status"], row["warnings"]) for row in rows]
    assert outcomes == [("done", ""), ("done", "The height is odd."), ("failed", "")]
