"""What one panel over the parameters shows: a mesh, particles or both, in θ or in ω."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirrorflow._errors import ResultError, warn
from mirrorflow._figures.fields.meshes import Mesh, marginal_of, mesh_of
from mirrorflow._figures.fields.points import points_of, require_coordinates
from mirrorflow._figures.options import Options
from mirrorflow._output.folder import Output
from mirrorflow._types import Array


def has_mesh(result: Output) -> bool:
    """Whether the result is drawn from a mesh. But in a plane, points show more than their frames."""
    return bool(result.frames) and (result.dimension == 2 or not result.particles)


def has_masses(result: Output) -> bool:
    """Frames may have been written without a density."""
    return not has_mesh(result) or mesh_of(result, result.frames.times[0], Options()).has_masses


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


def chosen_times(result: Output, options: Options) -> Sequence[float]:
    """The user's times, or else that of the last frame."""
    return options.times or [frame_times(result)[-1]]


def shared_times(results: Sequence[Output]) -> Array:
    times = frame_times(results[0])
    for others in map(frame_times, results[1:]):
        times = times[[np.isclose(time, others, rtol=1e-9, atol=0).any() for time in times]]
    if len(times) == 0:
        raise ResultError("the folders have no frames at the same time")
    return times


def evenly_spaced(times: Array, about: int) -> list[float]:
    """About so many of the times, from the first to the last, at equal strides if possible."""
    counts = [n for n in (about, about + 1, about - 1) if n > 2 and (len(times) - 1) % (n - 1) == 0]
    places = np.linspace(0, len(times) - 1, counts[0] if counts else about)
    return [float(time) for time in times[np.unique(places.round().astype(int))]]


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
    def runs(self) -> list[Output]:
        return [self.main, self.overlay] if self.overlay else [self.main]

    @property
    def times(self) -> Array:
        return shared_times(self.runs)

    def at(self, time: float, options: Options) -> State:
        mirror = options.mirror
        frame_times(self.main)
        require_coordinates(self.main, self.pair)
        if not has_mesh(self.main):
            return State(self, time, None, points_of(self.main, time, mirror, self.pair))
        mesh = mesh_of(self.main, time, options)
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
