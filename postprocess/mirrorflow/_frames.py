"""VTK time series as NumPy arrays. In a mesh's arrays, [i, j] is cell i along its first side."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, overload
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from vtkmodules import vtkIOXML
from vtkmodules.vtkCommonCore import vtkCommand

from mirrorflow._errors import ResultError

Array = NDArray[np.float64]
Frame = TypeVar("Frame")


@dataclass(frozen=True, eq=False, repr=False)
class DensityFrame:
    """The whole mesh at one time. `frame["density"]` is short for `frame.fields["density"]`."""

    time: float
    vertices: Array
    """θ at the cells' corners: (n1 + 1, n2 + 1, 2)."""
    mirror_vertices: Array | None
    """ω at the same corners, on a mirror mesh."""
    fields: dict[str, Array]
    """Cell data by name: (n1, n2), or (n1, n2, 2) for the velocity."""

    def __getitem__(self, name: str) -> Array:
        if name not in self.fields:
            raise ResultError(f'the frames have no "{name}", only {", ".join(self.fields)}')
        return self.fields[name]

    def __repr__(self) -> str:
        return f"DensityFrame(time={self.time}, cells={self.areas.shape}, fields={[*self.fields]})"

    @cached_property
    def centres(self) -> Array:
        """θ at the mean of each cell's corners: (n1, n2, 2)."""
        v = self.vertices
        return (v[:-1, :-1] + v[1:, :-1] + v[:-1, 1:] + v[1:, 1:]) / 4

    @cached_property
    def areas(self) -> Array:
        """The area in θ of the quadrilateral through each cell's corners: (n1, n2)."""
        v = self.vertices
        a, b = v[1:, 1:] - v[:-1, :-1], v[:-1, 1:] - v[1:, :-1]
        return (a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]) / 2


@dataclass(frozen=True, eq=False)
class PredictionFrame:
    """The ensemble's output at one time: `values[i, j]` is h(`axes[0][i]`, `axes[1][j]`)."""

    time: float
    axes: tuple[Array, ...]
    """The grid's coordinates along each input."""
    values: Array


@dataclass(frozen=True, eq=False)
class ParticleFrame:
    """A finite ensemble at one time, with a row for each member."""

    time: float
    theta: Array
    omega: Array


class Series(Sequence[Frame]):
    """Frames in order of time. Each is read from the disk when it is asked for."""

    def __init__(
        self, entries: Sequence[tuple[float, Path]], read: Callable[[float, Path], Frame]
    ) -> None:
        self._entries = entries
        self._read = read

    @property
    def times(self) -> Array:
        return np.array([time for time, _ in self._entries])

    def at(self, time: float) -> Frame:
        """The frame that was written at this time."""
        for index, (written, _) in enumerate(self._entries):
            if math.isclose(written, time, rel_tol=1e-9, abs_tol=1e-300):
                return self[index]
        nearest = sorted(sorted(self.times, key=lambda written: abs(written - time))[:5])
        raise ResultError(
            f"there is no frame at t = {time:g}. The nearest are at: "
            + (", ".join(f"{written:.10g}" for written in nearest) or "none")
        )

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Frame]:
        return (self._read(*entry) for entry in self._entries)

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> "Series[Frame]": ...
    def __getitem__(self, index: int | slice) -> "Frame | Series[Frame]":
        if isinstance(index, slice):
            return Series(self._entries[index], self._read)
        return self._read(*self._entries[index])

    def __repr__(self) -> str:
        return f"Series(times={self.times})"


def read_series(path: Path, read: Callable[[float, Path], Frame]) -> Series[Frame]:
    """The frames that a .pvd file lists, or none if there is no such file."""
    if not path.exists():
        return Series([], read)
    try:
        entries = [entry.attrib for entry in ElementTree.parse(path).iter("DataSet")]
        return Series([(float(e["timestep"]), path.parent / e["file"]) for e in entries], read)
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise ResultError(f"{path} is damaged: {error}") from error


def _require_whole(path: Path) -> None:
    """VTK crashes on a piece that was cut short, as by a copy that was interrupted."""
    if not path.is_file():
        raise ResultError(f"{path} is missing")
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 16))
        if b"</VTKFile>" not in file.read():
            raise ResultError(f"{path} is cut short")


def _data_set(path: Path) -> Any:
    readers: dict[str, Any] = {
        ".pvtr": vtkIOXML.vtkXMLPRectilinearGridReader,
        ".pvts": vtkIOXML.vtkXMLPStructuredGridReader,
        ".vti": vtkIOXML.vtkXMLImageDataReader,
        ".vtp": vtkIOXML.vtkXMLPolyDataReader,
        ".pvtp": vtkIOXML.vtkXMLPPolyDataReader,
    }
    _require_whole(path)
    if path.suffix.startswith(".p"):
        for piece in ElementTree.parse(path).iter("Piece"):
            _require_whole(path.parent / piece.attrib["Source"])
    reader = readers[path.suffix]()
    reader.SetFileName(str(path))
    # VTK reports a fault and carries on, which would leave part of the arrays unset.
    faults: list[object] = []
    for source in (reader, reader.GetExecutive()):
        source.AddObserver(vtkCommand.ErrorEvent, lambda *event: faults.append(event))
    reader.Update()
    if faults:
        raise ResultError(f"{path}, or a piece of it, is damaged")
    return reader.GetOutput()


def _array(values: Any, shape: Sequence[int]) -> Array:
    """VTK's first index runs fastest, and its vectors always have three components."""
    flat = np.array(memoryview(values), dtype=float)
    if flat.ndim == 1:
        return flat.reshape(shape, order="F")
    return flat[:, :2].reshape((*shape, 2), order="F")


def read_density(time: float, path: Path) -> DensityFrame:
    grid = _data_set(path)
    cells = grid.GetExtent()[1:4:2]
    corners = [count + 1 for count in cells]
    if path.suffix == ".pvts":
        vertices = _array(grid.GetPoints().GetData(), corners)
        mirror_vertices = _array(grid.GetPointData().GetArray("omega"), corners)
    else:
        edges = [_array(axis, [-1]) for axis in (grid.GetXCoordinates(), grid.GetYCoordinates())]
        vertices = np.stack(np.meshgrid(*edges, indexing="ij"), axis=-1)
        mirror_vertices = None
    data = grid.GetCellData()
    fields = {
        data.GetArrayName(k): _array(data.GetArray(k), cells)
        for k in range(data.GetNumberOfArrays())
    }
    return DensityFrame(time, vertices, mirror_vertices, fields)


def read_prediction(time: float, path: Path) -> PredictionFrame:
    image = _data_set(path)
    sides = zip(image.GetOrigin(), image.GetSpacing(), image.GetDimensions(), strict=True)
    axes = tuple(first + step * np.arange(count) for first, step, count in sides if count > 1)
    values = _array(image.GetPointData().GetArray("prediction"), [len(axis) for axis in axes])
    return PredictionFrame(time, axes, values)


def read_particles(time: float, path: Path) -> ParticleFrame:
    cloud = _data_set(path)
    count = [cloud.GetNumberOfPoints()]
    theta = _array(cloud.GetPoints().GetData(), count)
    return ParticleFrame(time, theta, _array(cloud.GetPointData().GetArray("omega"), count))
