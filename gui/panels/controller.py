"""What every panel's controller does: it takes the panel's state through the worker to a result.

    edit, open or undo -> History -> refresh -> Loader -> compute (the subclass's) -> accept_result -> the views

A controller imports no widget, and so is tested without a window.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.file_stamps import FileStamp
from voxlume.compute.model.notes import JobWarning, Notes
from voxlume.compute.model.settings import Settings, named_files, names_of_edits, specs, updated, values_of
from voxlume.compute.model.sources import FileSource, JobState, ResultSource, Source
from voxlume.compute.runtime.job import MAIN_OUTPUT, Job
from voxlume.compute.workflow.edits import PanelState
from voxlume.compute.workflow.export_recipes import write_export_recipe
from voxlume.compute.workflow.running import load_named_files, run_for_outputs, write_outputs
from voxlume.gui.notices import Notices
from voxlume.gui.panels.disk_changes import DiskWatcher
from voxlume.gui.panels.exports import Export, Exporter, Send
from voxlume.gui.panels.history import History
from voxlume.gui.panels.inputs import Inputs
from voxlume.gui.panels.loader import Loaded, Loader
from voxlume.gui.panels.requests import Requests
from voxlume.gui.panels.view_state import ViewState
from voxlume.gui.worker.worker import Worker
from voxlume.kernels.progress import Cancelled
from voxlume.resources import is_bundled_sample


class Controller(QObject):
    """A subclass sets the class attributes, and writes `compute` and `exports`."""

    job: ClassVar[Job]
    example: ClassVar[JobState]  # what the panel starts with
    own_defaults: ClassVar[Mapping[str, Any]] = {}  # where the window's differ from the job's
    view_settings_type: ClassVar[type[Settings]]
    sends: ClassVar[tuple[Send, ...]] = ()

    state_changed = Signal()  # also after a value was refused, so that its control shows the old one again
    data_changed = Signal(bool)  # whether it is of the same files, as with another channel
    usable_changed = Signal(bool)  # False when the state's sources could not be read
    result_changed = Signal()
    request_failed = Signal()  # or was cancelled
    sent = Signal(str, object)  # the receiver's job, and the `ResultSource`

    def __init__(self, worker: Worker, undo: QUndoStack) -> None:
        super().__init__()
        self.result: Any = None  # the pipeline's; it may be of earlier settings
        self.has_result = False  # one of the loaded data shows, of whatever settings
        self.computed: JobState | None = None  # what the result on screen is of

        self.worker = worker
        self.notices = Notices()
        self.history = History(PanelState(self.example.sources, self.example.settings), undo)
        self.loader = Loader(self.job, worker, self.notices, self.prepare_display)
        self.inputs = Inputs(self.example, self.history, self.loader, worker, self.notices, self.settings_for)
        self.view = ViewState(self.view_settings_type, self.notices)
        self.requests = Requests(worker, self._report_failure)
        self.exporter = Exporter(worker, self.notices, self.loader.reload)
        self._watcher = DiskWatcher(worker, self.notices, self.loader.reload)
        self._started = False
        self._warnings: tuple[JobWarning, ...] = ()  # those last shown
        self._told_mismatch: tuple[str | None, str] | None = None  # the checksums of the edits and of the data

        self.history.changed.connect(self.state_changed)
        self.history.changed.connect(self.refresh)
        self.loader.changed.connect(self.refresh)
        self.loader.adopted.connect(self.start_on_data)
        self.loader.failed.connect(lambda: self.usable_changed.emit(False))

    # For the subclass to write

    def compute(self) -> None:
        """Request the result of the state, whose data is loaded. When it comes, call `accept_result`."""
        raise NotImplementedError

    def exports(self) -> list[Export]:
        raise NotImplementedError

    @staticmethod
    def prepare_display(data: Any) -> Any:
        """What the views need beside the pipeline's data. It runs on a background thread."""
        return None

    def forget_results(self) -> None:
        """Drop all that came from the earlier data."""

    def settings_for(self, loaded: Loaded, settings: Any, from_recipe: bool) -> Any:
        """The settings for an input that the user has just opened, given those that the panel would keep."""
        return settings

    def offer(self, sources: Sequence[Source]) -> None:
        """Open as many of the sources as the panel takes."""
        self.inputs.open(sources[:1])
        if len(sources) > 1:
            text = f"{self.job.title} shows one file at a time. For all of them, use File › Apply to folder."
            self.notices.say("open", text)

    def offered_sends(self) -> Sequence[Send]:
        """Those of `sends` that suit the data."""
        return self.sends

    def setting_for_file(self, path: str) -> str | None:
        """The setting that gets such a file when it is opened here, if it is no input."""
        return None

    @property
    def exported_state(self) -> JobState:
        """The state as a command, a recipe or a batch would have to give it."""
        return self.state.job_state

    @property
    def shown_output(self) -> str:
        """That which a copied command writes."""
        return MAIN_OUTPUT

    def missing_in_python(self) -> str:
        """A sentence on what shows, but is not in the lines of Copy as Python."""
        return ""

    def settings_in_batch(self, state: PanelState) -> Any:
        """For a state whose input need not be the open one. It is called on a background thread."""
        return state.settings

    # The state

    @property
    def state(self) -> PanelState:
        return self.history.state

    @property
    def settings(self) -> Any:
        return self.history.state.settings

    @property
    def data(self) -> Any:
        """The pipeline's input, or None until the first has been read."""
        return None if self.loader.loaded is None else self.loader.loaded.data

    @property
    def shows_example(self) -> bool:
        return self.is_example(self.state.sources)

    def is_example(self, sources: tuple[Source, ...]) -> bool:
        """Whether they are the panel's own sample, or other bundled files."""
        are_bundled = all(isinstance(each, FileSource) and is_bundled_sample(each.path) for each in sources)
        return are_bundled or sources == self.example.sources

    @property
    def is_current(self) -> bool:
        """Whether the result on screen is that of the state."""
        return self.computed == self.state.job_state and self.loader.has(self.state.sources)

    def edit(self, **values: Any) -> None:
        spec = specs(type(self.settings))[next(iter(values))]
        self._edit(values, is_dragged=spec.kind in (int, float) and not spec.many)

    def drag(self, **values: Any) -> None:
        """Like `edit`, but quick changes of any kind of setting make one step to undo, as those of a slider do."""
        self._edit(values, is_dragged=True)

    def _edit(self, values: Mapping[str, Any], is_dragged: bool) -> None:
        declared = specs(type(self.settings))
        is_made_on_the_picture = any(declared[name].scope == "part" and not declared[name].file for name in values)
        if is_made_on_the_picture and self.data is not None and not self.loader.has(self.state.sources):
            self.notices.say("wait", "The data is still being read. Edit it when it shows.", "warning")
            self.state_changed.emit()
            return
        try:
            settings = updated(self.settings, values)
        except SettingError as error:
            self.notices.report("setting", error)
            self.state_changed.emit()
            return
        self.notices.clear("setting", "saved", "export")
        if settings == self.settings and values.keys() & named_files(settings).keys():  # the same file is chosen again
            self._watcher.forget()
            self.loader.reread_named_files()
            return
        loaded = self.loader.loaded
        checksum = loaded.checksum if loaded and self.loader.has(self.state.sources) else None
        text = declared[next(iter(values))].label.lower()
        self.history.change(self.state.edited(settings, checksum), text, tuple(values) if is_dragged else None)

    def reset_settings(self) -> None:
        """Edits by hand stay."""
        self.inputs.forget_recipe()
        edits = values_of(self.settings, names_of_edits(self.settings))
        defaults = type(self.settings)(**self.own_defaults, **edits)
        self.history.change(replace(self.state, settings=defaults), "resetting the settings")

    def restore(self, state: PanelState, view: Mapping[str, Any]) -> None:
        """From a workspace. Its files are read anew."""
        self.inputs.cancel_opening()
        self.loader.forget()
        self.notices.clear("open", "open failed", "setting")
        self.history.set(state)
        self.view.restore(view, state.sources)

    # From the state to the result

    def start(self) -> None:
        """Nothing is read or computed before the panel is first shown."""
        if not self._started:
            self._started = True
            self.refresh()

    def refresh(self) -> None:
        """Bring the data and the result up to the state."""
        if self._started and self.loader.load(self.state.sources):
            self.notices.clear("cancelled")
            self.usable_changed.emit(True)
            self._check_edits()
            self.compute()

    def start_on_data(self, same_files: bool) -> None:
        """Drop all results, and have the views show the data anew."""
        self.requests.reset_for_new_data()
        self._watcher.forget()
        self.result = None
        self.has_result = False
        self.computed = None
        self.forget_results()
        self.notices.clear("job", "export", "saved")
        self._show_warnings(self.data.notes)
        self.data_changed.emit(same_files)
        self.view.place_cameras(self.state.sources)

    def accept_result(self, state: JobState | None, result: Any, notes: Notes) -> None:
        """The result of that state has come, though the user may have moved on since. A first look has no state."""
        self.result = result
        self.has_result = True
        self.computed = state
        self._show_warnings(notes)
        if self.is_current:
            self.notices.clear("job", "wait")
        self.result_changed.emit()

    def _report_failure(self, error: Exception) -> None:
        self.request_failed.emit()
        if isinstance(error, Cancelled) and not self.is_current:
            text = "Cancelled. What shows is not the result of these settings."
            self.notices.say("cancelled", text, "warning", {"Run again": self.refresh})
        else:
            self.notices.report("job", error)

    def _show_warnings(self, notes: Notes) -> None:
        """One that was dismissed does not come back with every result."""
        if not notes.warnings:
            self.notices.clear("notes")
        elif notes.warnings != self._warnings:
            self.notices.say("notes", " ".join(warning.text for warning in notes.warnings), "warning")
        self._warnings = notes.warnings

    # Whether the result can be relied on

    def check_files(self, from_timer: bool = False) -> None:
        """Offer to reload if a file has changed on disk."""
        if self.loader.has(self.state.sources):
            self._watcher.check(self.stamps(), from_timer)

    def stamps(self) -> list[FileStamp]:
        """Of every file that what shows has come from."""
        of_result = self.result.notes.files if self.is_current and self.result is not None else ()
        return [*self.loader.stamps, *of_result]

    def _check_edits(self) -> None:
        assert self.loader.loaded is not None
        checksum = self.loader.loaded.checksum
        mismatch = None if self.state.edited_on in (None, checksum) else (self.state.edited_on, checksum)
        is_told = mismatch == self._told_mismatch  # a notice that was dismissed stays away
        self._told_mismatch = mismatch
        if mismatch is None:
            self.notices.clear("edits")
        if mismatch is None or is_told:
            return
        source = self.state.sources[0]
        if isinstance(source, ResultSource):
            text = "The edits by hand were made on other data: what was sent here has changed since."
        else:
            text = f"The edits by hand were made on other data: {source.name} has changed since."
        offers = {
            "Keep them": lambda: self.history.change(replace(self.state, edited_on=checksum), "keeping the edits"),
            "Remove them": lambda: self.history.change(self.state.without_edits(), "removing the edits"),
        }
        self.notices.say("edits", text, "warning", offers)

    # Handing the result on

    def require_result(self, needs_result: bool = True) -> bool:
        """If not, a notice says why."""
        ready = self.is_current if needs_result else self.loader.has(self.state.sources)
        if not ready:
            self.notices.say("wait", "There is no result for these settings yet.", "warning")
        return ready

    def result_for(self, output: str, path: str) -> Callable[[], Any]:
        """Gives, on a background thread, a result that holds that output. Where it can, it is the one on screen."""
        job = self.job
        settings = self.exported_state.settings
        on_screen = self.result if self.is_current and not job.outputs[output].run_options(path) else None
        data = self.data
        with_named_files = self.loader.with_named_files(settings)
        executor = self.worker.executor()

        def run() -> Any:
            complete = with_named_files or load_named_files(job, data, settings)
            return run_for_outputs(job, complete, settings, {output: path}, executor)

        return run if on_screen is None else lambda: on_screen

    def export(self, export: Export, path: str) -> None:
        """A file is replaced."""
        if not self.require_result(export.needs_result):
            return
        job = self.job
        get_result = self.result_for(export.output, path)
        write_recipe = self._recipe_writer(path)

        def write() -> Notes:
            result = get_result()
            notes = write_outputs(job, result, {export.output: path}, overwrite=True)
            write_recipe(result.notes.automatic)
            return notes

        self.exporter.write(path, write, made_from=self.stamps())

    def export_view(self, path: str, write_view: Callable[[], object], **details: Any) -> None:
        """A figure or a plot of what shows. Its recipe records the `details`."""
        write_recipe = self._recipe_writer(path, **details)
        automatic = {} if self.result is None else self.result.notes.automatic

        def write() -> None:
            write_view()
            write_recipe(automatic)

        self.exporter.write(path, write, self.stamps(), as_shown=True)

    def _recipe_writer(self, path: str, **details: Any) -> Callable[[Mapping[str, Any]], None]:
        """It takes the values that were found automatically."""
        if not self.exporter.with_recipe:
            return lambda _: None
        return partial(write_export_recipe, path, self.job.name, self.exported_state, overwrite=True, **details)

    def send(self, send: Send) -> None:
        """The receiver gets the state as it is now, and computes the output from it."""
        if self.require_result():
            source = ResultSource(self.job.name, send.output, self.state.job_state)
            self._watcher.unless_changed(
                self.stamps(), lambda: self.sent.emit(send.receiver, source), "Nothing was sent."
            )
