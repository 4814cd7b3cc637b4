"""How a panel's data is looked at. It is saved in workspaces, but it is not undone and changes no result."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from voxlume.compute.model.errors import SettingError
from voxlume.compute.model.settings import Settings, from_values
from voxlume.compute.model.sources import Source
from voxlume.gui.notices import Notices

Cameras = Mapping[str, Any]  # each view's numbers, by its name


class ViewState(QObject):
    """The view's `settings`, and its cameras on their way between a workspace and the views."""

    changed = Signal(object)  # the names of the settings that have changed; none after a value was refused
    cameras_restored = Signal(object)  # they come from a file, and may be damaged or missing

    def __init__(self, settings_type: type[Settings], notices: Notices) -> None:
        super().__init__()
        self.settings: Any = settings_type()
        self.cameras_on_screen: Callable[[], Cameras] = dict  # the panel puts its own function here
        self._notices = notices
        self._waiting_cameras: Cameras = {}  # until the data of...
        self._waiting_for: tuple[Source, ...] = ()  # ...these sources has been read

    def edit(self, **values: Any) -> None:
        try:
            settings = replace(self.settings, **values)
        except SettingError as error:
            self._notices.report("setting", error)
            settings = self.settings
        self._set(settings)

    def reset(self) -> None:
        self._set(type(self.settings)())

    def _set(self, settings: Settings) -> None:
        names = {name for name, value in vars(settings).items() if value != getattr(self.settings, name)}
        self.settings = settings
        self.changed.emit(names)

    def stored(self) -> dict[str, Any]:
        return {"look": vars(self.settings), "cameras": dict(self._waiting_cameras or self.cameras_on_screen())}

    def restore(self, stored: Mapping[str, Any], sources: tuple[Source, ...]) -> None:
        """A view that cannot be understood is no reason to refuse a workspace, so it becomes the default one."""
        settings_type = type(self.settings)
        try:
            self._set(from_values(settings_type, stored.get("look", {})))
        except SettingError:
            self._set(settings_type())
        cameras = stored.get("cameras")
        self._waiting_cameras = cameras if isinstance(cameras, dict) else {}
        self._waiting_for = sources

    def place_cameras(self, sources: tuple[Source, ...]) -> None:
        """The data of these sources has come. They are compared by name, since a lost file may have been found."""
        cameras = self._waiting_cameras
        self._waiting_cameras = {}
        were_stored_for_them = [source.name for source in sources] == [source.name for source in self._waiting_for]
        self._waiting_for = ()
        if were_stored_for_them:
            self.cameras_restored.emit(cameras)
