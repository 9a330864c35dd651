"""Panels over a plane of the parameters: a field on the mesh, its streamlines, and particles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib import cbook
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PathCollection
from matplotlib.colors import Colormap
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from mirrorflow._figures import labels, legends, marginals, pictures
from mirrorflow._figures.colours import Colours, add_bar, add_own_bar, choose_colours
from mirrorflow._figures.fitting import inches
from mirrorflow._figures.options import Options
from mirrorflow._figures.selection import Source, axes_list, given_or_current, runs_of, single
from mirrorflow._figures.states import (
    State,
    frame_times,
    points_of,
    scenes_of,
    usual_pair,
    warn_if_unresolved,
)
from mirrorflow._figures.streamlines import draw_streamlines
from mirrorflow._figures.windows import choose_windows
from mirrorflow._output.folder import Output
from mirrorflow._types import Array

_OWNERS: WeakKeyDictionary[Artist, Output] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class View:
    """How one panel shows its states, and whether that sets it apart from the other panels."""

    window: Array
    pixels: tuple[int, int]
    colours: Colours | None
    own_window: bool
    own_colours: bool


def _warn_if_unresolved(states: Sequence[State]) -> None:
    for run, last in {
        state.scene.main: state.time for state in sorted(states, key=lambda s: s.time)
    }.items():
        warn_if_unresolved(run, last)


def choose_views(
    panels: Sequence[Axes], states: Sequence[Sequence[State]], options: Options
) -> list[View]:
    """A view for each panel that suits all of its states."""
    _warn_if_unresolved([state for each in states for state in each])
    if options.limits is None:
        windows, same_window = choose_windows(states)
    else:
        window = np.reshape(np.array(options.limits, dtype=float), (2, 2)).T
        pictures.require_overlap([s.mesh for each in states for s in each if s.mesh], window)
        windows, same_window = [window] * len(panels), list(range(len(panels)))
    pixels = [pictures.pixel_counts(axes) for axes in panels]
    meshed = [k for k, each in enumerate(states) if each[0].mesh]
    colours: dict[int, Colours] = {}
    own_colours: set[int] = set()
    if meshed:
        drawn = [
            [
                pictures.picture_of(s.mesh, windows[k], pixels[k], options)
                for s in states[k]
                if s.mesh
            ]
            for k in meshed
        ]
        same_view = [place for place, k in enumerate(meshed) if k in same_window]
        scales, same_scale = choose_colours(drawn, same_view, options)
        colours = dict(zip(meshed, scales, strict=True))
        if len(meshed) > 1:
            own_colours = set(meshed) - {meshed[k] for k in same_scale}
    return [
        View(
            windows[k],
            pixels[k],
            colours.get(k),
            len(panels) > 1 and k not in same_window,
            k in own_colours,
        )
        for k in range(len(panels))
    ]


def _claim(axes: Axes, artist: Artist, result: Output, what: str) -> None:
    """Says so on the panel if the artist lies over one of another case."""
    below = [_OWNERS[each] for each in axes.collections if each in _OWNERS]
    if below and (difference := labels.difference(result, below[0])):
        legends.add_note(axes, f"{what}: {difference}")
    _OWNERS[artist] = result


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
    _claim(axes, dots, result, "particles")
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
        picture = pictures.picture_of(state.mesh, view.window, view.pixels, options)
        x, y = (np.linspace(lower[d], upper[d], view.pixels[d] + 1) for d in range(2))
        look: dict[str, Any] = {"norm": view.colours.norm, "cmap": view.colours.cmap}
        drawn.append(
            axes.pcolormesh(x, y, picture.values.T.astype(np.float32), rasterized=True, **look)
        )
        _claim(axes, drawn[0], scene.main, "density")
        if options.streamlines and state.mesh.velocity is not None and state.points is None:
            draw_streamlines(axes, state.mesh.frame, state.mesh.velocity, view.window)
    if state.points is not None:
        drawn.append(_draw_points(axes, state.points, scene.overlay or scene.main))
    axes.set(xlim=(lower[0], upper[0]), ylim=(lower[1], upper[1]))
    _label_axes(axes, scene.pair, options.mirror)
    width, height = upper - lower
    axes.set_box_aspect(height / width if 0.25 < height / width < 4 else 1)
    if options.marginals:
        marginals.draw_strips(axes, state, view.window, options.coordinates)
    axes.set_title(title, y=1.02 + marginals.DEPTH if options.marginals else None)
    if "\n" in title:
        axes.title.set_fontsize("medium")
    own = [word for word, on in (("view", view.own_window), ("scale", view.own_colours)) if on]
    if own:
        legends.add_note(axes, "own " + ", ".join(own))
    return drawn[0]


def add_bars(panels: Sequence[Axes], views: Sequence[View], options: Options) -> None:
    """One bar for the panels that share a scale, and one beside each of the others."""
    shared = next((v.colours for v in views if v.colours and not v.own_colours), None)
    add_bar(panels, shared)
    offset = 0.02 + marginals.DEPTH if options.marginals else 0
    for axes, view in zip(panels, views, strict=True):
        if view.colours and view.own_colours:
            add_own_bar(axes, view.colours, offset, labelled=shared is None)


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
        add_bars(panels, views, options)
    return drawn


def name_rows(panels: Sequence[Axes], names: Sequence[str]) -> None:
    for axes, name in zip(panels, names, strict=True):
        axes.set_ylabel(f"{name}\n{axes.get_ylabel()}".lstrip())


def _curves(
    runs: Sequence[Output],
    times: float | Sequence[float] | None,
    ax: Axes | Iterable[Any] | None,
    label: str | Sequence[str] | None,
    options: Options,
) -> Line2D | list[Line2D]:
    """Densities over one parameter: all on one axes, or each on its own."""
    if ax is None or isinstance(ax, Axes):
        lines = marginals.draw_profiles(given_or_current(ax), runs, 1, times, options, label)
        return lines[0] if len(lines) == 1 else lines
    shown = [
        (run, time, name)
        for run, name in zip(runs, legends.titles(runs, label), strict=True)
        for time in np.atleast_1d(frame_times(run)[-1] if times is None else times)
    ]
    lines = []
    for axes, (run, time, name) in zip(axes_list(ax, len(shown)), shown, strict=True):
        lines += marginals.draw_profiles(axes, [run], 1, time, options, legend=False)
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
    pairs = None if pair is None else [pair]
    options = Options(
        None, field, scale, limits, streamlines, clim, cmap, coordinates, marginals, pairs
    )
    runs = runs_of(source, "a density")
    if pair is None and all(run.dimension == 1 for run in runs):
        return _curves(runs, times, ax, label, options)
    scenes = scenes_of(runs, pairs)
    names = legends.titles([scene.main for scene in scenes], label)
    in_rows = isinstance(ax, np.ndarray) and ax.ndim == 2 and len(scenes) == len(ax) < ax.size
    states, titles = [], []
    for scene, name in zip(scenes, names, strict=True):
        for time in np.atleast_1d(scene.times[-1] if times is None else times):
            states.append(scene.at(time, options))
            titles.append(labels.titled("" if in_rows else name, scene.main, time))
    panels = axes_list(ax, len(states))
    drawn = draw_states(panels, states, titles, options, colorbar)
    if in_rows:
        name_rows(panels[:: len(panels) // len(scenes)], names)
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
    pair = usual_pair(result) if pair is None else pair
    mirror = Options(coordinates=coordinates, pairs=[pair]).mirror
    points = points_of(result, frame_times(result)[-1] if time is None else time, mirror, pair)
    axes = given_or_current(ax)
    if not axes.collections:
        _label_axes(axes, pair, mirror)
    dots = _draw_points(axes, points, result, **style)
    if "label" in style:
        axes.legend()
    return dots
