"""The frames of an animation."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from mirrorflow._figures import figures, inputs, labels, states
from mirrorflow._figures.colours import add_bar, add_own_bar
from mirrorflow._figures.fitting import title_room, wrap
from mirrorflow._figures.marginals import DEPTH
from mirrorflow._figures.options import Options
from mirrorflow._figures.parameters import choose_views, draw_state
from mirrorflow._figures.sheet import Block, Shape, Sheet
from mirrorflow._result import Result


def animation(figure: Figure, results: Sequence[Result], options: Options) -> Iterator[None]:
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
    samples = [[s.at(time, options) for time in states.spread(times, 8)] for s in scenes]
    views = choose_views([row[0] for row in rows], samples, options)
    cursors = []
    for row, scene in zip(rows, scenes, strict=True):
        runs = [result for result in (scene.main, scene.overlay) if result]
        figures.draw_curves(row[-1:], runs, figures.columns_of(runs, options)[:1], options)
        cursors.append(row[-1].axvline(times[-1], color="black", linewidth=0.8))
        if predicts:
            add_bar(row[1:2], colours)
    for frame, time in enumerate(times):
        for row, scene, name, view, cursor in zip(rows, scenes, names, views, cursors, strict=True):
            row[0].clear()
            state = scene.at(time, options)
            draw_state(row[0], state, view, options, f"{name}\n$t$ = {time:.4g}")
            if view.colours:
                add_own_bar(row[0], view.colours, (0.02 + DEPTH) * options.marginals, labelled=True)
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
