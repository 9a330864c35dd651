"""VTK's XML files as NumPy arrays.

VTK reads a damaged file as far as it can, and leaves the rest of an array unset. So each piece is
checked against its checksum, and the pieces against their index.
"""

import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from mirrorflow import _migration
from mirrorflow._errors import ResultError
from mirrorflow._output.cells import vertices_of
from mirrorflow._types import Array

Arrays: TypeAlias = dict[str, Array]

READERS = {
    ".vtr": "vtkXMLRectilinearGridReader",
    ".vts": "vtkXMLStructuredGridReader",
    ".vti": "vtkXMLImageDataReader",
    ".vtp": "vtkXMLPolyDataReader",
}


def damaged(path: Path, cause: object) -> ResultError:
    return ResultError(f"{path} is damaged: {cause}")


def _content(path: Path) -> bytes:
    if not path.is_file():
        raise ResultError(f"{path} is missing")
    content = path.read_bytes()
    if b"</VTKFile>" not in content[-16:]:
        raise ResultError(f"{path} is cut short")
    return content


def _tags(content: bytes, name: str) -> list[dict[str, str]]:
    """The attributes of each such element. A file with raw data is not valid XML."""
    markup = content.partition(b"<AppendedData")[0]
    found = re.findall(rb"<%b\s([^>]*)>" % name.encode(), markup)
    return [dict(re.findall(r'(\w+)="([^"]*)"', tag.decode(errors="replace"))) for tag in found]


def _arrays(attributes: Any) -> Arrays:
    arrays = (attributes.GetArray(k) for k in range(attributes.GetNumberOfArrays()))
    return {array.GetName(): _values(array) for array in arrays}


def _values(array: Any) -> Array:
    return np.array(memoryview(array), dtype=float)


@dataclass(frozen=True, eq=False)
class Piece:
    """One file. Arrays have a row for each cell or point, with the first axis running fastest."""

    data_set: Any
    cells: Arrays
    points: Arrays
    geometry: list[Array]
    """The points' places, or the edges along each axis of a rectilinear grid."""


def read_piece(path: Path, extent: str | None = None) -> Piece:
    """`extent` is the one that the piece has in its index."""
    content = _content(path)
    if extent is not None and [tag.get("Extent") for tag in _tags(content, "Piece")] != [extent]:
        raise damaged(path, "it is not the part of the mesh that its index names")
    if path.suffix not in READERS:
        raise damaged(path, "it is not one of VTK's files")
    try:
        return _piece(path, content)
    except (ValueError, KeyError, TypeError, AttributeError) as error:  # the last for a lost array
        raise damaged(path, error) from error


def _piece(path: Path, content: bytes) -> Piece:
    from vtkmodules import vtkIOXML  # only those who read frames wait for it to load

    # The last comment holds the CRC-32 of all that is before it.
    before, _, rest = content.rpartition(b"<!-- CRC-32 ")
    if unsummed := not before and b' checksum="' not in content[:512]:
        _migration.check_markup(content, partial(_tags, content))
    elif rest[:8] != b"%08x" % zlib.crc32(before):
        raise ValueError("it does not match its checksum")
    reader = getattr(vtkIOXML, READERS[path.suffix])()
    if path.suffix == ".vtp":
        # Only ParaView needs the cells of a cloud, and VTK would trust their offsets.
        reader.ReadFromInputStringOn()
        reader.SetInputString(re.sub(rb'(NumberOfVerts=")\d+', rb"\g<1>0", content, count=1))
    else:
        reader.SetFileName(str(path))
    faults: list[object] = []
    for source in (reader, reader.GetExecutive()):
        source.AddObserver("ErrorEvent", lambda *event: faults.append(event))
    reader.Update()
    if faults:
        raise ValueError("VTK cannot read it")
    data = reader.GetOutput()
    places = []
    if path.suffix == ".vtr":
        places = [data.GetXCoordinates(), data.GetYCoordinates(), data.GetZCoordinates()]
    elif path.suffix != ".vti" and data.GetNumberOfPoints() > 0:
        places = [data.GetPoints().GetData()]
    geometry = [_values(array) for array in places]
    piece = Piece(data, _arrays(data.GetCellData()), _arrays(data.GetPointData()), geometry)
    if unsummed:
        named = zip((array.GetName() for array in places), geometry, strict=True)
        arrays = [*named, *piece.cells.items(), *piece.points.items()]
        _migration.check_ranges(arrays, _tags(content, "DataArray"))
    return piece


def _read_pieces(path: Path) -> tuple[ElementTree.Element, list[Piece]]:
    """An index, and the pieces that it lists, which all have the arrays that it names."""
    try:
        index = ElementTree.fromstring(_content(path))[0]
    except (ElementTree.ParseError, LookupError) as error:
        raise damaged(path, error) from error
    names = [
        {array.get("Name") for array in index.iterfind(f"{tag}/PDataArray")}
        for tag in ("PCellData", "PPointData")
    ]
    pieces = []
    for entry in index.iter("Piece"):
        source = path.parent / entry.get("Source", "")
        if source.suffix != "." + path.suffix[2:]:
            raise damaged(path, f"{source.name} cannot be a piece of it")
        piece = read_piece(source, entry.get("Extent"))
        if piece.geometry:
            if [set(piece.cells), set(piece.points)] != names:
                raise damaged(source, "it does not have the arrays that its index names")
            pieces.append(piece)
    if not pieces:
        raise damaged(path, "it lists no data")
    return index, pieces


def _joined(parts: Sequence[tuple[NDArray[np.intp], Array]], shape: Sequence[int]) -> Array:
    """One array from its blocks, each with its first index and its end along each axis."""
    whole = np.empty((*shape, *parts[0][1].shape[1:]))
    covered = np.zeros(shape, dtype=bool)
    for bounds, values in parts:
        block = tuple(slice(*along) for along in bounds)
        values = values.reshape(whole[block].shape, order="F")
        shared = covered[block]
        if not np.allclose(whole[block][shared], values[shared], rtol=1e-9, atol=1e-12):
            raise ValueError("its pieces do not fit together")
        whole[block], covered[block] = values, True
    if not covered.all():
        raise ValueError("its pieces do not cover the mesh")
    return whole if whole.ndim == len(shape) else whole[..., : len(shape)]


def read_grid(path: Path) -> tuple[Array, Arrays, Arrays]:
    """The vertices of a mesh with d axes, its point data and its cell data. Vectors have d parts."""
    index, pieces = _read_pieces(path)
    try:
        extents = [np.reshape(piece.data_set.GetExtent(), (3, 2)) for piece in pieces]
        counts = [n for n in map(int, index.attrib["WholeExtent"].split()[1::2]) if n > 0]
        cells = [extent[: len(counts)] for extent in extents]
        if sum(np.diff(block).prod() for block in cells) != math.prod(counts):
            raise ValueError("its pieces do not cover the mesh")
        corners = [block + [0, 1] for block in cells]
        shape = [count + 1 for count in counts]

        def at_corners(arrays: Sequence[Array]) -> Array:
            return _joined(list(zip(corners, arrays, strict=True)), shape)

        if path.suffix == ".pvts":
            vertices = at_corners([piece.geometry[0] for piece in pieces])
        else:
            edges = [
                _joined(
                    [(c[[d]], p.geometry[d]) for c, p in zip(corners, pieces, strict=True)], [n]
                )
                for d, n in enumerate(shape)
            ]
            if not all((np.diff(along) > 0).all() for along in edges):
                raise ValueError("the edges of its cells do not increase")
            vertices = vertices_of(edges)
        point_data = {n: at_corners([p.points[n] for p in pieces]) for n in pieces[0].points}
        cell_data = {
            name: _joined([(c, p.cells[name]) for c, p in zip(cells, pieces, strict=True)], counts)
            for name in pieces[0].cells
        }
    except (ValueError, KeyError) as error:
        raise damaged(path, error) from error
    return vertices, point_data, cell_data


def read_cloud(path: Path) -> tuple[Array, Arrays]:
    """The places of some points, and their data."""
    pieces = _read_pieces(path)[1] if path.suffix == ".pvtp" else [read_piece(path)]
    data = {name: np.concatenate([p.points[name] for p in pieces]) for name in pieces[0].points}
    return np.concatenate([piece.geometry[0] for piece in pieces]), data
