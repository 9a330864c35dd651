"""The frames of an animation."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mirrorflow._figures import figures, inputs, labels, states
from mirrorflow._figures.colours import add_bar, add_own_bar
from mirrorflow._figures.fitting import title_room, wrap
from mirrorflow._figures.marginals import DEPTH, draw_profiles
from mirrorflow._figures.options import Options
from mirrorflow._figures.parameters import View, choose_views, draw_state
from mirrorflow._figures.sheet import Block, Shape, Sheet
from mirrorflow._figures.states import Scene
from mirrorflow._output.folder import Output

Painter = Callable[[float, str], None]
"""Draws the state at a time, under a title, on axes that are clear."""


def _plane_painters(
    panels: Sequence[Axes], scenes: Sequence[Scene], times: Sequence[float], options: Options
) -> list[Painter]:
    def paint(axes: Axes, scene: Scene, view: View, time: float, title: str) -> None:
        draw_state(axes, scene.at(time, options), view, options, title)
        if view.colours:
            add_own_bar(axes, view.colours, (0.02 + DEPTH) * options.marginals, labelled=True)

    samples = [[scene.at(time, options) for time in times] for scene in scenes]
    views = choose_views(panels, samples, options)
    return [partial(paint, *each) for each in zip(panels, scenes, views, strict=True)]


def _line_painter(axes: Axes, scene: Scene, times: Sequence[float], options: Options) -> Painter:
    """The view is the one that holds the curves of all the times."""
    runs = [result for result in (scene.main, scene.overlay) if result]
    draw_profiles(axes, runs, 1, times, options, legend=False)
    fixed = replace(options, limits=[*axes.get_xlim(), *axes.get_ylim()])

    def paint(time: float, title: str) -> None:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # given above
            draw_profiles(axes, runs, 1, time, fixed, legend=len(runs) > 1)
        axes.set_title(title)

    return paint


def animation(figure: Figure, results: Sequence[Output], options: Options) -> Iterator[None]:
    """Draws one time after the other, with a row for each run, and yields when each is ready.

    A row keeps its view and its colours through time.
    """
    scenes = figures.scenes_of(results, options)
    common = scenes[0].times
    for scene in scenes[1:]:
        common = states.shared_times(common, scene.times)
    times = np.array(options.times or common)
    mains = [scene.main for scene in scenes]
    predicts = all(map(inputs.can_show, mains))
    colours = inputs.prediction_colours(mains) if predicts else None
    names = figures.scene_names(scenes) if len(scenes) > 1 else labels.names(mains)

    length = 2 + predicts
    sheet = Sheet(figure, options.width, Block(Shape(3.7, 2, 1), length * len(scenes), length))
    rows = [sheet.panels[0][k : k + length] for k in range(0, length * len(scenes), length)]
    firsts = [row[0] for row in rows]
    if figures.has_lines(mains) and not options.pairs:
        pairs = zip(firsts, scenes, strict=True)
        painters = [_line_painter(*each, states.spread(times, 50), options) for each in pairs]
    else:
        painters = _plane_painters(firsts, scenes, states.spread(times, 8), options)
    cursors = []
    for row, scene in zip(rows, scenes, strict=True):
        runs = [result for result in (scene.main, scene.overlay) if result]
        figures.draw_curves(row[-1:], runs, figures.columns_of(runs, options)[:1], options)
        cursors.append(row[-1].axvline(times[-1], color="black", linewidth=0.8))
        if predicts:
            add_bar(row[1:2], colours)
    for frame, time in enumerate(times):
        for row, scene, name, paint, cursor in zip(
            rows, scenes, names, painters, cursors, strict=True
        ):
            row[0].clear()
            paint(time, f"{name}\n$t$ = {time:.4g}")
            if predicts:
                row[1].clear()
                inputs.draw_prediction(row[1], scene.main, scene.main.predictions.at(time), colours)
            if frame > 0:
                wrap(row[0].title, title_room(row[0], row))
            cursor.set_xdata([time, time])
        if frame == 0:
            sheet.finish()
            figure.set_layout_engine("none")  # so that the panels keep still
        yield
