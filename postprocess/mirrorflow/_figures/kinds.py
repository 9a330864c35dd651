"""The kinds of whole figure, laid out from the panels."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mirrorflow import panels
from mirrorflow._errors import warn
from mirrorflow._figures.fields import scenes
from mirrorflow._figures.fields.points import require_coordinates
from mirrorflow._figures.fields.scenes import Scene
from mirrorflow._figures.layout import labels, legends
from mirrorflow._figures.layout.grids import CURVES, PLANE, STUDY, Grid, Page, PanelSize, styled
from mirrorflow._figures.options import Options
from mirrorflow._figures.panels import prediction, space_time, studies
from mirrorflow._figures.panels.density import draw_states, name_rows
from mirrorflow._figures.panels.history import default_columns
from mirrorflow._figures.panels.marginal import draw_profiles
from mirrorflow._figures.runs import runs_of, varied
from mirrorflow._figures.settings import is_steady
from mirrorflow._output.folder import Output


def scene_names(rows: Sequence[Scene]) -> list[str]:
    mains = list(dict.fromkeys(scene.main for scene in rows))
    names = dict(zip(mains, legends.titles(mains), strict=True))
    return [names[scene.main] for scene in rows]


def has_planes(runs: Sequence[Output]) -> bool:
    return all((run.frames or run.particles) and run.dimension > 1 for run in runs)


def has_lines(runs: Sequence[Output]) -> bool:
    return all((run.frames or run.particles) and run.dimension == 1 for run in runs)


class _Rows:
    """A row of times for each scene, or a column for each if the rows would be too long."""

    def __init__(self, rows: Sequence[Scene], options: Options, about: int, extra: int = 0) -> None:
        self._scenes, self._options = rows, options
        self.times = [options.times or scenes.evenly_spaced(each.times, about) for each in rows]
        self.length = max(map(len, self.times))
        room = PLANE.fitting(options.width)
        self.fit = self.length + extra <= room
        self._turned = not self.fit and 1 < len(rows) <= room
        self._stride = self.length + extra * self.fit
        self.grid = Grid(
            PLANE, len(rows) * self._stride, len(rows) if self._turned else self._stride
        )

    def draw(self, every: Sequence[Axes]) -> None:
        names = scene_names(self._scenes)
        used, shown, titles = [], [], []
        for r, (scene, times) in enumerate(zip(self._scenes, self.times, strict=True)):
            for c in range(self.length):
                axes = every[c * len(self._scenes) + r if self._turned else r * self._stride + c]
                if c >= len(times):
                    axes.set_axis_off()
                    continue
                named = not self.fit and (c == 0 or not self._turned)
                used.append(axes)
                shown.append(scene.at(times[c], self._options))
                titles.append(labels.titled(names[r] if named else "", scene.main, times[c]))
        draw_states(used, shown, titles, self._options)
        if self.fit:
            name_rows(every[:: self._stride], names)


class Drawing(Page):
    """A figure of the results as the user listed them. Each public method draws one kind."""

    def __init__(self, figure: Figure, results: Sequence[Output], options: Options) -> None:
        super().__init__(figure, options.width)
        self.results, self.options = results, options

    @cached_property
    def runs(self) -> list[Output]:
        return runs_of(self.results, "this kind of figure")

    def _columns(self, most: int) -> Sequence[str]:
        return self.options.columns or default_columns(self.runs)[:most]

    def _column_panels(self) -> Iterator[tuple[Axes, str]]:
        (row,) = self.add_grids(Grid(STUDY, len(self._columns(1)), 3))
        return zip(row, self._columns(1), strict=True)

    def _coordinates(self, most: int) -> list[int]:
        """Those of the chosen pairs. Or else the first few, and the last, an output weight."""
        chosen = dict.fromkeys(number for pair in self.options.pairs or () for number in pair)
        last = min(run.dimension for run in self.runs)
        return list(chosen or [*range(1, min(most, last)), last])

    def _sweep_columns(self, count: int) -> int:
        """A row for each value of the first of two keys, or else rows of about equal length."""
        keys = list(varied(self.results).values())
        if (
            len(keys) > 1
            and 1 < (inner := len(set(map(repr, keys[-1])))) <= 6
            and count % inner == 0
        ):
            return inner
        return math.ceil(count / math.ceil(count / max(4, math.isqrt(count)))) if count else 1

    def _draw_curves(self, row: Sequence[Axes], columns: Sequence[str]) -> None:
        log_time = self.options.log_time
        for axes, column in zip(row, columns, strict=True):
            panels.history(self.results, column, ax=axes, log_time=log_time, legend=axes is row[0])

    def _draw_marginals(self, row: Sequence[Axes], numbers: Sequence[int]) -> None:
        options = self.options
        if not options.times and len(self.runs) == 1:
            options = replace(
                options, times=scenes.evenly_spaced(scenes.frame_times(self.runs[0]), 3)
            )
        for axes, number in zip(row, numbers, strict=True):
            draw_profiles(axes, self.runs, number, options, legend=axes is row[0])

    def _line_grids(self) -> list[Grid]:
        """For one parameter: the densities as curves, and each run's space-time picture."""
        count = sum(map(space_time.has_enough_frames, self.runs))
        if count > 2:
            return [Grid(STUDY, 1), Grid(CURVES, count, 3)]
        return [Grid(CURVES if count == 2 else STUDY, 1 + count, 3)]

    def _draw_lines(self, grids: Sequence[Sequence[Axes]]) -> None:
        run = self.runs[0]
        require_coordinates(run, self._coordinates(1))
        first, *others = (axes for row in grids for axes in row)
        self._draw_marginals([first], [1])
        named = zip(self.runs, legends.titles(self.runs), strict=True)
        if shown := [(each, 1, name) for each, name in named if space_time.has_enough_frames(each)]:
            space_time.draw_space_time(others, shown, self.options)
        elif scenes.has_mesh(run) and not is_steady(run) and len(run.frames) > 1:
            space_time.warn_of_few_frames(run)

    def overview(self) -> None:
        """The density at some times, over the curves and the last prediction.

        With more than two parameters a plane is not the whole state, so marginals are added, and a
        mesh with three is seen along each axis.
        """
        runs, options = self.runs, self.options
        if not all(run.frames or run.particles for run in runs):
            return self.history()
        shown = scenes.scenes_of(runs, options.pairs)
        if len(shown) == 1 and runs[0].dimension == 3 and scenes.has_mesh(runs[0]):
            shown = scenes.scenes_of(runs, options.pairs or [(1, 2), (1, 3), (2, 3)])
        rows = _Rows(shown, options, 4) if has_planes(runs) else None
        upper = [rows.grid] if rows else self._line_grids() if has_lines(runs) else []
        whole = has_lines(runs) or runs[0].dimension == 2
        numbers = [] if whole or not all(map(scenes.has_masses, runs)) else self._coordinates(3)
        predicts = len({scene.main for scene in shown}) == 1 and prediction.can_show(runs[0])
        columns = self._columns(0 if all(map(is_steady, runs)) else 3 - predicts)
        size = replace(CURVES, aspect=0.75) if predicts else CURVES
        lower = Grid(CURVES, len(numbers), 3), Grid(size, len(columns) + predicts, 3)
        *top, middle, bottom = self.add_grids(*upper, *lower)
        if rows:
            rows.draw(top[0])
        elif top:
            self._draw_lines(top)
        self._draw_marginals(middle, numbers)
        self._draw_curves(bottom[: len(columns)], columns)
        if predicts:
            panels.prediction(runs[0], (options.times or shown[0].times)[-1], ax=bottom[-1])

    def density(self) -> None:
        """A row for each run: the density at some times, and the prediction at the last of them."""
        if has_lines(self.runs):
            return self._draw_lines(self.add_grids(*self._line_grids()))
        shown = scenes.scenes_of(self.runs, self.options.pairs)
        mains = [scene.main for scene in shown]
        predicts = all(map(prediction.can_show, mains)) and len(self.options.pairs or [0]) == 1
        rows = _Rows(shown, self.options, 3, predicts)
        planes, below = self.add_grids(
            rows.grid, Grid(PLANE, len(shown) * (predicts and not rows.fit))
        )
        rows.draw(planes)
        if predicts:
            names = scene_names(shown) if below else [""] * len(shown)
            last = list(zip(mains, [row[-1] for row in rows.times], names, strict=True))
            prediction.draw_predictions(
                below or planes[rows.length :: rows.length + 1], last, Options()
            )

    def history(self) -> None:
        columns = self._columns(3)
        self._draw_curves(self.add_grids(Grid(CURVES, len(columns), 3))[0], columns)

    def prediction(self) -> None:
        count = len(self.options.times or [0])
        size = PanelSize(3.9, PLANE.least_width, 1)
        grid = Grid(size, count * len(self.runs), count if count > 1 else 4)
        prediction.require_data(first := self.runs[0])
        # Over two inputs, each of several labels has its own panels and colours.
        names = prediction.label_names(first) if "x_2" in first.examples else []
        rows = self.add_grids(*[grid] * max(len(names), 1))
        times, clim, cmap = self.options.times, self.options.clim, self.options.cmap
        for row, name in itertools.zip_longest(rows, names):
            panels.prediction(self.runs, times, ax=row, clim=clim, cmap=cmap, output=name)

    def data(self) -> None:
        (row,) = self.add_grids(Grid(PanelSize(4.3, 3, 1), len(self.runs)))
        for axes, run in zip(row, self.runs, strict=True):
            panels.data(run, ax=axes)

    def marginals(self) -> None:
        numbers = self._coordinates(6)
        (row,) = self.add_grids(Grid(CURVES, len(numbers), 2 if len(numbers) == 4 else 3))
        self._draw_marginals(row, numbers)

    def space_time(self) -> None:
        numbers = self._coordinates(3)
        named = zip(self.runs, legends.titles(self.runs), strict=True)
        shown = [(run, number, name) for run, name in named for number in numbers]
        columns = len(numbers) if len(numbers) > 1 else self._sweep_columns(len(self.runs))
        (row,) = self.add_grids(Grid(CURVES, len(shown), columns))
        space_time.draw_space_time(row, shown, self.options)

    def sweep(self) -> None:
        """Many runs at a glance: their curves, or steady values, over the last density of each."""
        options, columns = self.options, self._columns(2)
        planes = [run for run in self.runs if has_planes([run])]
        shown = [scene for run in planes for scene in scenes.scenes_of([run], options.pairs)]
        lines = [run for run in self.runs if has_lines([run])]
        top, middle, bottom = self.add_grids(
            Grid(CURVES, len(columns), 3),
            Grid(PLANE, len(shown), self._sweep_columns(len(shown))),
            Grid(STUDY, 1 if lines else 0),
        )
        if all(map(is_steady, self.runs)) and varied(self.results):
            for axes, column in zip(top, columns, strict=True):
                panels.final(self.results, column, ax=axes)
        else:
            self._draw_curves(top, columns)
        if shown:
            states = [scene.at((options.times or scene.times)[-1], options) for scene in shown]
            named = zip(scene_names(shown), states, strict=True)
            titles = [labels.titled(name, state.scene.main, state.time) for name, state in named]
            draw_states(middle, states, titles, options)
        if lines:
            draw_profiles(bottom[0], lines, 1, replace(options, times=(options.times or [])[-1:]))

    def final(self) -> None:
        key = self.options.keys[0] if self.options.keys else None
        for axes, column in self._column_panels():
            panels.final(self.results, column, key, ax=axes, scale=self.options.scale)

    def heatmap(self) -> None:
        keys, scale, clim = self.options.keys, self.options.scale, self.options.clim
        cmap = self.options.cmap or "viridis"
        for axes, column in self._column_panels():
            panels.heatmap(self.results, column, keys, ax=axes, scale=scale, clim=clim, cmap=cmap)

    def widths(self) -> None:
        log_time, scale = self.options.log_time, self.options.scale
        for axes, column in self._column_panels():
            panels.widths(self.results, column, ax=axes, log_time=log_time, scale=scale)

    def converge(self) -> None:
        (study,) = self.results
        names = studies.extrapolated(study)
        ((first, *others),) = self.add_grids(Grid(STUDY, 1 + len(names)))
        panels.convergence(study, ax=first)
        for axes, name in zip(others, names, strict=True):
            panels.extrapolation(study, name, ax=axes)
        if not study.summary["asymptotic"]:
            warn(f"the levels in {study.folder} are not yet in the asymptotic range")

    def compare(self) -> None:
        measures = studies.measures(self.results[0])
        scores = studies.scores(self.results[0], ("generalisation_gap", "test_accuracy"))
        row, below = self.add_grids(Grid(STUDY, len(measures)), Grid(STUDY, len(scores)))
        for axes, score in zip(below, scores, strict=True):
            panels.comparison(self.results, score, ax=axes)
        for axes, measure in zip(row, measures, strict=True):
            panels.comparison(self.results, measure, ax=axes)

    def descend(self) -> None:
        ((axes,),) = self.add_grids(Grid(PanelSize(5.6, 3, 0.72), 1))
        panels.descent(self.results, ax=axes)


KINDS = ["overview", "density", "history", "prediction", "data", "marginals", "space-time"]
KINDS += ["sweep", "final", "heatmap", "widths"]


def _chosen(results: Sequence[Output], kind: str | None) -> str:
    """The name of a method of Drawing. Each study has the one that is called after its command."""
    if kind is None and len(results) == 1 and results[0].command not in ("run", "train"):
        return results[0].command
    runs = runs_of(results, f'the kind "{kind}"' if kind else "a figure of several folders")
    if kind is not None:
        return kind.replace("-", "_")
    if any(result.command == "sweep" for result in results):
        return "sweep"
    return "density" if has_planes(runs) and len(scenes.scenes_of(runs, None)) > 1 else "overview"


def draw(figure: Figure, results: Sequence[Output], kind: str | None, options: Options) -> None:
    with styled(options.width):
        drawing = Drawing(figure, results, options)
        getattr(drawing, _chosen(results, kind))()
        drawing.finish()
