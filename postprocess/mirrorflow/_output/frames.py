"""VTK time series as NumPy arrays. In a mesh's arrays, [i, j] is cell i along its first side."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar, overload
from xml.etree import ElementTree

import numpy as np

from mirrorflow._errors import ResultError
from mirrorflow._output.cells import centres_of, edges_of, volumes_of
from mirrorflow._output.snapshot import Snapshot, frame_of
from mirrorflow._output.vtk import damaged, read_cloud, read_grid, read_piece
from mirrorflow._types import Array

Frame = TypeVar("Frame")


@dataclass(frozen=True, eq=False, repr=False)
class DensityFrame:
    """The whole mesh at one time. `frame["density"]` is short for `frame.fields["density"]`."""

    time: float
    vertices: Array
    """θ at the cells' corners: (n1 + 1, ..., nd + 1, d) for d parameters."""
    mirror_vertices: Array | None
    """ω at the same corners, on a mirror mesh."""
    fields: dict[str, Array]
    """Cell data by name: (n1, ..., nd), and (n1, ..., nd, d) for the velocity."""

    def __getitem__(self, name: str) -> Array:
        if name not in self.fields:
            raise ResultError(f'the frames have no "{name}", only {", ".join(self.fields)}')
        return self.fields[name]

    def __repr__(self) -> str:
        return f"DensityFrame(time={self.time}, cells={self.cells}, fields={[*self.fields]})"

    @property
    def cells(self) -> tuple[int, ...]:
        """The number of cells along each axis."""
        return tuple(count - 1 for count in self.vertices.shape[:-1])

    @cached_property
    def edges(self) -> tuple[Array, ...]:
        """The cells' edges along each axis: in θ for a primal mesh, and in ω for a mirror mesh."""
        edges = edges_of(self.vertices if self.mirror_vertices is None else self.mirror_vertices)
        if edges is None:
            raise ResultError("the mesh is not rectilinear, so it has vertices but no edges")
        return edges

    @cached_property
    def centres(self) -> Array:
        """θ at the mean of each cell's corners: (n1, ..., nd, d)."""
        return centres_of(self.vertices)

    @cached_property
    def volumes(self) -> Array:
        """The size in θ of the interval, quadrilateral or hexahedron through each cell's corners."""
        return volumes_of(self.vertices)

    @cached_property
    def masses(self) -> Array:
        """The mass in each cell: (n1, ..., nd)."""
        # In θ, the cells of a mirror mesh may be too thin for their volumes to have any digits.
        if self.mirror_vertices is not None and "mirror_density" in self.fields:
            return self["mirror_density"] * volumes_of(self.mirror_vertices)
        return self["density"] * np.abs(self.volumes)


@dataclass(frozen=True, eq=False)
class PredictionFrame:
    """The ensemble's output at one time: `values[i, j]` is h(`axes[0][i]`, `axes[1][j]`)."""

    time: float
    axes: tuple[Array, ...]
    """The grid's coordinates along each input."""
    values: Array
    """With several outputs, these are along a last axis."""
    outputs: tuple[str, ...] = ()
    """The names of the classes or the labels, if there are several."""


@dataclass(frozen=True, eq=False)
class ParticleFrame:
    """The units of a training or the points of a run at one time, with a row for each."""

    time: float
    theta: Array
    omega: Array
    fields: dict[str, Array] = field(default_factory=dict)
    """Any other point data, by name."""

    @property
    def weights(self) -> Array:
        """Each point's share of the mass."""
        weights = self.fields.get("weight", np.ones(len(self.theta)))
        return np.asarray(weights / weights.sum())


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
        if not self._entries:
            raise IndexError(
                "the folder has no frames of this kind. There are none with output.frames = false, "
                "and a training, or a run with over three parameters, has .particles for a density"
            )
        return self._read(*self._entries[index])

    def __repr__(self) -> str:
        return f"Series(times={self.times})"


def _read_unchanged(
    files: Snapshot, read: Callable[[float, Path], Frame], time: float, path: Path
) -> Frame:
    return read(time, files.unchanged(path))


def read_series(files: Snapshot, name: str, read: Callable[[float, Path], Frame]) -> Series[Frame]:
    """The frames that a .pvd file lists, or none if there is no such file."""
    if not files.has(name):
        return Series([], read)
    content = files.read(name)
    try:
        listed = [entry.attrib for entry in ElementTree.fromstring(content).iter("DataSet")]
        entries = [(float(at["timestep"]), files.folder / frame_of(at["file"])) for at in listed]
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise damaged(files.folder / name, error) from error
    return Series(list(dict.fromkeys(entries)), partial(_read_unchanged, files, read))


def read_density(time: float, path: Path, mass: float | None) -> DensityFrame:
    """`mass` is what the frame must hold, if that is known."""
    vertices, point_data, fields = read_grid(path)
    frame = DensityFrame(time, vertices, point_data.get("omega"), fields)
    exact = "density" if frame.mirror_vertices is None else "mirror_density"
    if mass is not None and exact in fields:
        found = frame.masses.sum()
        if not math.isclose(found, mass, rel_tol=1e-8):
            raise damaged(path, f"it holds the mass {found:.10g}, and the run had {mass:.10g}")
    return frame


def read_prediction(time: float, path: Path) -> PredictionFrame:
    piece = read_piece(path)
    image = piece.data_set
    sides = zip(image.GetOrigin(), image.GetSpacing(), image.GetDimensions(), strict=True)
    axes = tuple(first + step * np.arange(count) for first, step, count in sides if count > 1)
    found = {
        name.removeprefix("prediction_"): values.reshape([len(axis) for axis in axes], order="F")
        for name, values in piece.points.items()
        if name.startswith("prediction")
    }
    if not found:
        raise damaged(path, "it has no prediction")
    if len(found) == 1:
        return PredictionFrame(time, axes, found.popitem()[1])
    return PredictionFrame(time, axes, np.stack(list(found.values()), axis=-1), tuple(found))


def read_particles(time: float, path: Path, dimension: int) -> ParticleFrame:
    """VTK's points always have three coordinates. With more, θ is among the point data."""
    places, data = read_cloud(path)
    if "omega" not in data:
        raise damaged(path, "it has no ω")
    theta, omega = data.pop("theta", places), data.pop("omega")
    return ParticleFrame(time, theta[:, :dimension], omega[:, :dimension], data)
