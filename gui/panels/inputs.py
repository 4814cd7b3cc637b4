"""Turning a panel to another input: other files, another channel or time point, or another panel's result.

The edits of the input that it leaves are put aside, and those of the new one return: see `PanelState.with_sources`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from voxlume.compute.io.formats import Format, named_format
from voxlume.compute.io.inputs import as_time_lapse, describe_as_read
from voxlume.compute.model.errors import AmbiguousFileError, SettingError
from voxlume.compute.model.settings import names_of_edits, reset, values_of, without_edits
from voxlume.compute.model.sources import FileSource, JobState, Source
from voxlume.compute.workflow.edits import PanelState, without_input_settings
from voxlume.compute.workflow.ignored_flags import WITH_UNNAMED_COLUMNS
from voxlume.compute.workflow.recipes import Recipe
from voxlume.gui.notices import Notices
from voxlume.gui.panels.history import History
from voxlume.gui.panels.loader import Loaded, Loader
from voxlume.gui.worker.worker import Worker

SettingsFor = Callable[[Loaded, Any, bool], Any]  # see `Controller.settings_for`
NOTICES_OF_AN_INPUT = ("open", "open failed", "unit", "warning", "setting")


class Inputs(QObject):
    opened = Signal(object)  # the sources
    ambiguous = Signal(object, object)  # the sources that were to be opened, and the `AmbiguousFileError`
    axes_found = Signal(object, object)  # the `FileSource` and its `PixelLayout`, for the user to revise

    def __init__(
        self,
        example: JobState,
        history: History,
        loader: Loader,
        worker: Worker,
        notices: Notices,
        settings_for: SettingsFor,
    ) -> None:
        super().__init__()
        self._example = example
        self._history = history
        self._loader = loader
        self._worker = worker
        self._notices = notices
        self._settings_for = settings_for
        self._opening: tuple[Source, ...] = ()
        self._when_opened: list[Callable[[], object]] = []
        self._recipe: Recipe | None = None  # one that was loaded, all of which the next files get
        self._found_values: dict[str, Any] = {}  # see `open_state`
        history.undone.connect(self.forget_recipe)

    def forget_recipe(self) -> None:
        self._recipe = None

    @property
    def latest(self) -> tuple[Source, ...]:
        """The sources that are being opened, or else those of the state."""
        return self._opening if self._worker.pending(self) else self._history.state.sources

    def when_opened(self, call: Callable[[], object]) -> None:
        """At once if nothing is being opened, and never if the opening fails."""
        if self._worker.pending(self):
            self._when_opened.append(call)
        else:
            call()

    def open(self, sources: Sequence[Source]) -> None:
        """They are always read anew. The state changes only once that has worked."""
        given = tuple(source.with_files(lambda path: str(Path(path).absolute())) for source in sources)
        sources = given if self._recipe is None else self._recipe.completing(given)

        def failed(error: Exception) -> None:
            paths = [source.path for source in sources if isinstance(source, FileSource)]
            if isinstance(error, AmbiguousFileError) and error.path in paths:
                self.ambiguous.emit(sources, error)
            else:
                self._notices.report("open failed", error)
                self._offer_without_recipe(given)

        self._notices.clear(*NOTICES_OF_AN_INPUT)
        self._opening = sources
        self._when_opened = []
        self._worker.withdraw(self)
        self._loader.read(self, sources, self._finish_opening, failed)

    def _offer_without_recipe(self, sources: tuple[Source, ...]) -> None:
        if self._recipe is not None and self._recipe.completing(sources) != sources:
            self.forget_recipe()
            text = "The recipe says how files are read, which may not suit this one."
            self._notices.say("open", text, "info", {"Open it as usual": lambda: self.open(sources)})

    def _finish_opening(self, loaded: Loaded) -> None:
        is_open = loaded.sources == self._history.state.sources
        state = self._history.state if is_open else self._state_for(loaded)
        self._loader.use_next(loaded)
        if is_open:
            self._history.set(state)
        else:
            self._history.change(state, f"opening {loaded.sources[0].name}")
        self._recipe = None
        self.opened.emit(loaded.sources)
        for call in self._when_opened:
            call()

    def _state_for(self, loaded: Loaded) -> PanelState:
        state = self._history.state
        unchanged = [name for name, value in self._found_values.items() if getattr(state.settings, name) == value]
        self._found_values = {}
        settings = without_input_settings(reset(state.settings, unchanged))
        settings = self._settings_for(loaded, settings, self._recipe is not None)
        state = state.with_sources(loaded.sources, settings, loaded.default_channel)
        if self._recipe is None:
            return state
        return replace(state, settings=self._recipe.with_its_file_settings(state.settings))

    def cancel_opening(self) -> None:
        self._worker.withdraw(self)
        self._recipe = None

    def open_example(self, sources: tuple[Source, ...] = ()) -> None:
        """The panel's own sample or other bundled files, with the settings that the panel starts with."""
        self.cancel_opening()
        self._notices.clear(*NOTICES_OF_AN_INPUT)
        sources = sources or self._example.sources
        state = self._history.state.with_sources(sources, self._example.settings, default_channel=0)
        self._history.change(state, "opening the sample")

    def choose_part(self, name: str, value: Any) -> None:
        """Another `channel` or `time` of the first source."""
        source = self._history.state.sources[0]
        try:
            options = replace(source.options, **{name: value})
        except SettingError as error:
            self._notices.report("setting", error)
            return
        if name == "channel":
            self._notices.clear("open")  # which may speak of the earlier one
        self._history.change(self._with_other_options((replace(source, options=options),)), name, gesture=name)

    def settle_reading(self, sources: tuple[Source, ...]) -> None:
        """The state's own sources, with an answer that they lacked. They are the same input, so the edits stay."""
        self._history.change(replace(self._history.state, sources=sources), "how the file is read")

    def open_as_time_lapse(self) -> None:
        """The first source is a folder whose files are stacked as slices."""
        source = self._history.state.sources[0]
        assert isinstance(source, FileSource)
        failed = partial(self._notices.report, "open failed")
        self._worker.in_background((self, "axes"), partial(as_time_lapse, source), lambda own: self.open([own]), failed)

    def open_state(self, wanted: JobState, found_for_it: Collection[str]) -> None:
        """With its own settings, as of a file in a batch. If it has no edits, it gets those that were made here.

        The named settings were not the user's choice, and so are not kept for the next file that is opened.
        """
        self._found_values = values_of(wanted.settings, found_for_it)
        state = self._history.state
        loaded = self._loader.loaded
        default_channel = None if loaded is None else loaded.default_channel
        state = state.with_sources(wanted.sources, without_input_settings(state.settings), default_channel)
        if wanted.settings != without_edits(wanted.settings):
            state = state.without_other_times(default_channel)
            state = replace(state, settings=wanted.settings, edited_on=None)
        else:
            edits = values_of(state.settings, names_of_edits(state.settings))
            state = replace(state, settings=replace(wanted.settings, **edits))
        self.cancel_opening()
        self._history.change(state, f"opening {wanted.sources[0].name}")

    def look_up_axes(self) -> None:
        """Those of the first source. `axes_found` follows, or a notice."""
        source = self._history.state.sources[0]
        if not isinstance(source, FileSource):
            self._notices.say("open", "This data was sent here. Change its axes in the panel that it came from.")
            return
        file_format = named_format(Path(source.path))
        if file_format is not None and file_format.cloud:
            self._ask_about_columns(source, file_format)
            return
        done = partial(self.axes_found.emit, source)
        failed = partial(self._notices.report, "open failed")
        work = partial(describe_as_read, source)
        self._worker.in_background((self, "axes"), work, done, failed, f"Reading {source.name}")

    def _ask_about_columns(self, source: FileSource, file_format: Format) -> None:
        """They are to a cloud what axes are to an array."""
        if file_format.name not in WITH_UNNAMED_COLUMNS:
            self._notices.say("open", f"A {file_format.name} file says itself what its values mean.")
            return
        question = f"Name all values of a point in {source.name}, in their order, such as x,y,z,intensity,ring."
        self.ambiguous.emit(self._history.state.sources, AmbiguousFileError(question, "columns", path=source.path))

    def apply_recipe(self, recipe: Recipe, name: str) -> None:
        """To the open files, whose edits by hand stay, and to the next that are opened."""
        self._recipe = recipe
        state = self._history.state
        if state.sources != self._example.sources:
            state = self._with_other_options(recipe.overriding(state.sources))
        self._history.change(replace(state, settings=recipe.with_edits_of(state.settings)), f"recipe {name}")

    def _with_other_options(self, sources: tuple[Source, ...]) -> PanelState:
        state = self._history.state
        loaded = self._loader.loaded
        default_channel = None if loaded is None else loaded.default_channel
        return state.with_sources(sources, without_input_settings(state.settings), default_channel)
