"""Panels over a plane of the parameters: a field on the mesh, its streamlines, and particles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib import cbook, pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PathCollection
from matplotlib.colors import Colormap
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from mirrorflow._figures.fields import images, scenes
from mirrorflow._figures.fields.points import points_of
from mirrorflow._figures.fields.scenes import State
from mirrorflow._figures.fields.windows import choose_windows
from mirrorflow._figures.layout import labels, legends
from mirrorflow._figures.layout.colours import Colours, add_bars, choose_colours
from mirrorflow._figures.layout.fitting import inches, set_equal_scales
from mirrorflow._figures.layout.grids import axes_list
from mirrorflow._figures.options import Options
from mirrorflow._figures.panels.marginal import DEPTH, draw_profiles, draw_strips
from mirrorflow._figures.panels.streamlines import draw_streamlines
from mirrorflow._figures.runs import Source, runs_of, single
from mirrorflow._output.folder import Output
from mirrorflow._types import Array


@dataclass(frozen=True, eq=False)
class View:
    """How one panel shows its states, and whether that sets it apart from the other panels."""

    window: Array
    pixels: int
    colours: Colours | None
    own_window: bool


def choose_views(
    panels: Sequence[Axes], states: Sequence[Sequence[State]], options: Options
) -> list[View]:
    """A view for each panel that suits all of its states."""
    every = sorted((state for each in states for state in each), key=lambda state: state.time)
    for run, last in {state.scene.main: state.time for state in every}.items():
        scenes.warn_if_unresolved(run, last)
    if options.limits is None:
        windows, same_window = choose_windows(states)
    else:
        window = np.reshape(np.array(options.limits, dtype=float), (2, 2)).T
        images.require_overlap([state.mesh for state in every if state.mesh], window)
        windows, same_window = [window] * len(panels), list(range(len(panels)))
    pixels = [images.pixel_count(axes) for axes in panels]
    drawn = {
        k: [images.image_of(state.mesh, windows[k], pixels[k]) for state in each if state.mesh]
        for k, each in enumerate(states)
        if each[0].mesh
    }
    same_view = [place for place, k in enumerate(drawn) if k in same_window]
    scales = choose_colours(list(drawn.values()), same_view, options) if drawn else []
    colours = dict(zip(drawn, scales, strict=True))
    own = [len(panels) > 1 and k not in same_window for k in range(len(panels))]
    return [View(windows[k], pixels[k], colours.get(k), own[k]) for k in range(len(panels))]


def _note_other_case(axes: Axes, artist: Artist, result: Output, what: str) -> None:
    """Says so on the panel if the artist lies over one of another case."""
    below = [legends.ENTRIES[each].result for each in axes.collections if each in legends.ENTRIES]
    if below and (difference := labels.difference(result, below[0])):
        legends.add_note(axes, f"{what}: {difference}")
    legends.ENTRIES[artist] = legends.Entry(result)


def _draw_points(axes: Axes, points: Array, result: Output, **style: Any) -> PathCollection:
    count, side = len(points), min(inches(axes))
    over_mesh = any(not isinstance(each, PathCollection) for each in axes.collections)
    look: dict[str, Any] = {
        "s": float(np.clip(300 * side**2 / count, 0.4, 3.5 * side)),
        "color": "#5ff2e6" if over_mesh else f"C{len(axes.collections)}",
        "alpha": float(np.clip(4000 / count, 0.15, 0.9)),
        "linewidth": 0,
        "rasterized": count > 5000,
    }
    if "c" in style:
        del look["color"]
    dots = axes.scatter(*points.T, **look | cbook.normalize_kwargs(style, PathCollection))
    _note_other_case(axes, dots, result, "particles")
    return dots


def _label_axes(axes: Axes, pair: Sequence[int], mirror: bool) -> None:
    axes.set(xlabel=labels.coordinate(pair[0], mirror), ylabel=labels.coordinate(pair[1], mirror))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))


def draw_state(axes: Axes, state: State, view: View, options: Options, title: str) -> Collection:
    """Returns the field's mesh, or the particles where there is none."""
    drawn: list[Collection] = []
    scene, (lower, upper) = state.scene, view.window
    if state.mesh and view.colours:
        values = images.image_of(state.mesh, view.window, view.pixels).values.T.astype(np.float32)
        x, y = np.linspace(lower, upper, view.pixels + 1).T
        norm, cmap = view.colours.norm, view.colours.cmap
        drawn.append(axes.pcolormesh(x, y, values, norm=norm, cmap=cmap, rasterized=True))
        _note_other_case(axes, drawn[0], scene.main, "density")
        if options.streamlines and state.mesh.velocity is not None and state.points is None:
            draw_streamlines(axes, state.mesh.vertices, state.mesh.velocity, view.window)
    if state.points is not None:
        drawn.append(_draw_points(axes, state.points, scene.overlay or scene.main))
    axes.set(xlim=(lower[0], upper[0]), ylim=(lower[1], upper[1]))
    _label_axes(axes, scene.pair, options.mirror)
    set_equal_scales(axes)
    if options.marginals:
        draw_strips(axes, state, view.window)
    axes.set_title(title, y=1.02 + DEPTH if options.marginals else None)
    if "\n" in title:
        axes.title.set_fontsize("medium")
    own = ["view"] * view.own_window + ["scale"] * bool(view.colours and view.colours.is_own)
    if own:
        legends.add_note(axes, "own " + ", ".join(own))
    return drawn[0]


def draw_states(
    panels: Sequence[Axes],
    states: Sequence[State],
    titles: Sequence[str],
    options: Options,
    colorbar: bool = True,
) -> list[Collection]:
    """Panels that can be compared. Those that repeat a neighbour's axis leave out its labels."""
    views = choose_views(panels, [[state] for state in states], options)
    each = zip(panels, states, views, titles, strict=True)
    drawn = [draw_state(axes, state, view, options, title) for axes, state, view, title in each]
    cells = {
        (spec.get_gridspec(), spec.rowspan.start, spec.colspan.start): (axes, state.scene.pair)
        for axes, state in zip(panels, states, strict=True)
        if (spec := axes.get_subplotspec())
    }
    for (grid, row, column), (axes, pair) in cells.items():
        left, its_pair = cells.get((grid, row, column - 1), (None, pair))
        if left and its_pair[1] == pair[1]:
            axes.set_ylabel("")
            axes.tick_params(labelleft=left.get_ylim() != axes.get_ylim())
        below, its_pair = cells.get((grid, row + 1, column), (None, pair))
        if below and its_pair[0] == pair[0]:
            axes.set_xlabel("")
    if colorbar:
        add_bars(panels, [view.colours for view in views], (0.02 + DEPTH) * options.marginals)
    return drawn


def name_rows(panels: Sequence[Axes], names: Sequence[str]) -> None:
    for axes, name in zip(panels, names, strict=True):
        axes.set_ylabel(f"{name}\n{axes.get_ylabel()}".lstrip())


def _curves(
    runs: Sequence[Output], ax: Any, label: str | Sequence[str] | None, options: Options
) -> Line2D | list[Line2D]:
    """Densities over one parameter: all on one axes, or each on its own."""
    if ax is None or isinstance(ax, Axes):
        lines = draw_profiles(ax or pyplot.gca(), runs, 1, options, label=label)
        return lines[0] if len(lines) == 1 else lines
    named = zip(runs, legends.titles(runs, label), strict=True)
    shown = [(run, t, name) for run, name in named for t in scenes.chosen_times(run, options)]
    lines = []
    for axes, (run, time, name) in zip(axes_list(ax, len(shown)), shown, strict=True):
        lines += draw_profiles(axes, [run], 1, replace(options, times=[time]), legend=False)
        axes.set_title(labels.titled(name, run, time))
    return lines


def density(
    source: Source,
    times: float | Sequence[float] | None = None,
    *,
    ax: Axes | Iterable[Any] | None = None,
    field: str | None = None,
    scale: str = "auto",
    limits: Sequence[float] | None = None,
    clim: Sequence[float] | None = None,
    cmap: str | Colormap = "magma",
    coordinates: str = "theta",
    pair: Sequence[int] | None = None,
    marginals: bool = False,
    streamlines: bool = True,
    colorbar: bool = True,
    label: str | Sequence[str] | None = None,
) -> Any:
    """The density of each run at each of the times (the last), in the order of the axes in `ax`.

    The panels share a view and a colour scale, but for one that these would hide. Results without
    a mesh show their particles. `label` names each run. Returns the `QuadMesh` that
    was drawn on one axes, and a list of them for an array of axes. With three parameters a panel
    has the marginal over its `pair`. With one it has curves, and lines are returned.
    """
    options = Options.among(locals() | {"pairs": None if pair is None else [pair]})
    runs = runs_of(source, "a density")
    if pair is None and all(run.dimension == 1 for run in runs):
        return _curves(runs, ax, label, options)
    rows = scenes.scenes_of(runs, options.pairs)
    names = legends.titles([scene.main for scene in rows], label)
    in_rows = isinstance(ax, np.ndarray) and ax.ndim == 2 and len(rows) == len(ax) < ax.size
    states, titles = [], []
    for scene, name in zip(rows, names, strict=True):
        for time in options.times or scene.times[-1:]:
            states.append(scene.at(time, options))
            titles.append(labels.titled("" if in_rows else name, scene.main, time))
    panels = axes_list(ax, len(states))
    drawn = draw_states(panels, states, titles, options, colorbar)
    if in_rows:
        name_rows(panels[:: len(panels) // len(rows)], names)
    return drawn[0] if ax is None or isinstance(ax, Axes) else drawn


def particles(
    source: Source,
    /,
    time: float | None = None,
    *,
    ax: Axes | None = None,
    coordinates: str = "theta",
    pair: Sequence[int] | None = None,
    **style: Any,
) -> PathCollection:
    """The units of a training or the points of a run, also over a density that is on the axes.

    Other keywords, such as `label` and `color`, go to `scatter`.
    """
    result = single(source, "a panel of particles")
    pair = scenes.usual_pair(result) if pair is None else pair
    mirror = Options(coordinates=coordinates, pairs=[pair]).mirror
    points = points_of(
        result, scenes.frame_times(result)[-1] if time is None else time, mirror, pair
    )
    axes = ax or pyplot.gca()
    if not axes.collections:
        _label_axes(axes, pair, mirror)
    dots = _draw_points(axes, points, result, **style)
    if "label" in style:
        axes.legend()
    return dots
