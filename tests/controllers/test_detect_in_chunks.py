"""The Vote panel on a volume that is too large for one run."""


def test_a_run_in_chunks_says_why_it_shows_no_votes(app, monkeypatch):
    monkeypatch.setattr("voxlume.compute.detect.pipeline.needs_chunks", lambda *_: True)
    controller = app.show("detect")
    controller.view.edit(shown="votes")
    assert "too large to show" in controller.notices.text()
    controller.view.edit(shown="volume")
    assert "too large to show" not in controller.notices.text()
