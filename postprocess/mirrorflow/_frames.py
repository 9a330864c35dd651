"""VTK time series as NumPy arrays. In a mesh's arrays, [i, j] is cell i along its first side."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias, TypeVar, overload
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from mirrorflow._errors import ResultError
from mirrorflow._files import Files
from mirrorflow._vtk import damaged, read_cloud, read_grid, read_piece

Array: TypeAlias = NDArray[np.float64]
Frame = TypeVar("Frame")


@dataclass(frozen=True, eq=False, repr=False)
class DensityFrame:
    """The whole mesh at one time. `frame["density"]` is short for `frame.fields["density"]`."""

    time: float
    vertices: Array
    """θ at the cells' corners: (n1 + 1, n2 + 1, 2), and likewise for one or three parameters."""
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
        corners = itertools.product((slice(-1), slice(1, None)), repeat=v.shape[-1])
        return np.asarray(sum(v[corner[::-1]] for corner in corners) / 2 ** v.shape[-1])

    @cached_property
    def areas(self) -> Array:
        """The area in θ of the quadrilateral through each cell's corners: (n1, n2).

        For one parameter it is a length. For three it is the volume that the mean edges span.
        """
        v = self.vertices
        if (d := v.shape[-1]) != 2:
            edges = [np.diff(v, axis=axis) for axis in range(d)]
            for axis, other in itertools.permutations(range(d), 2):
                along = np.moveaxis(edges[axis], other, 0)
                edges[axis] = np.moveaxis(along[1:] + along[:-1], 0, other) / 2
            return np.asarray(np.linalg.det(np.stack(edges, axis=-1)))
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


def read_series(files: Files, name: str, read: Callable[[float, Path], Frame]) -> Series[Frame]:
    """The frames that a .pvd file lists, or none if there is no such file."""
    if not files.has(name):
        return Series([], read)
    content = files.read(name)
    try:
        listed = [entry.attrib for entry in ElementTree.fromstring(content).iter("DataSet")]
        entries = [(float(entry["timestep"]), files.folder / entry["file"]) for entry in listed]
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise damaged(files.folder / name, error) from error
    return Series(entries, read)


def read_density(time: float, path: Path, mass: float | None) -> DensityFrame:
    """`mass` is what the frame must hold, if that is known."""
    vertices, point_data, fields = read_grid(path)
    frame = DensityFrame(time, vertices, point_data.get("omega"), fields)
    # In θ, the cells of a mirror mesh may be too thin for their areas to have any digits.
    name, boxes = "density", frame
    if frame.mirror_vertices is not None:
        name, boxes = "mirror_density", replace(frame, vertices=frame.mirror_vertices)
    if mass is not None and name in fields:
        found = (fields[name] * boxes.areas).sum()
        if not math.isclose(found, mass, rel_tol=1e-8):
            raise damaged(path, f"it holds the mass {found:.10g}, and the run had {mass:.10g}")
    return frame


def read_prediction(time: float, path: Path) -> PredictionFrame:
    piece = read_piece(path)
    image = piece.data_set
    sides = zip(image.GetOrigin(), image.GetSpacing(), image.GetDimensions(), strict=True)
    axes = tuple(first + step * np.arange(count) for first, step, count in sides if count > 1)
    if "prediction" not in piece.points:
        raise damaged(path, "it has no prediction")
    values = piece.points["prediction"].reshape([len(axis) for axis in axes], order="F")
    return PredictionFrame(time, axes, values)


def read_particles(time: float, path: Path, dimension: int) -> ParticleFrame:
    """VTK's points always have three coordinates. With more, θ is among the point data."""
    places, data = read_cloud(path)
    if "omega" not in data:
        raise damaged(path, "it has no ω")
    theta, omega = data.pop("theta", places), data.pop("omega")
    return ParticleFrame(time, theta[:, :dimension], omega[:, :dimension], data)
