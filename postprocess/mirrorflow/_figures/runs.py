"""Figures of runs and trainings, laid out from the panels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from mirrorflow._errors import ResultError
from mirrorflow._figures import labels
from mirrorflow._figures.colours import add_bar
from mirrorflow._figures.curves import draw_curves, telling_columns
from mirrorflow._figures.inputs import draw_data, draw_prediction, prediction_colours
from mirrorflow._figures.parameters import View, choose_view, draw_parameters
from mirrorflow._frames import Array, DensityFrame, ParticleFrame
from mirrorflow._result import Result

PANEL = 2.9  # inches


@dataclass(frozen=True)
class Options:
    times: Sequence[float] | None
    field: str | None
    scale: str
    limits: Sequence[float] | None
    streamlines: bool

    def view(self, states: Sequence["State"]) -> View:
        frames = [frame for frame, _ in states if frame is not None]
        clouds = [cloud for _, cloud in states if cloud is not None]
        return choose_view(frames, clouds, self.field, self.scale, self.limits, self.streamlines)


State = tuple[DensityFrame | None, ParticleFrame | None]


@dataclass(frozen=True)
class Scene:
    """A run, a training, or a training drawn over a run."""

    name: str
    main: Result
    overlay: Result | None = None

    @property
    def times(self) -> Array:
        times = (self.main.frames or self.main.particles).times
        if len(times) == 0:
            raise ResultError(f"{self.main.folder} has no frames: set output.frames = true")
        return times if self.overlay is None else shared(times, self.overlay.particles.times)

    def at(self, time: float) -> State:
        if self.main.command == "train":
            return None, self.main.particles.at(time)
        return self.main.frames.at(time), self.overlay.particles.at(time) if self.overlay else None


def shared(times: Array, others: Array) -> Array:
    both = times[[np.isclose(time, others, rtol=1e-9, atol=0).any() for time in times]]
    if len(both) == 0:
        raise ResultError("the folders have no frames at the same time")
    return both


def spread(times: Array, about: int) -> list[float]:
    """About so many of the times, from the first to the last, at equal strides if possible."""
    counts = [n for n in (about, about + 1, about - 1) if n > 2 and (len(times) - 1) % (n - 1) == 0]
    places = np.linspace(0, len(times) - 1, counts[0] if counts else about)
    return [float(time) for time in times[np.unique(places.round().astype(int))]]


def scenes_of(results: Sequence[Result]) -> list[Scene]:
    """A training that follows a run is drawn over it."""
    groups: list[list[Result]] = []
    for result in results:
        if result.command == "train" and groups and [r.command for r in groups[-1]] == ["run"]:
            groups[-1].append(result)
        else:
            groups.append([result])
    names = labels.names([group[0] for group in groups])
    return [Scene(name, *group) for name, group in zip(names, groups, strict=True)]


def _columns(scenes: Sequence[Scene], options: Options, about: int) -> list[list[float]]:
    return [list(options.times or spread(scene.times, about)) for scene in scenes]


def _density_rows(
    panels: Sequence[Sequence[Axes]],
    scenes: Sequence[Scene],
    times: Sequence[Sequence[float]],
    options: Options,
) -> None:
    states = [[scene.at(time) for time in row] for scene, row in zip(scenes, times, strict=True)]
    view = options.view([state for row in states for state in row])
    for r, row in enumerate(panels):
        for c, axes in enumerate(row):
            if c >= len(times[r]):
                axes.set_axis_off()
                continue
            draw_parameters(axes, *states[r][c], view)
            axes.set_title(f"$t$ = {times[r][c]:g}")
            if c > 0:
                axes.set_ylabel("")
        if len(scenes) > 1:
            row[0].set_ylabel(f"{scenes[r].name}\n{row[0].get_ylabel()}")
    add_bar([axes for row in panels for axes in row], view.colours)


def _prediction_panels(
    panels: Sequence[Axes], results: Sequence[Result], times: Sequence[float]
) -> None:
    colours = prediction_colours(list(results))
    for axes, result, time in zip(panels, results, times, strict=True):
        draw_prediction(axes, result, result.predictions.at(time), colours)
        risk = np.interp(time, result.history["time"], result.history["risk"])
        axes.set_title(f"$t$ = {time:g}, risk {risk:.4g}")
    add_bar(panels, colours)


def density(figure: Figure, results: Sequence[Result], options: Options) -> None:
    """A row for each run: the density at some times, and the prediction at the last of them."""
    scenes = scenes_of(results)
    times = _columns(scenes, options, 3)
    columns = max(map(len, times))
    predicts = all(scene.main.predictions for scene in scenes)
    figure.set_size_inches(PANEL * columns + 1 + predicts * (PANEL + 1), PANEL * len(scenes) + 0.2)
    panels = figure.subplots(len(scenes), columns + predicts, squeeze=False)
    _density_rows(panels[:, :columns].tolist(), scenes, times, options)
    if predicts:
        mains = [scene.main for scene in scenes]
        _prediction_panels(panels[:, -1].tolist(), mains, [row[-1] for row in times])


def _curves(
    panels: Sequence[Axes], results: Sequence[Result], names: Sequence[str] | None = None
) -> None:
    names = names or (labels.names(results) if len(results) > 1 else [])
    for axes, column in zip(panels, telling_columns(results), strict=False):
        draw_curves(axes, results, names if axes is panels[0] else [], column)


def history(figure: Figure, results: Sequence[Result], options: Options) -> None:
    count = len(telling_columns(results))
    figure.set_size_inches(3.9 * count, 3.1)
    _curves(figure.subplots(1, count, squeeze=False)[0], results)


def _halves(figure: Figure, heights: Sequence[float], width: float) -> Sequence[SubFigure]:
    figure.set_size_inches(width, sum(heights))
    grid = figure.add_gridspec(2, 1, height_ratios=heights)
    return [figure.add_subfigure(grid[k]) for k in range(2)]


def overview(figure: Figure, results: Sequence[Result], options: Options) -> None:
    """The density at some times, over the curves and the last prediction."""
    scenes = scenes_of(results)
    if not all(result.frames or result.particles for result in results):
        return history(figure, results, options)
    times = _columns(scenes, options, 4)
    columns = max(map(len, times))
    predicts = len(scenes) == 1 and bool(results[0].predictions)
    heights = [(PANEL + 0.35) * len(scenes), PANEL + 0.1]
    top, bottom = _halves(figure, heights, PANEL * max(columns, 3) + 1.6)
    _density_rows(
        top.subplots(len(scenes), columns, squeeze=False).tolist(), scenes, times, options
    )
    count = min(len(telling_columns(results)), 3 - predicts)
    panels = bottom.subplots(1, count + predicts, squeeze=False)[0]
    _curves(panels[:count], results)
    if predicts:
        _prediction_panels(panels[count:].tolist(), results[:1], times[0][-1:])
    return None


def _require_data(results: Sequence[Result]) -> None:
    for result in results:
        if "data" not in result.case:
            raise ResultError(f"the case in {result.folder} has no data, and so no prediction")
        if not result.predictions:
            raise ResultError(f"{result.folder} has no frames of the prediction")


def prediction(figure: Figure, results: Sequence[Result], options: Options) -> None:
    _require_data(results)
    times = [list(options.times or result.predictions.times[-1:]) for result in results]
    figure.set_size_inches(3.9 * len(times[0]) + 1, 3.9 * len(results))
    panels = figure.subplots(len(results), len(times[0]), squeeze=False)
    each = [result for result in results for _ in times[0]]
    _prediction_panels(list(panels.flat), each, [time for row in times for time in row])
    if len(results) > 1:
        for axes, name in zip(panels[:, 0], labels.names(results), strict=True):
            axes.set_ylabel(f"{name}\n{axes.get_ylabel()}")


def data(figure: Figure, results: Sequence[Result], options: Options) -> None:
    _require_data(results)
    figure.set_size_inches(5 * len(results), 4.7)
    for axes, result in zip(
        figure.subplots(1, len(results), squeeze=False)[0], results, strict=True
    ):
        draw_data(axes, result)


def final_states(
    figure: Figure, results: Sequence[Result], names: Sequence[str], options: Options
) -> None:
    """Many runs at a glance: their curves, over the last density of each."""
    scenes = [Scene(n, r) for n, r in zip(names, results, strict=True) if r.frames]
    if not scenes:
        figure.set_size_inches(9, 3.6)
        return _curves(figure.subplots(1, 2), results, names)
    rows = -(-len(scenes) // 4)
    columns = -(-len(scenes) // rows)
    top, bottom = _halves(figure, [3.3, (PANEL + 0.3) * rows], PANEL * max(columns, 3) + 1.2)
    _curves(top.subplots(1, 2), results, names)
    times = [(options.times or list(scene.times))[-1] for scene in scenes]
    states = [scene.at(time) for scene, time in zip(scenes, times, strict=True)]
    view = options.view(states)
    panels = [bottom.add_subplot(rows, columns, k + 1) for k in range(len(scenes))]
    for axes, scene, time, state in zip(panels, scenes, times, states, strict=True):
        draw_parameters(axes, *state, view)
        axes.set_title(f"{scene.name}\n$t$ = {time:g}", fontsize="medium")
    return add_bar(panels, view.colours)


def animation(figure: Figure, results: Sequence[Result], options: Options) -> Iterator[None]:
    """Draws one time after the other, with a row for each run, and yields when each is ready."""
    scenes = scenes_of(results)
    common = scenes[0].times
    for scene in scenes[1:]:
        common = shared(common, scene.times)
    times = np.array(options.times or common)
    view = options.view([scene.at(time) for scene in scenes for time in spread(times, 8)])
    mains = [scene.main for scene in scenes]
    predicts = all(result.predictions for result in mains)
    colours = prediction_colours(mains) if predicts else None

    figure.set_size_inches(4 * (2 + predicts), 3.2 * len(scenes))
    panels = figure.subplots(len(scenes), 2 + predicts, squeeze=False)
    add_bar(panels[:, 0].tolist(), view.colours)
    add_bar(panels[:, 1].tolist(), colours)
    cursors = []
    for row, scene in zip(panels, scenes, strict=True):
        _curves(row[-1:], [result for result in (scene.main, scene.overlay) if result])
        cursors.append(row[-1].axvline(times[0], color="black", linewidth=0.8))
    for time in times:
        for row, scene, cursor in zip(panels, scenes, cursors, strict=True):
            row[0].clear()
            draw_parameters(row[0], *scene.at(time), view)
            row[0].set_title(f"{scene.name}\n$t$ = {time:.4g}", fontsize="medium")
            if predicts:
                row[1].clear()
                draw_prediction(row[1], scene.main, scene.main.predictions.at(time), colours)
            cursor.set_xdata([time, time])
        yield
        figure.set_layout_engine("none")  # so that the panels keep still
