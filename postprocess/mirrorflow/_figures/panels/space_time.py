"""The density of one coordinate through time, as one picture."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Colormap

from mirrorflow._errors import ResultError, warn
from mirrorflow._figures.fields import profiles, scenes
from mirrorflow._figures.fields.images import Image
from mirrorflow._figures.layout import labels, legends
from mirrorflow._figures.layout.colours import add_bars, choose_colours
from mirrorflow._figures.layout.grids import axes_list
from mirrorflow._figures.options import Options, require_interval
from mirrorflow._figures.runs import Source, runs_of
from mirrorflow._figures.settings import is_steady
from mirrorflow._output.folder import Output
from mirrorflow._types import Array

LEAST_FRAMES = 8  # for a picture that shows more than its bands
MOST_FRAMES = 400


def has_enough_frames(run: Output) -> bool:
    return not is_steady(run) and len(scenes.frame_times(run)) >= LEAST_FRAMES


def warn_of_few_frames(run: Output) -> None:
    times = scenes.frame_times(run)
    warn(
        f"{run.folder} has {len(times)} frames, too few for a space-time picture. "
        f"Run it with output.interval = {times[-1] / 100:.3g}"
    )


def _times(run: Output, log_time: bool) -> Array:
    times = scenes.frame_times(run)
    times = times[times > 0] if log_time else times
    if is_steady(run) or len(times) < 2:
        raise ResultError(f"{run.folder} has no course in time, and so no space-time picture")
    if not has_enough_frames(run):
        warn_of_few_frames(run)
    scenes.warn_if_unresolved(run, times[-1])
    if len(times) <= MOST_FRAMES:
        return times
    wanted = (np.geomspace if log_time else np.linspace)(times[0], times[-1], MOST_FRAMES)
    nearest = np.interp(wanted, times, np.arange(len(times))).round().astype(int)
    return np.take(times, np.unique(nearest))


def _bands(times: Array, log_time: bool) -> Array:
    """Each frame stands for the times that are nearest to it."""
    middles = np.sqrt(times[1:] * times[:-1]) if log_time else (times[1:] + times[:-1]) / 2
    return np.concatenate([times[:1], middles, times[-1:]])


def draw_space_time(
    panels: Sequence[Axes],
    shown: Sequence[tuple[Output, int, str]],
    options: Options,
    colorbar: bool = True,
) -> list[QuadMesh]:
    """A panel for each run, coordinate and title. Those of one coordinate share their view."""
    times = [_times(run, options.log_time) for run, _, _ in shown]
    found = [
        [profiles.profile_of(run, time, number, options) for time in row]
        for (run, number, _), row in zip(shown, times, strict=True)
    ]
    images, edges = [], []
    for (_, number, _), row in zip(shown, found, strict=True):
        alike = [p for each, ps in zip(shown, found, strict=True) if each[1] == number for p in ps]
        span = profiles.view_of(alike, options.limits)
        edges.append(np.linspace(span[0], span[1], profiles.BINS + 1))
        masses, values = np.stack([profile.within(edges[-1]) for profile in row], axis=1)
        images.append(Image(row[0].field, values, masses, row[0].label))
    scales = choose_colours([[image] for image in images], [], options)
    drawn = []
    for k, (axes, (_, number, title)) in enumerate(zip(panels, shown, strict=True)):
        look: dict[str, Any] = {"norm": scales[k].norm, "cmap": scales[k].cmap}
        bands = _bands(times[k], options.log_time)
        drawn.append(axes.pcolormesh(edges[k], bands, images[k].values, rasterized=True, **look))
        axes.set(xlabel=labels.coordinate(number, options.mirror), ylabel="time $t$", title=title)
        axes.set_yscale("log" if options.log_time else "linear")
    if colorbar:
        add_bars(panels, scales)
    return drawn


def space_time(
    source: Source,
    /,
    coordinate: int = 1,
    *,
    ax: Axes | Iterable[Any] | None = None,
    field: str | None = None,
    scale: str = "auto",
    limits: Sequence[float] | None = None,
    clim: Sequence[float] | None = None,
    cmap: str | Colormap = "magma",
    coordinates: str = "theta",
    log_time: bool = False,
    colorbar: bool = True,
    label: str | Sequence[str] | None = None,
) -> Any:
    """The density of one coordinate, counted from 1, with time upward and a band for each frame.

    `limits` are the left and the right end. Returns the `QuadMesh` that was drawn on one axes, and
    for several runs and an array of axes a list.
    """
    require_interval(limits)
    options = Options.among(locals() | {"limits": None if limits is None else [*limits, 0, 1]})
    runs = runs_of(source, "a space-time picture")
    names = legends.titles(runs, label)
    shown = [(run, coordinate, name) for run, name in zip(runs, names, strict=True)]
    drawn = draw_space_time(axes_list(ax, len(runs)), shown, options, colorbar)
    return drawn[0] if ax is None or isinstance(ax, Axes) else drawn
