"""Whole figures, laid out from the panels. Each takes the results as the user listed them."""

import math
from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mirrorflow._errors import warn
from mirrorflow._figures import curves, finals, inputs, labels, legends, marginals, states, studies
from mirrorflow._figures.colours import add_bar
from mirrorflow._figures.options import Options
from mirrorflow._figures.parameters import draw_states, name_rows
from mirrorflow._figures.selection import runs_of, varied
from mirrorflow._figures.settings import is_steady
from mirrorflow._figures.sheet import CURVES, PLANE, STUDY, Block, Shape, Sheet
from mirrorflow._figures.space_time import draw_space_time, has_course, warn_of_few_frames
from mirrorflow._figures.states import Scene
from mirrorflow._output.folder import Output

Drawing = Callable[[Figure, Sequence[Output], Options], Sheet]


def scenes_of(results: Sequence[Output], options: Options) -> list[Scene]:
    return states.scenes_of(runs_of(results, "a density"), options.pairs)


def scene_names(scenes: Sequence[Scene]) -> list[str]:
    mains = list(dict.fromkeys(scene.main for scene in scenes))
    names = dict(zip(mains, labels.names(mains) if len(mains) > 1 else [""], strict=True))
    return [names[scene.main] for scene in scenes]


def has_planes(runs: Sequence[Output]) -> bool:
    return all((run.frames or run.particles) and run.dimension > 1 for run in runs)


def has_lines(runs: Sequence[Output]) -> bool:
    return all((run.frames or run.particles) and run.dimension == 1 for run in runs)


def columns_of(runs: Sequence[Output], options: Options, most: int = 3) -> list[str]:
    return list(options.columns or curves.telling_columns(runs)[:most])


def draw_curves(
    panels: Sequence[Axes], results: Sequence[Output], columns: Sequence[str], options: Options
) -> None:
    for axes, column in zip(panels, columns, strict=True):
        curves.history(
            results, column, ax=axes, log_time=options.log_time, legend=axes is panels[0]
        )


class _Rows:
    """A row of times for each scene, or a column for each if the rows would be too long."""

    def __init__(
        self, scenes: Sequence[Scene], options: Options, about: int, extra: int = 0
    ) -> None:
        self.scenes, self._options = scenes, options
        self.times = [list(options.times or states.spread(scene.times, about)) for scene in scenes]
        self.length = max(map(len, self.times))
        room = PLANE.fitting(options.width)
        self.fit = self.length + extra <= room
        self._turned = not self.fit and 1 < len(scenes) <= room
        columns = len(scenes) if self._turned else self.length + extra * self.fit
        self.block = Block(PLANE, len(scenes) * (self.length + extra * self.fit), columns)

    def draw(self, panels: Sequence[Axes]) -> None:
        stride = len(panels) // len(self.scenes)
        names = scene_names(self.scenes)
        used, shown, titles = [], [], []
        for r, (scene, times) in enumerate(zip(self.scenes, self.times, strict=True)):
            for c in range(self.length):
                axes = panels[c * len(self.scenes) + r if self._turned else r * stride + c]
                if c >= len(times):
                    axes.set_axis_off()
                    continue
                named = not self.fit and (c == 0 or not self._turned)
                used.append(axes)
                shown.append(scene.at(times[c], self._options))
                titles.append(labels.titled(names[r] if named else "", scene.main, times[c]))
        draw_states(used, shown, titles, self._options)
        if self.fit:
            name_rows(panels[::stride], names)


def density(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
    """A row for each run: the density at some times, and the prediction at the last of them."""
    if has_lines(runs := runs_of(results, "a density")):
        sheet = Sheet(figure, options.width, *_line_blocks(runs))
        _draw_lines(sheet.panels, runs, options)
        return sheet
    scenes = scenes_of(results, options)
    mains = [scene.main for scene in scenes]
    predicts = all(map(inputs.can_show, mains)) and len(options.pairs or [0]) == 1
    rows = _Rows(scenes, options, 3, predicts)
    apart = [Block(PLANE, len(scenes))] if predicts and not rows.fit else []
    sheet = Sheet(figure, options.width, rows.block, *apart)
    rows.draw(sheet.panels[0])
    if predicts:
        panels = sheet.panels[1] if apart else sheet.panels[0][rows.length :: rows.length + 1]
        names = scene_names(scenes) if apart else [""] * len(scenes)
        shown = list(zip(mains, [row[-1] for row in rows.times], names, strict=True))
        colours = inputs.prediction_colours(mains)
        inputs.draw_predictions(panels, shown, colours)
        add_bar(panels, colours)
    return sheet


def history(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
    columns = columns_of(runs_of(results, "a history"), options)
    sheet = Sheet(figure, options.width, Block(CURVES, len(columns), 3))
    draw_curves(sheet.panels[0], results, columns, options)
    return sheet


def _coordinates(runs: Sequence[Output], options: Options, most: int) -> list[int]:
    """Those of the chosen pairs. Or else the first few, and the last, which is an output weight."""
    chosen = dict.fromkeys(number for pair in options.pairs or () for number in pair)
    last = min(run.dimension for run in runs)
    return list(chosen or [*range(1, min(most, last)), last])


def _draw_marginals(
    panels: Sequence[Axes], runs: Sequence[Output], numbers: Sequence[int], options: Options
) -> None:
    times = options.times
    if not times and len(runs) == 1:
        times = states.spread(states.frame_times(runs[0]), 3)
    for axes, number in zip(panels, numbers, strict=True):
        marginals.draw_profiles(
            axes, runs, number, times or None, options, legend=axes is panels[0]
        )


def marginal(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
    runs = runs_of(results, "a figure of marginals")
    numbers = _coordinates(runs, options, 6)
    sheet = Sheet(figure, options.width, Block(CURVES, len(numbers), 2 if len(numbers) == 4 else 3))
    _draw_marginals(sheet.panels[0], runs, numbers, options)
    return sheet


def space_time(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
    runs = runs_of(results, "a space-time picture")
    numbers = _coordinates(runs, options, 3)
    named = zip(runs, legends.titles(runs), strict=True)
    shown = [(run, number, name) for run, name in named for number in numbers]
    columns = len(numbers) if len(numbers) > 1 else _sweep_columns(results, len(runs))
    sheet = Sheet(figure, options.width, Block(CURVES, len(shown), columns))
    draw_space_time(sheet.panels[0], shown, options)
    return sheet


def _line_blocks(runs: Sequence[Output]) -> list[Block]:
    """For one parameter: the densities as curves, and each run's course if it has the frames."""
    count = sum(map(has_course, runs))
    if count > 2:
        return [Block(STUDY, 1), Block(CURVES, count, 3)]
    return [Block(CURVES if count == 2 else STUDY, 1 + count, 3)]


def _draw_lines(blocks: Sequence[Sequence[Axes]], runs: Sequence[Output], options: Options) -> None:
    states.require_coordinates(runs[0], _coordinates(runs, options, 1))
    first, *others = (axes for panels in blocks for axes in panels)
    _draw_marginals([first], runs, [1], options)
    named = zip(runs, legends.titles(runs), strict=True)
    if shown := [(run, 1, name) for run, name in named if has_course(run)]:
        draw_space_time(others, shown, options)
    elif states.has_mesh(runs[0]) and not is_steady(runs[0]) and len(runs[0].frames) > 1:
        warn_of_few_frames(runs[0])


def overview(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
    """The density at some times, over the curves and the last prediction.

    With more than two parameters a plane is not the whole state, so marginals are added, and a
    mesh with three is seen along each axis.
    """
    runs = runs_of(results, "an overview")
    if not all(run.frames or run.particles for run in runs):
        return history(figure, results, options)
    scenes = scenes_of(results, options)
    if len(scenes) == 1 and runs[0].dimension == 3 and states.has_mesh(runs[0]):
        scenes = states.scenes_of(runs, options.pairs or [(1, 2), (1, 3), (2, 3)])
    rows = [_Rows(scenes, options, 4)] if has_planes(runs) else []
    lines = _line_blocks(runs) if has_lines(runs) else []
    whole = lines or runs[0].dimension == 2
    numbers = (
        [] if whole or not all(map(states.has_masses, runs)) else _coordinates(runs, options, 3)
    )
    predicts = len({scene.main for scene in scenes}) == 1 and inputs.can_show(runs[0])
    columns = columns_of(runs, options, 0 if all(map(is_steady, runs)) else 3 - predicts)
    blocks = (
        lines + [each.block for each in rows] + [Block(CURVES, len(numbers), 3)] * bool(numbers)
    )
    last = Shape(CURVES.usual_width, CURVES.least_width, 0.75) if predicts else CURVES
    lower = [Block(last, len(columns) + predicts, 3)] if columns or predicts else []
    sheet = Sheet(figure, options.width, *blocks, *lower)
    for each in rows:
        each.draw(sheet.panels[0])
    if lines:
        _draw_lines(sheet.panels[: len(lines)], runs, options)
    if numbers:
        _draw_marginals(sheet.panels[len(rows)], runs, numbers, options)
    draw_curves(sheet.panels[-1][: len(columns)], results, columns, options)
    if predicts:
        time = (options.times or list(scenes[0].times))[-1]
        inputs.prediction(runs[0], time, ax=sheet.panels[-1][-1])
    return sheet


def prediction(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
    runs = runs_of(results, "a prediction")
    count = len(options.times or [0])
    shape = Shape(3.9, PLANE.least_width, 1)
    sheet = Sheet(figure, options.width, Block(shape, count * len(runs), count if count > 1 else 4))
    inputs.prediction(
        runs, options.times or None, ax=sheet.panels[0], clim=options.clim, cmap=options.cmap
    )
    return sheet


def data(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
    runs = runs_of(results, "a figure of the data")
    sheet = Sheet(figure, options.width, Block(Shape(4.3, 3, 1), len(runs)))
    for axes, run in zip(sheet.panels[0], runs, strict=True):
        inputs.data(run, ax=axes)
    return sheet


def _sweep_columns(results: Sequence[Output], count: int) -> int:
    """A row for each value of the first of two keys, or else rows of about equal length."""
    keys = list(varied(results).values())
    if len(keys) > 1 and 1 < (inner := len(set(map(repr, keys[-1])))) <= 6 and count % inner == 0:
        return inner
    return math.ceil(count / math.ceil(count / max(4, math.isqrt(count))))


def sweep(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
    """Many runs at a glance: their curves, or steady values, over the last density of each."""
    runs = runs_of(results, "a figure of a sweep")
    columns = columns_of(runs, options, 2)
    planes = [run for run in runs if has_planes([run])]
    scenes = [scene for run in planes for scene in states.scenes_of([run], options.pairs)]
    blocks = [Block(CURVES, len(columns), 3)]
    if scenes:
        blocks.append(Block(PLANE, len(scenes), _sweep_columns(results, len(scenes))))
    lines = [run for run in runs if has_lines([run])]
    if lines:
        blocks.append(Block(STUDY, 1))
    sheet = Sheet(figure, options.width, *blocks)
    if all(map(is_steady, runs)) and varied(results):
        for axes, column in zip(sheet.panels[0], columns, strict=True):
            finals.final(results, column, ax=axes)
    else:
        draw_curves(sheet.panels[0], results, columns, options)
    if scenes:
        shown = [s.at((options.times or list(s.times))[-1], options) for s in scenes]
        named = zip(scene_names(scenes), shown, strict=True)
        titles = [labels.titled(name, state.scene.main, state.time) for name, state in named]
        draw_states(sheet.panels[1], shown, titles, options)
    if lines:
        time = options.times[-1] if options.times else None
        marginals.draw_profiles(sheet.panels[-1][0], lines, 1, time, options)
    return sheet


def _for_each_column(draw: Callable[[Sequence[Output], str, Axes, Options], object]) -> Drawing:
    def drawing(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
        columns = columns_of(runs_of(results, "this kind of figure"), options, 1)
        sheet = Sheet(figure, options.width, Block(STUDY, len(columns), 3))
        for axes, column in zip(sheet.panels[0], columns, strict=True):
            draw(results, column, axes, options)
        return sheet

    return drawing


@_for_each_column
def final(results: Sequence[Output], column: str, axes: Axes, options: Options) -> None:
    key = options.keys[0] if options.keys else None
    finals.final(results, column, key, ax=axes, scale=options.scale)


@_for_each_column
def heatmap(results: Sequence[Output], column: str, axes: Axes, options: Options) -> None:
    cmap = options.cmap or "viridis"
    finals.heatmap(
        results, column, options.keys, ax=axes, scale=options.scale, clim=options.clim, cmap=cmap
    )


@_for_each_column
def widths(results: Sequence[Output], column: str, axes: Axes, options: Options) -> None:
    curves.widths(results, column, ax=axes, log_time=options.log_time, scale=options.scale)


def converge(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
    (study,) = results
    names = studies.extrapolated(study)
    sheet = Sheet(figure, options.width, Block(STUDY, 1 + len(names)))
    studies.convergence(study, ax=sheet.panels[0][0])
    for axes, name in zip(sheet.panels[0][1:], names, strict=True):
        studies.extrapolation(study, name, ax=axes)
    if not study.summary["asymptotic"]:
        warn(f"the levels in {study.folder} are not yet in the asymptotic range")
    return sheet


def compare(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
    measures = studies.measures(results[0])
    sheet = Sheet(figure, options.width, Block(STUDY, len(measures)))
    for axes, measure in zip(sheet.panels[0], measures, strict=True):
        studies.comparison(results[0], measure, ax=axes)
    return sheet


def descend(figure: Figure, results: Sequence[Output], options: Options) -> Sheet:
    sheet = Sheet(figure, options.width, Block(Shape(5.6, 3, 0.72), 1))
    studies.descent(results[0], ax=sheet.panels[0][0])
    return sheet
