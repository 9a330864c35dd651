"""Columns of the history against time."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import cbook
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from mirrorflow._errors import ResultError
from mirrorflow._figures import labels, legends
from mirrorflow._figures.options import SCALES, require_choice
from mirrorflow._figures.selection import Source, given_or_current, loaded, runs_of, varied
from mirrorflow._figures.settings import distinguishing_keys, is_steady, settings_of
from mirrorflow._figures.smooth import Curve, interpolate, refined
from mirrorflow._output.folder import Output
from mirrorflow._types import Array

UNRESOLVED = "unresolved from here"
UNBOUNDED = "no error bound"


def telling_columns(results: Sequence[Output]) -> list[str]:
    """The columns that say something about these cases, the most telling first."""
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
    return [name for name in columns if any(_has(result, name) for result in results)][:3] or [
        "var_1"
    ]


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
    if (
        "dissipation" in rows
        and "velocity" not in result.case
        and rows[column].equals(rows["energy"])
    ):
        return -rows["dissipation"].to_numpy(float)
    return None


def _add_curve(
    axes: Axes, x: Array, y: Array, slopes: Array | None, style: dict[str, Any]
) -> Curve:
    curve = Curve(x, y, slopes, **({"marker": "o"} if len(x) == 1 else {}) | style)
    axes.add_line(curve)
    return curve


def _mark(axes: Axes, curve: Curve, time: float, meaning: str) -> None:
    def look(colour: ColorType) -> dict[str, Any]:
        ring = {"facecolors": "white", "edgecolors": [colour]}
        marker = {"marker": "x", "color": colour} if meaning == UNBOUNDED else ring
        return {"linewidths": 1, "zorder": 3, "clip_on": False, **marker}

    if meaning not in axes.get_legend_handles_labels()[1]:
        axes.scatter([], [], label=meaning, **look("0.3"))
    axes.scatter([time], curve.values(np.array([time])), **look(curve.get_color()))


def _draw_errors(axes: Axes, curve: Curve, result: Output, column: str, alone: bool) -> None:
    """The band of the stated error, and a ring where the density stops being resolved.

    A thin band looks like none, so a curve that ends without a bound ends in a cross. Unless the
    run is `alone`, its band may leave the view, which would otherwise flatten the others' curves.
    """
    bounds, colour = result.error_history, curve.get_color()
    if column in bounds and bounds[column].notna().any():
        times, stated = bounds["time"].to_numpy(float), bounds[column].to_numpy(float)
        at = refined(times)
        values, bound = curve.values(at), interpolate(times, stated, at)
        limits = axes.dataLim.frozen()
        axes.fill_between(at, values - bound, values + bound, color=colour, alpha=0.2, lw=0)
        if not alone or axes.get_yscale() == "log":
            axes.dataLim = limits
    if result.unresolved_from is not None:
        _mark(axes, curve, result.unresolved_from, UNRESOLVED)
    if result.errors.get(column, 0) is None:
        _mark(axes, curve, result.history["time"].iloc[-1], UNBOUNDED)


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
    parts = dict.fromkeys(entry.part for entry in legends.entries(axes).values())
    shown = [part for part in parts if part.removeprefix("test ") == part or part[5:] not in parts]
    axes.set(xlabel="time $t$", ylabel=", ".join(shown) if len(shown) < 3 else "")
    axes.margins(x=0)
    axes.autoscale_view()
    axes.grid(alpha=0.25)
    legends.refresh(axes, legend)


def _two_keys(axes: Axes, results: Sequence[Output]) -> tuple[list[dict[str, Any]], list[Line2D]]:
    """For runs that vary two keys: a colour for one and dashes for the other, and their legend."""
    values = varied(results)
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
    label: str | Sequence[str] | None = None,
    color: ColorType | list[ColorType] | None = None,
    legend: bool = True,
    **style: Any,
) -> list[Line2D]:
    """Columns of the history against time: a line for each run and column, which are returned.

    With `test`, the column `test_X` is dashed beside `X`. With `errors`, a band shows the stated
    error, a cross that there is none, and a ring the time from which the density is not resolved.
    `label` and `color` have an entry for each run. Other keywords go to the lines.
    """
    results = loaded(source)
    runs = runs_of(results, "a history")
    chosen = [columns] if isinstance(columns, str) else list(columns or telling_columns(runs)[:1])
    for column in chosen:
        require_column(runs, column)
    tests = [f"test_{c}" for c in chosen if test and any(_has(r, f"test_{c}") for r in runs)]
    every = list(dict.fromkeys(chosen + tests))
    names = legends.label_list(label, len(runs))
    given = legends.one_each(color, len(runs), "colours")
    axes = given_or_current(ax)
    values = [run.history[c].to_numpy(float) for run in runs for c in every if _has(run, c)]
    _set_scales(axes, np.concatenate(values), chosen[0], log_time, scale)

    by_column = len(runs) == 1 and color is None
    colours = legends.next_colours(axes, len(chosen) if by_column else len(runs))
    plain = len(every) == 1 and label is None and color is None
    looks, keys = _two_keys(axes, results) if plain else ([], [])
    lines: list[Line2D] = []
    for r, run in enumerate(runs):
        for c, column in enumerate(every):
            if not _has(run, column):
                continue
            look: dict[str, Any] = {"color": colours[r] if given[r] is None else given[r]}
            look["linestyle"] = legends.DASHES[c % len(legends.DASHES)]
            if by_column:
                trained = column if c < len(chosen) else column.removeprefix("test_")
                look = {
                    "color": colours[chosen.index(trained)],
                    "linestyle": legends.DASHES[trained != column],
                }
            if is_steady(run):  # nothing is known between its two rows
                look |= {"linestyle": "none", "marker": "o", "clip_on": False}
            look |= (looks[r] if looks else {}) | cbook.normalize_kwargs(style, Line2D)
            x, y = (run.history[name].to_numpy(float) for name in ("time", column))
            curve = _add_curve(axes, x, y, _slopes(run, column), look)
            legends.register(
                curve, legends.Entry(run, names[r], labels.quantity(column), keys=keys)
            )
            if errors and not is_steady(run):
                _draw_errors(axes, curve, run, column, alone=len(runs) == 1)
            lines.append(curve)
    _finish(axes, legend)
    return lines


def _by_seed(trainings: Sequence[Output]) -> list[list[Output]]:
    """Groups of trainings that differ in nothing but the seed, the narrowest first."""
    cases = [settings_of(training) | {"seed": 0} for training in trainings]
    keys = distinguishing_keys(cases)
    groups: dict[str, list[Output]] = {}
    for case, training in zip(cases, trainings, strict=True):
        groups.setdefault(repr([case.get(key) for key in keys]), []).append(training)
    return sorted(groups.values(), key=lambda group: group[0].summary["width"])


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
    groups = _by_seed([result for result in results if result.command == "train"])
    if not groups:
        raise ResultError("a figure of widths needs folders of `train`")
    column = column or telling_columns(groups[0])[0]
    for result in results:
        require_column([result], column)
    names = legends.label_list(label, len(groups))
    axes = given_or_current(ax)
    colours = legends.next_colours(axes, len(groups)) if color is None else color
    values = np.concatenate([result.history[column] for result in results])
    _set_scales(axes, values, column, log_time, scale)
    lines: list[Line2D] = []
    for group, name, colour in zip(
        groups, names, legends.one_each(colours, len(groups), "colours"), strict=True
    ):
        rows = [member.history[["time", column]].to_numpy(float).T for member in group]
        times = min((x for x, _ in rows), key=lambda x: x[-1])  # as far as every seed got
        seeds = np.array([interpolate(x, y, times) for x, y in rows])
        curve = _add_curve(axes, times, seeds.mean(axis=0), None, {"color": colour})
        if len(group) > 1:
            at = refined(times)
            mean, deviation = curve.values(at), interpolate(times, seeds.std(axis=0, ddof=1), at)
            axes.fill_between(at, mean - deviation, mean + deviation, color=colour, alpha=0.2, lw=0)
        legends.register(curve, legends.Entry(group[0], name, labels.quantity(column), pooled=True))
        lines.append(curve)
    for k, limit in enumerate(limits):
        look: dict[str, Any] = {
            "color": "black",
            "linestyle": legends.DASHES[(k + 1) % len(legends.DASHES)],
        }
        lines += history(limit, column, ax=axes, test=False, legend=False, **look)
    _finish(axes, legend)
    return lines
