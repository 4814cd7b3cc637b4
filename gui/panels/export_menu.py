"""A panel's Export menu: its job's outputs, the figure and the plots."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from voxlume.compute.figure.chart_files import CHART_FORMATS, write_chart
from voxlume.compute.figure.charts import Chart
from voxlume.compute.figure.pictures import FIGURE_FORMATS
from voxlume.compute.io.writing import write_image
from voxlume.compute.model.errors import VoxlumeError
from voxlume.compute.model.settings import changed_fields
from voxlume.compute.model.wording import names_in_words
from voxlume.compute.workflow.running import files_in_folders
from voxlume.gui.panels.controller import Controller
from voxlume.gui.panels.exports import Export
from voxlume.gui.panels.figure_dialog import FigureDialog, FigureSource, PanelFigureSettings
from voxlume.gui.panels.sidebar import menu_of, pop_up_below
from voxlume.gui.widgets import dialogs

Choices = dict[str, Callable[[], object]]  # each entry's text with what it does

RECIPE_PREFERENCE = "recipe beside exports"


class ExportMenu:
    """Its functions are the panel's, which knows what shows."""

    def __init__(
        self,
        panel: QWidget,
        controller: Controller,
        figure: Callable[[], FigureSource],
        charts: Callable[[], Mapping[str, Chart]],
        confirm: Callable[[str], bool],
    ) -> None:
        self._panel = panel
        self._controller = controller
        self._figure = figure
        self._charts = charts
        self._confirm = confirm
        self._figure_settings = PanelFigureSettings()

    def _groups(self) -> list[Choices]:
        outputs: Choices = {f"{export.title}…": partial(self._export, export) for export in self._controller.exports()}
        charts = {name: chart for name, chart in self._charts().items() if chart.series}
        plots: Choices = {f"Plot of {name}…": partial(self._export_chart, chart) for name, chart in charts.items()}
        return [outputs, {"Figure…": self._export_figure, **plots}]

    def choices(self) -> Choices:
        return {text: call for group in self._groups() for text, call in group.items()}

    def offer_below(self, anchor: QWidget) -> None:
        menu = menu_of(anchor, *self._groups())
        menu.addSeparator()
        with_recipe = menu.addAction("Save the recipe beside each export")
        with_recipe.setCheckable(True)
        with_recipe.setChecked(_wants_recipe())
        with_recipe.toggled.connect(lambda is_on: dialogs.preferences().setValue(RECIPE_PREFERENCE, is_on))
        with_recipe.triggered.connect(lambda: self.offer_below(anchor))  # so that an export can follow at once
        pop_up_below(anchor, menu)

    def _ask_for_path(self, title: str, ending: str, formats: dialogs.Formats) -> str | None:
        self._controller.exporter.with_recipe = _wants_recipe()
        name = Path(self._controller.state.sources[0].name).stem + ending
        return dialogs.file_to_save(self._panel, f"Export {title.lower()}", name, formats)

    def _export(self, export: Export) -> None:
        controller = self._controller
        if not controller.require_result(export.needs_result):
            return
        if controller.job.outputs[export.output].files_in_folder is None:
            path = self._ask_for_path(export.title, export.ending, export.formats)
        else:
            path = self._ask_for_folder(export)
        if path and self._confirm(path):
            controller.export(export, path)

    def _ask_for_folder(self, export: Export) -> str | None:
        """The user has agreed to replace the files that would be."""
        controller = self._controller
        controller.exporter.with_recipe = _wants_recipe()
        folder = dialogs.folder_to_use(self._panel, f"Export {export.title.lower()} into")
        files = files_in_folders(controller.job, controller.data, {export.output: folder}) if folder else []
        existing = [Path(file).name for file in files if Path(file).exists()]
        if existing and not dialogs.agree(self._panel, f"That folder has {names_in_words(existing)}.", "Replace them"):
            return None
        return folder

    def _export_chart(self, chart: Chart) -> None:
        if self._controller.require_result():
            path = self._ask_for_path("plot", "-plot.svg", CHART_FORMATS)
            if path:
                self._controller.export_view(path, partial(write_chart, path, chart, overwrite=True))

    def _export_figure(self) -> None:
        controller = self._controller
        if not controller.require_result(needs_result=controller.has_result):
            return
        source = self._figure()
        dialog = FigureDialog(self._panel, controller.worker, source, self._figure_settings)
        is_accepted = dialog.exec()
        settings = self._figure_settings = dialog.settings
        dialog.deleteLater()
        path = self._ask_for_path("figure", "-figure.png", FIGURE_FORMATS) if is_accepted else None
        if not path:
            return
        try:
            draw = source.prepare(settings)
        except VoxlumeError as error:
            controller.notices.report("export", error)
            return
        view = {**changed_fields(controller.view.settings), "cameras": controller.view.stored()["cameras"]}
        controller.export_view(
            path, lambda: write_image(path, draw(), overwrite=True), figure=vars(settings), view=view
        )


def _wants_recipe() -> bool:
    return bool(dialogs.preferences().value(RECIPE_PREFERENCE, False, bool))
