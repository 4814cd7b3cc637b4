from driver import table_column
from scenes import photo
from voxlume.compute import write_image


def test_the_dialog_names_what_it_passes_over_and_can_compute_again(ui, tmp_path):
    folder = tmp_path / "in"
    (folder / "day 2").mkdir(parents=True)
    (folder / "notes.docx").write_text("other")
    for index in range(2):
        write_image(folder / f"{index}.png", photo((40, 40), seed=index))
    (folder / "1.png").rename(folder / "1.jpg")
    ui.open("equalize", folder / "0.png")
    for rerun, expected in ((False, "done"), (False, "skipped"), (True, "done")):
        review = ui.apply_to_folder(rerun=rerun)
        assert [row["status"] for row in ui.model.review.rows] == [expected] * 2
        assert "passed over: day 2." in ui.banners() and "passed over: notes.docx." in ui.banners()
        assert table_column(review.table, "file") == ["0.png", "1.jpg"]
        assert "holds PNG" in table_column(review.table, "warnings")[1] and not review.plot.isVisible()
    ui.click_row(review.table, 1)
    assert ui.model.current.state.sources[0].name == "1.jpg" and ui.model.current.is_current
    ui.panel("sample")
    assert not review.isVisible()
