"""The density of one coordinate."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import cbook
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from mirrorflow._errors import ResultError
from mirrorflow._figures import labels, legends, states, windows
from mirrorflow._figures.options import Options
from mirrorflow._figures.pixels import deposit
from mirrorflow._figures.selection import Source, given_or_current, runs_of
from mirrorflow._frames import Array
from mirrorflow._result import Result

BINS = 240
DEPTH = 0.18  # of the strips beside a panel, as a share of its side


def _profile(mass: states.Mesh | Array, axis: int, span: Array) -> tuple[Array, Array]:
    """The centres of some bins, and the density in them, for a mesh or for rows of points."""
    if isinstance(mass, states.Mesh):
        if mass.stored_masses is None:
            raise ResultError("the frames have no density, and so no marginals")
        vertices = mass.frame.vertices
        window = np.array([vertices.min(axis=(0, 1)), vertices.max(axis=(0, 1))])
        window[:, axis] = span
        shape = (BINS, 1) if axis == 0 else (1, BINS)
        masses = deposit(vertices, [mass.masses], window, shape).ravel()
    else:
        bins = int(np.clip(2.5 * len(mass) ** (1 / 3), 10, BINS))  # about Rice's rule
        masses = np.histogram(mass[:, axis], bins, (span[0], span[1]))[0] / len(mass)
    edges = np.linspace(span[0], span[1], len(masses) + 1)
    return (edges[1:] + edges[:-1]) / 2, masses / np.diff(edges)


def draw_strips(axes: Axes, state: states.State, window: Array) -> None:
    """The marginals of a panel's two coordinates, above it and at its right."""
    top = axes.inset_axes((0, 1.02, 1, DEPTH), sharex=axes)
    right = axes.inset_axes((1.02, 0, DEPTH, 1), sharey=axes)
    filled: dict[str, Any] = {"color": "#8c2981", "alpha": 0.6, "linewidth": 0.5}
    outlined: dict[str, Any] = {
        "edgecolor": "C0",
        "facecolor": "none",
        "linewidth": 0.7,
        "step": "mid",
    }
    for mass, look in ((state.mesh, filled), (state.points, outlined)):
        if mass is not None:
            top.fill_between(*_profile(mass, 0, window[:, 0]), **look)
            right.fill_betweenx(*_profile(mass, 1, window[:, 1]), **look)
    top.set_ylim(bottom=0)
    right.set_xlim(left=0)
    top.set_axis_off()
    right.set_axis_off()


def _mass(
    run: Result, time: float, number: int, mirror: bool
) -> tuple[states.Mesh | Array, int, Array]:
    """The mesh or the points, which of their axes is the coordinate, and where its mass is."""
    states.require_coordinates(run, [number])
    if states.has_plane(run):
        mesh = states.mesh_of(run, time, mirror)
        return mesh, number - 1, windows.mesh_span(mesh)[0][:, number - 1]
    points = states.points_of(run, time, mirror, [number])
    return points, 0, windows.points_span(points)[:, 0]


def _padded(span: Array) -> Array:
    margin = 0.06 * np.ptp(span) or 0.5
    return np.array([span[0] - margin, span[1] + margin])


def marginal(
    source: Source,
    /,
    coordinate: int = 1,
    times: float | Sequence[float] | None = None,
    *,
    ax: Axes | None = None,
    coordinates: str = "theta",
    scale: str = "linear",
    label: str | Sequence[str] | None = None,
    color: ColorType | list[ColorType] | None = None,
    legend: bool = True,
    **style: Any,
) -> list[Line2D]:
    """The density of one coordinate, counted from 1: a line for each run and time (the last).

    `label` and `color` have an entry for each run. Other keywords go to the lines.
    """
    mirror = Options(coordinates=coordinates, scale=scale).mirror
    runs = runs_of(source, "a marginal")
    names = legends.label_list(label, len(runs))
    given = legends.one_each(color, len(runs), "colours")
    chosen = [
        np.atleast_1d(states.frame_times(run)[-1] if times is None else times) for run in runs
    ]
    masses = [
        [_mass(run, t, coordinate, mirror) for t in row]
        for run, row in zip(runs, chosen, strict=True)
    ]
    whole = windows.union([span[:, None] for row in masses for *_, span in row])[:, 0]

    axes = given_or_current(ax)
    by_time = len(runs) == 1 and color is None
    colours = legends.next_colours(axes, len(chosen[0]) if by_time else len(runs))
    lines: list[Line2D] = []
    for r, run in enumerate(runs):
        for k, (time, (mass, axis, span)) in enumerate(zip(chosen[r], masses[r], strict=True)):
            look: dict[str, Any] = (
                {} if isinstance(mass, states.Mesh) else {"drawstyle": "steps-mid"}
            )
            look["color"] = colours[k if by_time else r] if given[r] is None else given[r]
            look["linestyle"] = "-" if by_time else legends.DASHES[(len(chosen[r]) - 1 - k) % 4]
            look |= cbook.normalize_kwargs(style, Line2D)
            # A histogram has few bins, which a narrow one needs for itself.
            own = not isinstance(mass, states.Mesh) and np.ptp(span) > 1e-3 * np.ptp(whole)
            lines += axes.plot(*_profile(mass, axis, _padded(span if own else whole)), **look)
            legends.register(lines[-1], legends.Entry(run, names[r], labels.moment(run, time)))
    axes.set(xlabel=labels.coordinate(coordinate, mirror), ylabel="marginal density")
    axes.set_yscale("log" if scale == "log" else "linear")
    axes.margins(x=0)
    axes.grid(alpha=0.25)
    legends.refresh(axes, legend)
    return lines
