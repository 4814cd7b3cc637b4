"""Changing the gates, as values of the settings."""

from typing import Literal

from voxlume.compute.detect.cell_table import POLYGON_PREFIX
from voxlume.compute.detect.column_titles import LENGTHS
from voxlume.compute.detect.gates import Gate
from voxlume.compute.detect.settings import DetectJobSettings

GateKind = Literal["positive", "leave_out"]  # the setting that holds it
GATE_KINDS: tuple[GateKind, ...] = ("positive", "leave_out")
FIRST_COMPARISONS = {"positive": ">", "leave_out": "<"}  # bright cells are positive, and small ones left out

Values = dict[str, list[str]]


def gates_of(settings: DetectJobSettings, kind: GateKind) -> list[Gate]:
    return list(map(Gate.parse, getattr(settings, kind)))


def with_gate(settings: DetectJobSettings, kind: GateKind, index: int, gate: Gate | None) -> Values:
    """In place of that at the index, or after the last. None removes it."""
    texts = list(getattr(settings, kind))
    texts[index : index + 1] = [] if gate is None else [str(gate)]
    return {kind: texts}


def without_gates_on(column: str, settings: DetectJobSettings) -> Values:
    return {kind: [str(gate) for gate in gates_of(settings, kind) if gate.column != column] for kind in GATE_KINDS}


def gates_in_lengths(settings: DetectJobSettings) -> list[Gate]:
    """Those whose limits are in the unit of the voxel size, or in a power of it."""
    return [gate for gate in settings.gates if gate.column in ("size", *LENGTHS)]


def without_gates_in_lengths(settings: DetectJobSettings) -> Values:
    removed = gates_in_lengths(settings)
    return {kind: [str(gate) for gate in gates_of(settings, kind) if gate not in removed] for kind in GATE_KINDS}


def without_polygon(settings: DetectJobSettings, index: int) -> Values:
    """Its gates go with it, and those of later polygons follow their new numbers."""
    count = len(settings.polygon)
    renamed = {f"{POLYGON_PREFIX}{number + 1}": f"{POLYGON_PREFIX}{number}" for number in range(index + 1, count)}
    values = {"polygon": [text for own, text in enumerate(settings.polygon) if own != index]}
    for kind in GATE_KINDS:
        gates = [gate for gate in gates_of(settings, kind) if gate.column != f"{POLYGON_PREFIX}{index + 1}"]
        values[kind] = [str(gate._replace(column=renamed.get(gate.column, gate.column))) for gate in gates]
    return values
