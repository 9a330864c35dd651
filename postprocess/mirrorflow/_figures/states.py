"""What one panel over the parameters shows: a mesh, particles or both, in θ or in ω."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirrorflow._errors import ResultError, warn
from mirrorflow._figures.meshes import Mesh, marginal_of, mesh_of
from mirrorflow._figures.options import Options
from mirrorflow._output.folder import Output
from mirrorflow._types import Array


def require_coordinates(result: Output, numbers: Sequence[int]) -> None:
    count = result.dimension
    for number in numbers:
        if not 1 <= number <= count:
            raise ResultError(f"{result.folder} has the coordinates 1 to {count}, and no {number}")


def has_mesh(result: Output) -> bool:
    """Whether the result is drawn from a mesh. But in a plane, points show more than their frames."""
    return bool(result.frames) and (result.dimension == 2 or not result.particles)


def has_masses(result: Output) -> bool:
    """Frames may have been written without a density."""
    return (
        not has_mesh(result)
        or mesh_of(result, result.frames.times[0], False).stored_masses is not None
    )


def warn_if_unresolved(run: Output, time: float) -> None:
    if run.unresolved_from is not None and time >= run.unresolved_from:
        warn(
            f"the density in {run.folder} is drawn at t = {time:g}, but is not resolved from "
            f"t = {run.unresolved_from:.3g}"
        )


def frame_times(result: Output) -> Array:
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


def points_of(result: Output, time: float, mirror: bool, numbers: Sequence[int]) -> Array:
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
class State:
    scene: "Scene"
    time: float
    mesh: Mesh | None
    points: Array | None


@dataclass(frozen=True)
class Scene:
    """A run, a training, or a training drawn over a run, seen along a pair of coordinates."""

    main: Output
    overlay: Output | None = None
    pair: tuple[int, int] = (1, 2)

    @property
    def times(self) -> Array:
        times = frame_times(self.main)
        return shared_times(times, frame_times(self.overlay)) if self.overlay else times

    def at(self, time: float, options: Options) -> State:
        mirror = options.mirror
        frame_times(self.main)
        require_coordinates(self.main, self.pair)
        if not has_mesh(self.main):
            return State(self, time, None, points_of(self.main, time, mirror, self.pair))
        mesh = mesh_of(self.main, time, mirror, options.field)
        points = points_of(self.overlay, time, mirror, self.pair) if self.overlay else None
        if self.main.dimension > 2:
            mesh = marginal_of(mesh, [number - 1 for number in self.pair])
        elif self.pair != (1, 2):
            mesh = mesh.swapped()
        return State(self, time, mesh, points)


def usual_pair(result: Output) -> tuple[int, int]:
    """The first coordinate against the output weight, if the unit has one, or else the second."""
    unit = result.case.get("unit", {})
    weighted = unit.get("type") == "two-layer" or unit.get("amplitude")
    return 1, max(result.dimension, 2) if weighted else 2


def scenes_of(results: Sequence[Output], pairs: Sequence[Sequence[int]] | None) -> list[Scene]:
    """A training that follows a run on a mesh is drawn over it."""
    groups: list[tuple[Output, Output | None]] = []
    for result in results:
        if result.command == "train" and groups and not groups[-1][1] and has_mesh(groups[-1][0]):
            groups[-1] = (groups[-1][0], result)
        else:
            groups.append((result, None))
    return [
        Scene(*group, (first, second))
        for group in groups
        for first, second in pairs or [usual_pair(group[0])]
    ]
