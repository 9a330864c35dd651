"""Columns of the history against time."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import cbook, pyplot
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from mirrorflow._errors import ResultError
from mirrorflow._figures.layout import labels, legends
from mirrorflow._figures.options import SCALES, require_choice
from mirrorflow._figures.panels.curve import Curve, interpolate, refined
from mirrorflow._figures.runs import Source, grouped, loaded, runs_of, varied, without_seeds
from mirrorflow._figures.settings import is_steady
from mirrorflow._output.folder import Output
from mirrorflow._types import Array

UNRESOLVED = "unresolved from here"
UNBOUNDED = "no error bound"
SPREAD = "± 1 s.d. over seeds"


def default_columns(results: Sequence[Output]) -> list[str]:
    """The columns that say something about these cases, the most useful first."""
    cases = [result.case for result in results]
    columns = []
    if any("data" in case for case in cases):
        columns.append("risk")
    if any(any(case.get("energy", {}).values()) for case in cases):
        columns.append("energy")
    if any("test_accuracy" in result.history for result in results):
        columns.append("accuracy")
    falling = [] if all(map(is_steady, results)) else ["dissipation"]
    columns += [*falling, "entropy"] if columns else ["entropy", "min_density"]
    columns = [name for name in columns if any(_has(result, name) for result in results)]
    return columns[:3] or ["var_1"]


def _has(result: Output, column: str) -> bool:
    return column in result.history and bool(np.isfinite(result.history[column]).any())


def require_column(results: Sequence[Output], column: str) -> None:
    if not any(_has(result, column) for result in results):
        known = [name for name in results[0].history if _has(results[0], str(name))]
        if len(known) > 30:
            known = list(dict.fromkeys(re.sub(r"^(mean|var)_\d+$", r"\1_I", str(n)) for n in known))
        listed = ", ".join(map(str, known))
        raise ResultError(f'the history has no values of "{column}", only of {listed}')


def _slopes(result: Output, column: str) -> Array | None:
    """The free energy falls at the rate of the dissipation, and so does a risk that is all of it."""
    rows = result.history
    if "dissipation" not in rows or "velocity" in result.case:
        return None
    return -rows["dissipation"].to_numpy(float) if rows[column].equals(rows["energy"]) else None


def _add_band(axes: Axes, curve: Curve, times: Array, half_widths: Array, in_view: bool) -> None:
    at, limits = refined(times), axes.dataLim.frozen()
    values, half = curve.values(at), interpolate(times, half_widths, at)
    axes.fill_between(at, values - half, values + half, color=curve.get_color(), alpha=0.2, lw=0)
    if not in_view or axes.get_yscale() == "log":
        axes.dataLim = limits


def _add_curve(axes: Axes, seeds: Sequence[Output], column: str, style: dict[str, Any]) -> Curve:
    """The mean over the seeds, as far as all of them got, in a band of one standard deviation."""
    rows = [
        (run.history["time"].to_numpy(float), run.history[column].to_numpy(float)) for run in seeds
    ]
    times, values = min(rows, key=lambda row: row[0][-1])
    style = ({"marker": "o"} if len(times) == 1 else {}) | style
    if len(seeds) == 1:
        axes.add_line(curve := Curve(times, values, _slopes(seeds[0], column), **style))
        return curve
    values = np.array([interpolate(x, y, times) for x, y in rows])
    axes.add_line(curve := Curve(times, values.mean(axis=0), **style))
    _add_band(axes, curve, times, values.std(axis=0, ddof=1), in_view=True)
    if SPREAD not in axes.get_legend_handles_labels()[1]:
        axes.fill([], [], color="0.3", alpha=0.2, lw=0, label=SPREAD)
    return curve


def _mark(axes: Axes, curve: Curve, time: float, meaning: str) -> None:
    def look(colour: ColorType) -> dict[str, Any]:
        ring = {"facecolors": "white", "edgecolors": [colour]}
        marker = {"marker": "x", "color": colour} if meaning == UNBOUNDED else ring
        return {"linewidths": 1, "zorder": 3, "clip_on": False, **marker}

    if meaning not in axes.get_legend_handles_labels()[1]:
        axes.scatter([], [], label=meaning, **look("0.3"))
    axes.scatter([time], curve.values(np.array([time])), **look(curve.get_color()))


def _draw_errors(
    axes: Axes, curve: Curve, seeds: Sequence[Output], column: str, alone: bool
) -> None:
    """The band of the stated error, and a ring where the density stops being resolved.

    A thin band looks like none, so a curve that ends without a bound ends in a cross. Unless the
    run is `alone`, its band may leave the view, which would otherwise flatten the others' curves.
    """
    end = np.asarray(curve.get_xdata())[-1]
    tables = [run.error_history for run in seeds if column in run.error_history]
    if stated := [t[["time", column]].to_numpy(float).T for t in tables if t[column].notna().any()]:
        times, bounds = stated[0]
        if len(stated) > 1:
            bounds = np.mean([interpolate(x, y, times) for x, y in stated], axis=0)
        _add_band(axes, curve, times, bounds, in_view=alone)
    if unresolved := [run.unresolved_from for run in seeds if run.unresolved_from is not None]:
        _mark(axes, curve, min(unresolved), UNRESOLVED)
    if any(run.errors.get(column, 0) is None for run in seeds):
        _mark(axes, curve, end, UNBOUNDED)


def _set_scales(axes: Axes, values: Array, column: str, log_time: bool, scale: str) -> None:
    require_choice("scale", scale, SCALES)
    values = values[np.isfinite(values)]
    falls = column in ("dissipation", "risk") and 0 < 100 * values.min() < values.max()
    if scale == "log" and not values.max() > 0:
        raise ResultError(f"{column} is not positive, so it has no logarithmic scale")
    if scale != "auto" or (falls and not axes.lines):
        axes.set_yscale("linear" if scale == "linear" else "log")
    if log_time:
        axes.set_xscale("log", nonpositive="mask")


def _finish(axes: Axes, legend: bool) -> None:
    parts = {entry.column: entry.part for entry in legends.entries(axes).values()}
    shown = [part for column, part in parts.items() if column not in (f"test_{c}" for c in parts)]
    axes.set(xlabel="time $t$", ylabel=", ".join(shown) if len(shown) < 3 else "")
    axes.margins(x=0)
    axes.autoscale_view()
    axes.grid(alpha=0.25)
    legends.refresh(axes, legend)


def _two_keys(
    axes: Axes, values: dict[str, list[Any]]
) -> tuple[list[dict[str, Any]], list[Line2D]]:
    """For runs that vary two keys: a colour for one and dashes for the other, and their legend."""
    if len(values) != 2:
        return [], []
    texts = [[labels.setting(key, value) for value in each] for key, each in values.items()]
    first, second = sorted(texts, key=lambda each: -len(set(each)))
    hues, kinds = list(dict.fromkeys(first)), list(dict.fromkeys(second))
    if len(kinds) > len(legends.DASHES) or len(hues) + len(kinds) > len(first) or "width" in values:
        return [], []
    colours = dict(zip(hues, legends.next_colours(axes, len(hues)), strict=True))
    dashes = dict(zip(kinds, legends.DASHES, strict=False))
    keys = [legends.key(text, color=colours[text]) for text in hues]
    keys += [legends.key(text, linestyle=dashes[text]) for text in kinds]
    pairs = zip(first, second, strict=True)
    return [{"color": colours[a], "linestyle": dashes[b]} for a, b in pairs], keys


def history(
    source: Source,
    /,
    columns: str | Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
    log_time: bool = False,
    scale: str = "auto",
    test: bool = True,
    errors: bool = True,
    pool_seeds: bool = True,
    label: str | Sequence[str] | None = None,
    color: ColorType | list[ColorType] | None = None,
    legend: bool = True,
    **style: Any,
) -> list[Line2D]:
    """Columns of the history against time: a line for each run and column, which are returned.

    With `test`, the column `test_X` is dashed beside `X`. With `errors`, a band shows the stated
    error, a cross that there is none, and a ring the time from which the density is not resolved.
    With `pool_seeds`, runs that differ only in a seed share a line: their mean, in a band of one
    standard deviation. `label` and `color` have an entry for each run, or for each such group.
    Other keywords go to the lines.
    """
    results = loaded(source)
    runs = runs_of(results, "a history")
    chosen = [columns] if isinstance(columns, str) else list(columns or default_columns(runs)[:1])
    for column in chosen:
        require_column(runs, column)
    tests = [f"test_{c}" for c in chosen if test and any(_has(r, f"test_{c}") for r in runs)]
    every = list(dict.fromkeys(chosen + tests))
    values = varied(results)
    others = without_seeds(values)
    pooled = pool_seeds and len(others) < len(values) and not any(map(is_steady, runs))
    groups = grouped(others, len(runs)) if pooled else [[k] for k in range(len(runs))]
    values = {key: [values[key][g[0]] for g in groups] for key in (others if pooled else values)}
    names = legends.label_list(label, len(groups))
    axes = ax or pyplot.gca()
    numbers = [run.history[c].to_numpy(float) for run in runs for c in every if _has(run, c)]
    _set_scales(axes, np.concatenate(numbers), chosen[0], log_time, scale)

    by_column = len(groups) == 1 and color is None
    colours = legends.colour_list(axes, color, len(chosen) if by_column else len(groups))
    plain = len(every) == 1 and label is None and color is None
    looks, keys = _two_keys(axes, values) if plain else ([], [])
    lines: list[Line2D] = []
    for (g, group), (c, column) in itertools.product(enumerate(groups), enumerate(every)):
        if not (seeds := [runs[k] for k in group if _has(runs[k], column)]):
            continue
        hue, dashes = g, c % len(legends.DASHES)
        if by_column:
            trained = column if c < len(chosen) else column.removeprefix("test_")
            hue, dashes = chosen.index(trained), trained != column
        look: dict[str, Any] = {"color": colours[hue], "linestyle": legends.DASHES[dashes]}
        if steady := is_steady(seeds[0]):  # nothing is known between its two rows
            look |= {"linestyle": "none", "marker": "o", "clip_on": False}
        look |= (looks[g] if looks else {}) | cbook.normalize_kwargs(style, Line2D)
        lines.append(curve := _add_curve(axes, seeds, column, look))
        part = labels.quantity(column)
        legends.ENTRIES[curve] = legends.Entry(
            seeds[0], names[g], part, len(seeds) > 1, keys, column
        )
        if errors and not steady:
            _draw_errors(axes, curve, seeds, column, alone=len(groups) == 1)
    _finish(axes, legend)
    return lines


def widths(
    source: Source,
    column: str | None = None,
    *,
    ax: Axes | None = None,
    log_time: bool = False,
    scale: str = "auto",
    label: str | Sequence[str] | None = None,
    color: ColorType | list[ColorType] | None = None,
    legend: bool = True,
) -> list[Line2D]:
    """Finite widths around the limit, from a list of trainings and, usually, one run.

    Each width has a line for the mean over its seeds, in a band of one standard deviation. `label`
    and `color` have an entry for each width, from the narrowest. Returns their lines, then the
    limit's.
    """
    results = runs_of(source, "a figure of widths")
    limits = [result for result in results if result.command == "run"]
    trainings = [result for result in results if result.command == "train"]
    if not trainings:
        raise ResultError("a figure of widths needs folders of `train`")
    trainings.sort(key=lambda training: training.summary["width"])
    column = column or default_columns(trainings)[0]
    for result in results:
        require_column([result], column)
    common: dict[str, Any] = {"ax": ax, "log_time": log_time, "scale": scale, "test": False}
    lines = history(
        trainings, column, label=label, color=color, legend=legend and not limits, **common
    )
    for k, group in enumerate(
        grouped(without_seeds(varied(limits)), len(limits)) if limits else []
    ):
        look: dict[str, Any] = {
            "color": "black",
            "ls": legends.DASHES[(k + 1) % len(legends.DASHES)],
        }
        lines += history([limits[n] for n in group], column, legend=legend, **look, **common)
    return lines
