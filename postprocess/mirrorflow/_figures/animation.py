"""The frames of an animation."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mirrorflow._figures.fields.scenes import Scene, evenly_spaced, scenes_of, shared_times
from mirrorflow._figures.kinds import has_lines, scene_names
from mirrorflow._figures.layout import fitting, labels
from mirrorflow._figures.layout.colours import add_bar, add_own_bar
from mirrorflow._figures.layout.grids import Grid, Page, PanelSize
from mirrorflow._figures.options import Options
from mirrorflow._figures.panels import density, history, marginal, prediction
from mirrorflow._output.folder import Output

Redraw = Callable[[float], None]


def _plane_redraws(
    panels: Sequence[Axes], scenes: Sequence[Scene], times: Sequence[float], options: Options
) -> list[Redraw]:
    def redraw(axes: Axes, scene: Scene, view: density.View, time: float) -> None:
        density.draw_state(axes, scene.at(time, options), view, options, axes.get_title())
        if view.colours:
            add_own_bar(axes, view.colours, (0.02 + marginal.DEPTH) * options.marginals, True)

    samples = [[scene.at(time, options) for time in times] for scene in scenes]
    views = density.choose_views(panels, samples, options)
    return [partial(redraw, *each) for each in zip(panels, scenes, views, strict=True)]


def _line_redraw(axes: Axes, scene: Scene, times: Sequence[float], options: Options) -> Redraw:
    """The view is the one that holds the curves of all the times."""
    marginal.draw_profiles(axes, scene.runs, 1, replace(options, times=times), legend=False)
    limits = axes.axis()

    def redraw(time: float) -> None:
        now = replace(options, times=[time], limits=limits)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # given above
            marginal.draw_profiles(axes, scene.runs, 1, now, legend=bool(scene.overlay))

    return redraw


def draw_frames(figure: Figure, runs: Sequence[Output], options: Options) -> Iterator[None]:
    """Draws one time after the other, with a row for each run, and yields when each is ready.

    A row keeps its view and its colours through time.
    """
    scenes = scenes_of(runs, options.pairs)
    times = np.array(options.times or shared_times(runs))
    mains = [scene.main for scene in scenes]
    predicts = all(map(prediction.can_show, mains))
    colours = prediction.prediction_colours(mains) if predicts else None
    names = scene_names(scenes) if len(scenes) > 1 else labels.names(mains)

    page, length = Page(figure, options.width), 2 + predicts
    (every,) = page.add_grids(Grid(PanelSize(3.7, 2, 1), length * len(scenes), length))
    rows = [every[k : k + length] for k in range(0, len(every), length)]
    if has_lines(mains) and not options.pairs:
        pairs = zip(every[::length], scenes, strict=True)
        redraws = [_line_redraw(*each, evenly_spaced(times, 50), options) for each in pairs]
    else:
        redraws = _plane_redraws(every[::length], scenes, evenly_spaced(times, 8), options)
    for row, scene in zip(rows, scenes, strict=True):
        column = options.columns[0] if options.columns else None
        history.history(scene.runs, column, ax=row[-1], log_time=options.log_time)
        add_bar(row[1:2], colours)
    cursors = [row[-1].axvline(times[-1], color="black", linewidth=0.8) for row in rows]
    for frame, time in enumerate(times):
        for row, scene, name, redraw in zip(rows, scenes, names, redraws, strict=True):
            row[0].clear()
            row[0].set_title(f"{name}\n$t$ = {time:.4g}")
            redraw(time)
            if predicts:
                row[1].clear()
                prediction.draw_prediction(row[1], scene.main, time, colours)
            for axes in row[:-1]:
                fitting.move_legend_above(axes)  # where no frame's curves reach it
            if frame > 0:
                fitting.wrap(row[0].title, fitting.title_room(row[0], row))
        for cursor in cursors:
            cursor.set_xdata([time, time])
        if frame == 0:
            page.finish()
            figure.set_layout_engine("none")  # so that the panels keep still
        yield
