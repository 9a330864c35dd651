"""The density of one coordinate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import cbook, pyplot
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from mirrorflow._figures.fields import profiles, scenes
from mirrorflow._figures.layout import labels, legends
from mirrorflow._figures.options import Options, require_interval
from mirrorflow._figures.runs import Source, runs_of
from mirrorflow._output.folder import Output
from mirrorflow._types import Array

DEPTH = 0.18  # of the strips beside a panel, as a share of its side


def draw_strips(axes: Axes, state: scenes.State, window: Array) -> None:
    """The marginals of a panel's two coordinates, above it and at its right."""
    top = axes.inset_axes((0, 1.02, 1, DEPTH), sharex=axes)
    right = axes.inset_axes((1.02, 0, DEPTH, 1), sharey=axes)
    filled: dict[str, Any] = {"color": "#8c2981", "alpha": 0.6, "linewidth": 0.5}
    outlined: dict[str, Any] = {"edgecolor": "C0", "facecolor": "none", "linewidth": 0.7}
    fills: list[Callable[..., object]] = [top.fill_between, right.fill_betweenx]
    for axis, fill in enumerate(fills):
        if state.mesh is not None:
            profile = profiles.profile_of_mesh(
                replace(state.mesh, field="density", values=None), axis
            )
            fill(*profile.curve(window[:, axis]), **filled)
        if state.points is not None:
            fill(
                *profiles.profile_of_points(state.points[:, axis]).curve(window[:, axis]),
                **outlined,
            )
    top.set_ylim(bottom=0)
    right.set_xlim(left=0)
    top.set_axis_off()
    right.set_axis_off()


def marginal(
    source: Source,
    /,
    coordinate: int = 1,
    times: float | Sequence[float] | None = None,
    *,
    ax: Axes | None = None,
    field: str | None = None,
    limits: Sequence[float] | None = None,
    coordinates: str = "theta",
    scale: str = "linear",
    label: str | Sequence[str] | None = None,
    color: ColorType | list[ColorType] | None = None,
    legend: bool = True,
    **style: Any,
) -> list[Line2D]:
    """The density of one coordinate, counted from 1: a line for each run and time (the last).

    Another `field` is drawn as its mean, by mass, over the other coordinates. `limits` are the left
    and the right end. `label` and `color` have an entry for each run. Other keywords go to the lines.
    """
    options = Options.among(locals() | {"limits": None})
    require_interval(limits)
    runs = runs_of(source, "a marginal")
    names = legends.label_list(label, len(runs))
    chosen = [scenes.chosen_times(run, options) for run in runs]
    found = [
        [profiles.profile_of(run, t, coordinate, options) for t in row]
        for run, row in zip(runs, chosen, strict=True)
    ]
    every = [profile for row in found for profile in row]
    span = profiles.view_of(every, limits)
    for run, row in zip(runs, chosen, strict=True):
        scenes.warn_if_unresolved(run, max(row))

    axes = ax or pyplot.gca()
    by_time = len(runs) == 1 and color is None
    colours = legends.colour_list(axes, color, len(chosen[0]) if by_time else len(runs))
    ends = [*span, *axes.get_xlim()] if axes.has_data() and limits is None else list(span)
    lines: list[Line2D] = []
    for r, run in enumerate(runs):
        for k, (time, profile) in enumerate(zip(chosen[r], found[r], strict=True)):
            look: dict[str, Any] = {"color": colours[k if by_time else r]}
            look["linestyle"] = "-" if by_time else legends.DASHES[(len(chosen[r]) - 1 - k) % 4]
            look |= cbook.normalize_kwargs(style, Line2D)
            lines += axes.plot(*profile.curve(span), **look)
            legends.ENTRIES[lines[-1]] = legends.Entry(run, names[r], labels.time_label(run, time))
    axes.set(xlabel=labels.coordinate(coordinate, options.mirror), ylabel=every[0].label)
    axes.set_yscale("log" if scale == "log" else "linear")
    axes.set_xlim(min(ends), max(ends))
    heights = [np.max(a.get_ydata()) for a, b in zip(lines, every, strict=True) if not b.is_point]
    if 0 < len(heights) < len(lines) and scale != "log" and axes.get_autoscaley_on():
        axes.set_ylim(-0.05 * max(heights), 1.25 * max(heights))  # a point would flatten the others
    axes.grid(alpha=0.25)
    legends.refresh(axes, legend)
    return lines


def draw_profiles(
    axes: Axes, runs: Sequence[Output], number: int, options: Options, **keywords: Any
) -> list[Line2D]:
    """With one parameter the curves are the density itself, so `field` and `limits` are theirs."""
    keywords |= {"coordinates": options.coordinates, "scale": options.scale}
    if all(run.dimension == 1 for run in runs):
        keywords["field"] = options.field
        if options.limits is not None:
            keywords["limits"] = options.limits[:2]
            axes.set(yscale="log" if options.scale == "log" else "linear", ylim=options.limits[2:])
    return marginal(runs, number, options.times, ax=axes, **keywords)
