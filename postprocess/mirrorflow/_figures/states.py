"""What one panel over the parameters shows: a mesh, particles or both, in θ or in ω."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mirrorflow._errors import ResultError
from mirrorflow._figures import counts
from mirrorflow._figures.mirror_map import mirror_map
from mirrorflow._figures.options import Options
from mirrorflow._frames import Array, DensityFrame
from mirrorflow._result import Result


def require_coordinates(result: Result, numbers: Sequence[int]) -> None:
    count = result.dimension
    for number in numbers:
        if not 1 <= number <= count:
            raise ResultError(f"{result.folder} has the coordinates 1 to {count}, and no {number}")


def has_plane(result: Result) -> bool:
    """Whether the result has a density on a mesh over two parameters."""
    return bool(result.frames) and result.dimension == 2


def frame_times(result: Result) -> Array:
    times = (result.frames or result.particles).times
    if len(times) == 0:
        raise ResultError(f"{result.folder} has no frames: set output.frames = true")
    return times


def shared_times(times: Array, others: Array) -> Array:
    both = times[[np.isclose(time, others, rtol=1e-9, atol=0).any() for time in times]]
    if len(both) == 0:
        raise ResultError("the folders have no frames at the same time")
    return both


def spread(times: Array, about: int) -> list[float]:
    """About so many of the times, from the first to the last, at equal strides if possible."""
    counts = [n for n in (about, about + 1, about - 1) if n > 2 and (len(times) - 1) % (n - 1) == 0]
    places = np.linspace(0, len(times) - 1, counts[0] if counts else about)
    return [float(time) for time in times[np.unique(places.round().astype(int))]]


def points_of(result: Result, time: float, mirror: bool, numbers: Sequence[int]) -> Array:
    """Some coordinates, counted from 1, of particles that all have the same weight.

    Those of unequal weight are repeated or left out in proportion, by systematic resampling.
    """
    if not result.particles:
        raise ResultError(f"{result.folder} has no frames of particles")
    require_coordinates(result, numbers)
    cloud = result.particles.at(time)
    points: Array = (cloud.omega if mirror else cloud.theta)[:, np.subtract(numbers, 1)]
    if np.ptp(cloud.weights) == 0:
        return points
    shares = (np.arange(len(points)) + 0.5) / len(points)
    return points[np.searchsorted(np.cumsum(cloud.weights), shares)]


@dataclass(frozen=True, eq=False)
class Mesh:
    """A frame whose `vertices` are the coordinates that are drawn."""

    frame: DensityFrame
    stored_masses: Array | None
    """None for a frame that was written without a density."""
    velocity: Array | None
    """In the coordinates that are drawn."""

    @cached_property
    def masses(self) -> Array:
        """Cells count by their area where their mass is unknown."""
        if self.stored_masses is None:
            return np.abs(self.frame.areas)
        return np.maximum(self.stored_masses, 0)

    def swapped(self) -> "Mesh":
        """The same mesh, with the second coordinate across."""
        fields = {name: values.swapaxes(0, 1) for name, values in self.frame.fields.items()}
        vertices = self.frame.vertices.swapaxes(0, 1)[..., ::-1]
        return Mesh(
            replace(self.frame, vertices=vertices, fields=fields),
            None if self.stored_masses is None else self.stored_masses.T,
            None if self.velocity is None else self.velocity.swapaxes(0, 1)[..., ::-1],
        )


def _mirror_velocity(theta: Array, omega: Array, velocity: Array) -> Array:
    """dω/dt from dθ/dt, by way of the rates at which a point crosses the cells."""

    def sides(vertices: Array) -> tuple[Array, Array]:
        first, second = np.diff(vertices, axis=0), np.diff(vertices, axis=1)
        return first[:, 1:] + first[:, :-1], second[1:] + second[:-1]

    def cross(a: Array, b: Array) -> Array:
        return a[..., :1] * b[..., 1:] - a[..., 1:] * b[..., :1]

    (a, b), (mirror_a, mirror_b) = sides(theta), sides(omega)
    with np.errstate(all="ignore"):  # a cell without area gets NaN, where no streamline goes
        return (cross(velocity, b) * mirror_a + cross(a, velocity) * mirror_b) / cross(a, b)


def mesh_of(result: Result, time: float, mirror: bool, field: str | None = None) -> Mesh:
    """`field` is the cell data that will be drawn, if that is not the mass."""
    mesh = _stored_mesh(result, time, mirror)
    if field is None and mesh.velocity is None and counts.is_counted(result, time):
        finer = counts.recounted(result.particles.at(time), mesh.frame, mirror)
        return mesh if finer is None else Mesh(*finer, None)
    return mesh


def _stored_mesh(result: Result, time: float, mirror: bool) -> Mesh:
    frame = result.frames.at(time)
    omega, masses = frame.mirror_vertices, None
    if omega is not None and "mirror_density" in frame.fields:
        masses = frame["mirror_density"] * replace(frame, vertices=omega).areas
    elif "density" in frame.fields:
        masses = frame["density"] * np.abs(frame.areas)
    velocity = frame.fields.get("velocity")
    if not mirror:
        return Mesh(frame, masses, velocity)
    if omega is None:
        omega = mirror_map(result.case["potential"], frame.vertices)
    if velocity is not None:
        velocity = _mirror_velocity(frame.vertices, omega, velocity)
    return Mesh(replace(frame, vertices=omega), masses, velocity)


@dataclass(frozen=True, eq=False)
class State:
    scene: "Scene"
    time: float
    mesh: Mesh | None
    points: Array | None


@dataclass(frozen=True)
class Scene:
    """A run, a training, or a training drawn over a run, seen along a pair of coordinates."""

    main: Result
    overlay: Result | None = None
    pair: tuple[int, int] = (1, 2)

    @property
    def times(self) -> Array:
        times = frame_times(self.main)
        return shared_times(times, frame_times(self.overlay)) if self.overlay else times

    def at(self, time: float, options: Options) -> State:
        mirror = options.mirror
        frame_times(self.main)
        require_coordinates(self.main, self.pair)
        if not has_plane(self.main):
            return State(self, time, None, points_of(self.main, time, mirror, self.pair))
        mesh = mesh_of(self.main, time, mirror, options.field)
        points = points_of(self.overlay, time, mirror, self.pair) if self.overlay else None
        return State(self, time, mesh if self.pair == (1, 2) else mesh.swapped(), points)


def usual_pair(result: Result) -> tuple[int, int]:
    """The first coordinate against the output weight, if the unit has one, or else the second."""
    unit = result.case.get("unit", {})
    weighted = unit.get("type") == "two-layer" or unit.get("amplitude")
    return 1, max(result.dimension, 2) if weighted else 2


def scenes_of(results: Sequence[Result], pairs: Sequence[Sequence[int]] | None) -> list[Scene]:
    """A training that follows a run on a mesh is drawn over it."""
    groups: list[tuple[Result, Result | None]] = []
    for result in results:
        if result.command == "train" and groups and not groups[-1][1] and has_plane(groups[-1][0]):
            groups[-1] = (groups[-1][0], result)
        else:
            groups.append((result, None))
    return [
        Scene(*group, (first, second))
        for group in groups
        for first, second in pairs or [usual_pair(group[0])]
    ]
