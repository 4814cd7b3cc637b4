"""The recipe that accompanies an export, and says how it was made."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from voxlume.compute.model.settings import changed_fields, edits_in
from voxlume.compute.model.sources import FileSource, JobState, Source
from voxlume.compute.workflow.recipes import RECIPE_SUFFIX, ExportProvenance, Recipe, write_recipe


def recipe_path(export: str) -> str:
    return f"{export}.recipe{RECIPE_SUFFIX}"


def _described(source: Source) -> dict[str, Any]:
    reading = changed_fields(source.options) or None
    if isinstance(source, FileSource):
        return {"file": str(Path(source.path).absolute()), "reading": reading}
    inputs = list(map(_described, source.state.sources))
    return {"job": source.job, "output": source.output, "settings": vars(source.state.settings), "inputs": inputs}


def write_export_recipe(
    export: str, job: str, state: JobState, automatic: Mapping[str, Any], overwrite: bool, **more: Any
) -> None:
    """Edits by hand are only recorded, so that the recipe can be used on other files. `more` is recorded too."""
    details = {
        "file": Path(export).name,
        "inputs": list(map(_described, state.sources)),
        "edits": edits_in(state.settings) or None,
        **more,
    }
    recipe = Recipe(job, state.settings, state.sources[0].options)
    write_recipe(recipe_path(export), recipe, overwrite, ExportProvenance(automatic, details))
