"""Writing a panel's result through the outputs that its job declares."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from voxlume.compute.io.atomic import written_together
from voxlume.compute.model.file_stamps import FileStamp
from voxlume.compute.model.notes import Notes
from voxlume.compute.workflow.output_paths import refuse_to_replace_inputs
from voxlume.gui.notices import Notices, Offers
from voxlume.gui.panels.disk_changes import FilesChangedError, changes_since
from voxlume.gui.worker.worker import Worker
from voxlume.kernels.progress import Cancelled


class Export(NamedTuple):
    """An entry of the Export menu."""

    title: str
    output: str  # among the job's
    ending: str  # of the name that is suggested
    formats: Mapping[str, Sequence[str]]  # each name with its suffixes
    needs_result: bool = True  # it is refused until the result of these settings shows


class Send(NamedTuple):
    """An output that can be handed to another panel."""

    title: str
    output: str  # among the job's; it is `sendable`
    receiver: str  # that panel's job


class Exporter:
    """Writes in the background, and says how it went."""

    def __init__(self, worker: Worker, notices: Notices, reload: Callable[[], object]) -> None:
        self._worker = worker
        self._notices = notices
        self._reload = reload
        self.with_recipe = False  # whether a recipe is written beside each export

    def write(
        self, path: str, work: Callable[[], Notes | None], made_from: Sequence[FileStamp] = (), as_shown: bool = False
    ) -> None:
        """It never replaces a file that it is `made_from`.

        If one of those has changed, nothing is written until the user agrees, unless it is wanted `as_shown`.
        """

        def check_and_write() -> Notes | None:
            refuse_to_replace_inputs([path], [stamp.path for stamp in made_from if stamp.size is not None])
            changes = [] if as_shown else changes_since(made_from)
            if changes:
                raise FilesChangedError(changes)
            with written_together():  # which heeds a Cancel that the writer itself has not seen
                return work()

        def failed(error: Exception) -> None:
            if isinstance(error, FilesChangedError):
                self._notices.clear("changed on disk")
                write_as_shown = partial(self.write, path, work, made_from, as_shown=True)
                offers: Offers = {"Reload": self._reload, "Export what shows": write_as_shown}
                self._notices.say("export", f"{error.text} Nothing was exported.", "warning", offers)
            elif isinstance(error, Cancelled):
                self._notices.say("export", "The export was cancelled, and nothing was written.", "warning")
            else:
                self._notices.report("export", error)

        self._notices.clear("export", "saved")
        self._worker.write(path, check_and_write, partial(self._tell, path), failed, f"Writing {Path(path).name}")

    def _tell(self, path: str, notes: Notes | None) -> None:
        if notes is not None and notes.warnings:
            losses = " ".join(warning.text for warning in notes.warnings)
            self._notices.say("saved", f"Saved {path}. {losses}", "warning")
        else:
            self._notices.say("saved", f"Saved {path}", "good")
