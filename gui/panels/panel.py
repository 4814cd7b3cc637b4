"""The frame that every panel has: a header, banners, the views, a line of readings, and the sidebar.

A panel only shows. It passes what the user does to its controller, and follows the controller's signals.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QSplitter, QWidget

from voxlume.compute.figure.charts import Chart
from voxlume.compute.io.pixel_layout import PixelLayout
from voxlume.compute.model.errors import AmbiguousFileError
from voxlume.compute.model.sources import FileSource, Source
from voxlume.compute.workflow.origins import MOST_NAMED_FILES, origins_in_words
from voxlume.gui.panels.controller import Controller
from voxlume.gui.panels.export_menu import ExportMenu
from voxlume.gui.panels.figure_dialog import FigureSource
from voxlume.gui.panels.header import Header, Mode, Switch
from voxlume.gui.panels.sidebar import Sidebar
from voxlume.gui.panels.view_state import Cameras
from voxlume.gui.widgets.axes_dialog import ask_about_axes
from voxlume.gui.widgets.banners import Banners
from voxlume.gui.widgets.basics import ElidedLabel, action, arrange, frame, label, tool_button
from voxlume.gui.widgets.form import Form
from voxlume.gui.widgets.reading_dialog import ask_how_to_read

ZOOM_PER_KEY = 1.5
OUT_OF_DATE_MS = 300  # until a result is marked so; sooner would flicker under a slider


class Contents(NamedTuple):
    """What a panel puts into the frame."""

    view: Any  # the main one: it has gestures and a camera, and can fit and zoom
    centre: QWidget  # holds that view, with its plots and tables
    sections: Sequence[QWidget]
    hint: str  # on using the view, while no tool is chosen
    figures: Sequence[QWidget] = ()  # state the result in words, and are dimmed while it is out of date
    modes: Sequence[Mode] = ()
    switches: Sequence[Switch] = ()
    buttons: Sequence[QWidget] = ()


def split(first: QWidget, second: QWidget, size: int, down: bool = True) -> QSplitter:
    """The second starts at that size in pixels, and keeps it when the window grows."""
    splitter = QSplitter(Qt.Orientation.Vertical if down else Qt.Orientation.Horizontal, handleWidth=1)
    splitter.addWidget(first)
    splitter.addWidget(second)
    splitter.setCollapsible(0, False)
    splitter.setStretchFactor(0, 1)
    splitter.setSizes([size, size])
    return splitter


class Panel(QWidget):
    """A subclass builds its `Contents`, and shows the controller's state, data, view settings and result in them."""

    controller_type: ClassVar[type[Controller]]
    about: ClassVar[str]

    wants_files = Signal()
    wants_folder = Signal()

    def __init__(self, controller: Any) -> None:
        super().__init__()
        self.controller = controller
        self.form = Form(controller.settings)
        self.view_form = Form(controller.view.settings)
        self.mode = ""  # the name of the chosen tool
        self.reading = label(style="dim")
        self._hint = ElidedLabel()
        self._contents = self.build()
        self.export_menu = ExportMenu(self, controller, self.figure, self.charts, self.confirm_export)
        self._lay_out()
        self._out_of_date_timer = QTimer(self, singleShot=True, interval=OUT_OF_DATE_MS)
        self._out_of_date_timer.timeout.connect(self._mark_if_out_of_date)

        self.form.edited.connect(lambda values: controller.edit(**values))
        self.view_form.edited.connect(lambda values: controller.view.edit(**values))
        controller.state_changed.connect(self._follow_state)
        controller.data_changed.connect(self._follow_data)
        controller.usable_changed.connect(self._set_usable)
        controller.result_changed.connect(self._follow_result)
        controller.inputs.ambiguous.connect(self._ask_how_to_open)
        controller.loader.answer_wanted.connect(self._ask_how_to_load)
        controller.inputs.axes_found.connect(self._ask_about_axes)
        controller.view.changed.connect(self._follow_view)
        controller.view.cameras_restored.connect(self.restore_cameras)
        controller.view.cameras_on_screen = lambda: {} if controller.data is None else self.cameras()

        self.set_mode("")
        self._set_usable(False)
        self._follow_state()
        self._follow_view(set())

    # For the subclass to write. The `show_` methods are called only while there is data.

    def build(self) -> Contents:
        raise NotImplementedError

    def show_data(self, same_files: bool) -> None:
        """It is of other files, or another part of the same."""
        raise NotImplementedError

    def show_state(self) -> None:
        """What the form does not show by itself."""

    def show_view_settings(self, changed: set[str]) -> None:
        raise NotImplementedError

    def show_result(self) -> None:
        raise NotImplementedError

    def show_mode(self) -> None:
        """Another tool has been chosen, or none."""

    def hint(self) -> str:
        return self._contents.hint

    def go_back(self) -> None:
        self.set_mode("")

    def current_view(self) -> Any:
        return self._contents.view

    def cameras(self) -> Cameras:
        return {"main": self._contents.view.camera_state()}

    def restore_cameras(self, cameras: Cameras) -> None:
        self._contents.view.restore_camera(cameras.get("main"))

    def figure(self) -> FigureSource:
        raise NotImplementedError

    def charts(self) -> Mapping[str, Chart]:
        """Those that show, each under words that follow "Plot of"."""
        return {}

    def confirm_export(self, path: str) -> bool:
        return True

    # The frame

    def _lay_out(self) -> None:
        contents = self._contents
        action(self, "Leave the tool", self.go_back, "Esc")
        action(self, "Zoom in", lambda: self.current_view().zoom(ZOOM_PER_KEY), "+")
        action(self, "Zoom in", lambda: self.current_view().zoom(ZOOM_PER_KEY), "=")
        action(self, "Zoom out", lambda: self.current_view().zoom(1 / ZOOM_PER_KEY), "-")
        fit = action(self, "Fit to the window", lambda: self.current_view().fit(), "F", "fit")
        about = action(self, "What this does", self._toggle_about, "F1", "about")

        buttons = [tool_button(fit), *contents.buttons]
        title = self.controller.job.title
        self.header = Header(self, title, about, self.controller.view, contents.modes, contents.switches, buttons)
        self.header.mode_pressed.connect(lambda name: self.set_mode("" if name == self.mode else name))
        self.sidebar = Sidebar(contents.sections, self.wants_files.emit, self.offer_exports)
        banners = Banners(self.controller.notices)
        footer = arrange(frame("footer"), self._hint, self.reading, margins=(10, 3), gap=16, grow=self._hint)
        middle = arrange(
            QWidget(), self.header, banners, contents.centre, footer, down=True, gap=0, grow=contents.centre
        )
        arrange(self, middle, self.sidebar, gap=0, grow=middle)
        self.setFocusProxy(contents.view)

    def _toggle_about(self) -> None:
        notices = self.controller.notices
        if "about" in notices.by_topic:
            notices.clear("about")
        else:
            notices.say("about", self.about)

    def set_mode(self, name: str) -> None:
        """Choose a tool, or with "" none."""
        mode = next((mode for mode in self._contents.modes if mode.name == name), None)
        view = self._contents.view
        view.gestures.tool = None if mode is None else mode.tool
        view.setCursor(Qt.CursorShape.ArrowCursor if mode is None else Qt.CursorShape.CrossCursor)
        self._hint.setText(self.hint() if mode is None else mode.hint)
        self.header.display_mode(name)
        if name != self.mode:
            self.mode = name
            view.setFocus()
            if self.controller.data is not None:
                self.show_mode()

    # Following the controller

    def _set_usable(self, usable: bool) -> None:
        """Without the data of the panel's sources, nothing can be pointed at."""
        if usable != self._contents.centre.isEnabled():
            self._contents.centre.setEnabled(usable)
            for panel_action in self.actions():
                panel_action.setEnabled(usable)
            if usable and self.isVisible():
                self.setFocus()

    def _follow_state(self) -> None:
        self.form.display(self.controller.settings)
        if self.controller.data is not None:
            self.show_state()
        self._out_of_date_timer.start()

    def _follow_result(self) -> None:
        self.show_result()
        if self.controller.is_current:
            self._mark_if_out_of_date()
        elif not self._out_of_date_timer.isActive():
            self._out_of_date_timer.start()

    def _mark_if_out_of_date(self) -> None:
        is_out_of_date = self.controller.has_result and not self.controller.is_current
        self.header.out_of_date.setVisible(is_out_of_date)
        for figure in self._contents.figures:
            figure.setEnabled(not is_out_of_date)

    def _follow_view(self, changed: set[str]) -> None:
        self.view_form.display(self.controller.view.settings)
        self.header.display_switches(self.controller.view.settings)
        if changed and self.controller.data is not None:
            self.show_view_settings(changed)

    def _origin_in_words(self) -> str:
        sources = self.controller.state.sources
        if not self.controller.shows_example:
            return origins_in_words(sources)
        if len(sources) > MOST_NAMED_FILES:  # the folder of all samples would not say which this is
            return f"Sample: {sources[0].name} and {len(sources) - 1} more"
        return f"Sample: {origins_in_words(sources)}"

    def _follow_data(self, same_files: bool) -> None:
        self.header.origin.setText(self._origin_in_words())
        self._set_usable(True)
        self._mark_if_out_of_date()
        self.show_data(same_files)
        self.show_state()
        self.show_view_settings(set(vars(self.controller.view.settings)))

    # Questions for the user

    def _with_answer(self, sources: Sequence[Source], error: AmbiguousFileError) -> tuple[Source, ...] | None:
        """None if the user cancels."""
        unclear = next(source for source in sources if isinstance(source, FileSource) and source.path == error.path)
        answer = ask_how_to_read(self, unclear, error)
        return None if answer is None else tuple(answer if source is unclear else source for source in sources)

    def _ask_how_to_open(self, sources: Sequence[Source], error: AmbiguousFileError) -> None:
        answered = self._with_answer(sources, error)
        if answered is not None:
            self.controller.inputs.open(answered)

    def _ask_how_to_load(self, error: AmbiguousFileError) -> None:
        """For a file that the state names already, as after a workspace is opened."""
        answered = self._with_answer(self.controller.state.sources, error)
        if answered is not None:
            self.controller.inputs.settle_reading(answered)

    def _ask_about_axes(self, source: FileSource, layout: PixelLayout) -> None:
        if source != self.controller.state.sources[0]:  # another was opened meanwhile
            return
        assert layout.axes is not None
        answer = ask_about_axes(self, source, layout.axes, layout.shape)
        if answer is None:
            return
        # With axes that are stated, the file counts as another input. Merely confirming them must not hide the edits.
        if answer.options.axes != layout.axes or not self.controller.state.has_edits_anywhere:
            self.controller.inputs.open([answer])

    def offer_exports(self) -> None:
        if self.controller.data is not None:
            self.export_menu.offer_below(self.sidebar.export)
