"""Bringing a stored workspace of an earlier format up to the current one, as plain JSON values."""

from collections.abc import Callable
from typing import Any

Stored = dict[str, Any]


def _from_format_1(stored: Stored) -> Stored:
    """A panel had only `files`, and knew only the edits of its open input.

    Samples that were sent to Align were written into the user's data folder. They stay files, since format 1 does not
    say how they were made. The voters' weights were shown under the name `gradient`.
    """
    panels = {}
    for job, panel in stored["panels"].items():
        sources = [{"file": file["path"], "reading": file.get("reading", {})} for file in panel.get("files", [])]
        panels[job] = {"sources": sources, "settings": panel["settings"], "view": panel.get("view", {})}
    match panels:
        case {"detect": {"view": {"look": {"shown": "gradient"} as look}}}:
            look["shown"] = "weights"
    return {**stored, "format": 2, "panels": panels}


MIGRATIONS: dict[int, Callable[[Stored], Stored]] = {1: _from_format_1}  # each leads to the next format


def migrated(stored: Stored) -> Stored:
    while stored["format"] in MIGRATIONS:
        stored = MIGRATIONS[stored["format"]](stored)
    return stored
