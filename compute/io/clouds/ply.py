"""PLY, in text or in either byte order. `ply_faces.py` reads the faces.

The header lists elements, such as `vertex` and `face`, each with a count and properties. Their records follow in that order.
"""

import os
import struct
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from voxlume.compute.io.clouds.columns import COLOURS, NORMALS, cloud_from_columns, unique_names
from voxlume.compute.io.clouds.fields import (
    BLANK_OR_CONTROL,
    OPEN3D_ATTRIBUTES,
    is_exact_in,
    numeric_fields,
    scalar_fields,
    stored_names,
)
from voxlume.compute.io.clouds.losses import metadata_losses
from voxlume.compute.io.clouds.records import (
    BLOCK_LINES,
    bytes_left,
    colour_bytes,
    coordinate_columns,
    pack_records,
    parse_count,
    read_binary_records,
    read_header_lines,
    read_text_records,
)
from voxlume.compute.io.guards import Unreadable, require_bytes
from voxlume.compute.model.data import Cloud
from voxlume.compute.model.read_options import ReadOptions
from voxlume.kernels import progress
from voxlume.kernels.interface import Array

# PLY's name for each type code of NumPy and `struct`.
TYPE_NAMES = {
    "b": "char",
    "B": "uchar",
    "h": "short",
    "H": "ushort",
    "i": "int",
    "I": "uint",
    "f": "float",
    "d": "double",
}
INTEGER_TYPES = "bBhHiI"

# Names with a size, from int8 to float64, are read too.
TYPE_CODES = {name: code for code, name in TYPE_NAMES.items()}
TYPE_CODES |= {np.dtype(code).name: code for code in [*TYPE_NAMES, "q", "Q"]}
WRITTEN_TYPE_NAMES = TYPE_NAMES | {"H": "uint16"}  # Open3D skips a property that is spelled ushort

MOST_LIST_ITEMS = 1 << 20
ASCII = ""  # text has no byte order
BYTE_ORDERS = {"ascii": ASCII, "binary_little_endian": "<", "binary_big_endian": ">"}


class Element(NamedTuple):
    name: str
    record_count: int
    properties: list[list[str]]  # the words of each: [type, name] or ["list", type of length, type of items, name]


def read_ply(path: Path, _: ReadOptions) -> Cloud:
    with path.open("rb") as file:
        byte_order, elements = read_header(file)
        for element in elements:
            if element.name == "vertex":
                return cloud_from_columns(read_vertices(file, element, byte_order))
            skip_element(file, element, byte_order)
    raise Unreadable("the cloud is empty: it has no vertices")


def read_header(file: BinaryIO) -> tuple[str, list[Element]]:
    """The byte order, and the elements."""
    header = read_header_lines(file, "end_header")
    return _byte_order(header), _elements(header)


def _byte_order(header: list[list[str]]) -> str:
    format_name = next((words[1] for words in header if words[0] == "format"), "")
    if format_name not in BYTE_ORDERS:
        raise Unreadable("its header names no known PLY format")
    return BYTE_ORDERS[format_name]


def _elements(header: list[list[str]]) -> list[Element]:
    elements = []
    for words in header:
        if words[0] == "element":
            name = words[1]
            count = parse_count(words[2], f"the number of {name} elements")
            elements.append(Element(name, count, properties=[]))
        elif words[0] == "property":
            elements[-1].properties.append(words[1:])
    return elements


def _type_code(name: str) -> str:
    if name not in TYPE_CODES:
        raise Unreadable(f"its header has the unknown type {name!r}")
    return TYPE_CODES[name]


def read_vertices(file: BinaryIO, vertices: Element, byte_order: str) -> dict[str, Array]:
    if any(words[0] == "list" for words in vertices.properties):
        raise Unreadable("its vertices have a list property. Save it again without, from MeshLab or CloudCompare")
    names = unique_names(" ".join(words[1:]) for words in vertices.properties)
    types = [byte_order + _type_code(words[0]) for words in vertices.properties]
    dtype = np.dtype(list(zip(names, types, strict=True)))
    if byte_order == ASCII:
        return read_text_records(file, dtype, vertices.record_count)
    return read_binary_records(file, dtype, vertices.record_count)


def skip_element(file: BinaryIO, element: Element, byte_order: str) -> None:
    """Move past an element, a record at a time, since lists make its records differ in size."""
    fewest_bytes = element.record_count * max(len(element.properties), 1)
    require_bytes(fewest_bytes, bytes_left(file))  # or a damaged count would keep this looping
    for _ in range(element.record_count):
        if byte_order == ASCII:
            file.readline()
            continue
        for words in element.properties:
            item_count = 1
            if words[0] == "list":
                length_field = struct.Struct(byte_order + _type_code(words[1]))
                (length,) = length_field.unpack(file.read(length_field.size))
                item_count = max(length, 0)
            item_bytes = struct.calcsize(_type_code(words[-2]))
            file.seek(item_count * item_bytes, os.SEEK_CUR)


def read_lists(file: BinaryIO, element: Element, byte_order: str) -> Iterator[dict[str, Sequence[float]]]:
    """For each record, each property's values."""
    require_bytes(element.record_count * len(element.properties), bytes_left(file))
    lines = filter(None, map(bytes.split, file))
    for index in range(element.record_count):
        if index % BLOCK_LINES == 0:
            progress.report(f"Reading {Path(file.name).name}", index / element.record_count)
        take = partial(_take_bytes, file, byte_order)
        if byte_order == ASCII:
            take = partial(_take_words, iter(next(lines, ())))
        record = {}
        for words in element.properties:
            count = int(take(words[1], 1)[0]) if words[0] == "list" else 1
            record[words[-1]] = take(words[-2], count)
        yield record


def _take_words(words: Iterator[bytes], _: str, count: int) -> Sequence[float]:
    values = list(map(float, islice(words, count)))
    if len(values) < count:
        raise Unreadable("it has fewer values than its header says. The file is truncated or damaged")
    return values


def _take_bytes(file: BinaryIO, byte_order: str, type_name: str, count: int) -> Sequence[float]:
    layout = struct.Struct(f"{byte_order}{count}{_type_code(type_name)}")
    if count > MOST_LIST_ITEMS:
        raise Unreadable(f"one of its lists claims {count:,} items. The file is damaged")
    return layout.unpack(file.read(layout.size))


def write_ply(file: BinaryIO, cloud: Cloud, _: str) -> list[str]:
    lost = metadata_losses(cloud)
    columns = coordinate_columns(cloud.points, np.float32 if is_exact_in(cloud.points, np.float32) else np.float64)
    if cloud.colors is not None:
        columns.update(zip(COLOURS, colour_bytes(cloud.colors, lost).T, strict=True))
    if cloud.normals is not None:
        columns |= numeric_fields(dict(zip(NORMALS, cloud.normals.T, strict=True)), "", lost)
    fields = scalar_fields(numeric_fields(cloud.fields, INTEGER_TYPES, lost), lost)
    names = stored_names(fields, {*columns, *OPEN3D_ATTRIBUTES}, lost, BLANK_OR_CONTROL)
    columns |= {names[name]: values for name, values in fields.items()}

    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(cloud.points)}",
        *(f"property {WRITTEN_TYPE_NAMES[values.dtype.char]} {name}" for name, values in columns.items()),
        "end_header",
    ]
    file.write("".join(f"{line}\n" for line in header).encode())
    file.write(pack_records(columns).data)
    return lost
