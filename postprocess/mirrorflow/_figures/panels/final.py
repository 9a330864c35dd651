"""The last value of a column, against the keys that the runs vary."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import cbook, pyplot, rcParams
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Colormap, LogNorm, Normalize
from matplotlib.container import ErrorbarContainer
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from mirrorflow._errors import ResultError, warn
from mirrorflow._figures.layout import labels, legends
from mirrorflow._figures.layout.fitting import inches
from mirrorflow._figures.options import Options
from mirrorflow._figures.panels.history import UNBOUNDED, default_columns, require_column
from mirrorflow._figures.runs import Source, grouped, loaded, runs_of, varied, without_seeds
from mirrorflow._output.folder import Output
from mirrorflow._types import Array

SUMMARY_NUMBERS = {"steps": "steps", "seconds": "solve_seconds"}


def _last_values(runs: Sequence[Output], column: str, scale: str) -> Array:
    """NaN for a run that has not finished, since its last row is not its final one."""
    if column in SUMMARY_NUMBERS:
        values = [run.summary.get(SUMMARY_NUMBERS[column], np.nan) for run in runs]
    else:
        require_column(runs, column)
        values = [run.history.iloc[-1].get(column, np.nan) for run in runs]
    for k, run in enumerate(runs):
        if run.summary.get("status") != "finished":
            warn(f"{run.folder} has no final {column}: it has not finished")
            values[k] = np.nan
    if scale == "log" and not any(value > 0 for value in values):
        raise ResultError(f"{column} is not positive, so it has no logarithmic scale")
    return np.array(values, dtype=float)


def _are_numbers(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def _categories(key: str, values: Sequence[Any]) -> tuple[list[int], list[str]]:
    """Each value's place among the different ones, and their names."""
    texts = ["none" if v is None else labels.value_text(key, v) for v in values]
    texts = [text.replace(" (", "\n(", 1) for text in texts]
    order = np.argsort(values) if _are_numbers(values) else range(len(values))
    names = list(dict.fromkeys(texts[k] for k in order))
    return [names.index(text) for text in texts], names


def _mean_and_bar(runs: Sequence[Output], values: Array, column: str) -> tuple[float, float, bool]:
    """Over some seeds, and whether any of them could not vouch for its value.

    The bar is the standard error of the mean, plus the mean of the errors that the runs state.
    """
    stated = [run.errors[column] for run in runs if column in run.errors]
    parts = [values.std(ddof=1) / np.sqrt(len(values))] if len(values) > 1 else []
    if known := [error for error in stated if error is not None]:
        parts.append(np.mean(known))
    return values.mean(), sum(parts) if parts else np.nan, None in stated


def _draw_limit(axes: Axes, value: float, bar: float, look: dict[str, Any]) -> None:
    """The value at an infinite key, such as the width, is a line across the panel."""
    label = labels.joined(look["label"], "limit")
    dashes = ":" if look["linestyle"] == "-" else "-."
    axes.axhline(value, color=look["color"], linestyle=dashes, linewidth=0.9, label=label)
    if np.isfinite(bar):
        axes.axhspan(value - bar, value + bar, color=look["color"], alpha=0.2, linewidth=0)


def final(
    source: Source,
    /,
    column: str | None = None,
    key: str | None = None,
    *,
    ax: Axes | None = None,
    scale: str = "auto",
    test: bool = True,
    label: str | Sequence[str] | None = None,
    color: ColorType | list[ColorType] | None = None,
    legend: bool = True,
    **style: Any,
) -> list[ErrorbarContainer]:
    """A column's last value against a key, with the stated errors as bars.

    `key` is by default the first that varies. There is a line for each value of the other keys,
    and `label` and `color` have an entry for each. With `test`, `test_X` is dashed beside `X`.
    Runs that differ only in a seed give their mean, and its standard error is added to the bar.
    A cross marks a value for which a run states no bound.
    """
    Options(scale=scale)
    results = loaded(source)
    runs = runs_of(results, "a figure of final values")
    chosen = [key] if key else []
    keys = without_seeds(varied(results, chosen), chosen, 1)
    if not keys:
        raise ResultError("the runs vary no key: give a sweep, or runs with different settings")
    key, column = next(iter(keys)), column or default_columns(runs)[0]
    along = keys.pop(key)
    places, ticks = _categories(key, along)
    x = np.array(along if _are_numbers(along) else places, dtype=float)
    groups = grouped(keys, len(runs))
    columns = [column] + [f"test_{column}"] * (test and f"test_{column}" in runs[0].history)
    finals = [_last_values(runs, name, scale) for name in columns]

    axes = ax or pyplot.gca()
    names = legends.label_list(label, len(groups))
    colours = legends.colour_list(axes, color, len(groups))
    drawn = []
    for group, name, colour in zip(groups, names, colours, strict=True):
        name = name or ", ".join(labels.setting(k, v[group[0]]) for k, v in keys.items())
        at = np.unique(x[group])
        for each, values, dashes in zip(columns, finals, ("-", "--"), strict=False):
            points = [[r for r in group if x[r] == place] for place in at]
            means, bars, unbounded = np.transpose(
                [_mean_and_bar([runs[r] for r in p], values[p], each) for p in points]
            )
            look: dict[str, Any] = {"marker": "o", "capsize": 2, "color": colour}
            look["linestyle"] = dashes if _are_numbers(along) else "none"
            look["label"] = labels.joined(name, labels.quantity(each) * (len(columns) > 1))
            if each != column:
                look["markerfacecolor"] = "white"
            finite = np.isfinite(at)
            known = bars[finite] if np.isfinite(bars[finite]).any() else None
            merged = cbook.normalize_kwargs(look, Line2D) | cbook.normalize_kwargs(style, Line2D)
            drawn.append(axes.errorbar(at[finite], means[finite], known, **merged))
            for value, bar in zip(means[~finite], bars[~finite], strict=True):
                _draw_limit(axes, value, bar, look)
            if (marked := finite & (unbounded > 0)).any():
                key_text = "" if UNBOUNDED in axes.get_legend_handles_labels()[1] else UNBOUNDED
                axes.plot(at[marked], means[marked], "kx", ms=8, mew=0.8, label=key_text, zorder=3)
    if not _are_numbers(along):
        axes.set_xticks(range(len(ticks)), ticks)
        axes.set_xlim(-0.5, len(ticks) - 0.5)
    elif 0 < 15 * x.min() < x[np.isfinite(x)].max(initial=0):
        axes.set_xscale("log")
    if scale != "auto":
        axes.set_yscale(scale)
    axes.set(xlabel=labels.symbol(key), ylabel=f"final {labels.quantity(column)}")
    axes.grid(alpha=0.25)
    if legend and axes.get_legend_handles_labels()[0]:
        legends.show(axes)
    return drawn


def _annotate(axes: Axes, mesh: QuadMesh, table: Array) -> None:
    """Writes each value in its cell, if the cells have room."""
    texts = np.char.rstrip(np.char.mod("%#.3g", table), ".")
    rows, columns = table.shape
    size = FontProperties(size=rcParams["xtick.labelsize"]).get_size_in_points()
    width, height = 72 * inches(axes) / (columns, rows)
    if width < 0.68 * size * np.char.str_len(texts).max() or height < 1.8 * size:
        return
    for j, i in np.argwhere(np.isfinite(table)):
        luminance = np.dot(mesh.cmap(mesh.norm(table[j, i]))[:3], [0.3, 0.6, 0.1])
        colour = "black" if luminance > 0.5 else "white"
        axes.text(i, j, texts[j, i], ha="center", va="center", color=colour, size=size)


def heatmap(
    source: Source,
    column: str | None = None,
    keys: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
    scale: str = "auto",
    clim: Sequence[float] | None = None,
    cmap: str | Colormap = "viridis",
    colorbar: bool = True,
    label: str | None = None,
) -> QuadMesh:
    """A column's last value over two keys, the first across. `label` names the colour bar.

    A combination without a finished run is left empty. Seeds are averaged.
    """
    Options(scale=scale, clim=clim)
    results = loaded(source)
    runs = runs_of(results, "a heat map")
    values = without_seeds(varied(results, keys or ()), keys or (), 2)
    if len(values) != 2:
        raise ResultError(
            f"a heat map needs runs that vary two keys, but these vary: {', '.join(values) or 'none'}"
        )
    column = column or default_columns(runs)[0]
    (i, across), (j, up) = (_categories(key, each) for key, each in values.items())
    sums, counts = np.zeros((2, len(up), len(across)))
    np.add.at(sums, (j, i), _last_values(runs, column, scale))
    np.add.at(counts, (j, i), 1)
    table = sums / np.where(counts > 0, counts, np.nan)
    wide = scale == "auto" and 0 < 100 * np.nanmin(table) < np.nanmax(table)
    logarithmic = (scale == "log" or wide) and (clim is None or clim[0] > 0)
    low, high = (None, None) if clim is None else clim

    axes = ax or pyplot.gca()
    edges = [np.arange(len(names) + 1) - 0.5 for names in (across, up)]
    norm = LogNorm(low, high) if logarithmic else Normalize(low, high)
    mesh = axes.pcolormesh(*edges, table, norm=norm, cmap=cmap)
    axes.set_xticks(range(len(across)), across)
    axes.set_yticks(range(len(up)), up)
    xlabel, ylabel = map(labels.symbol, values)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    if colorbar:
        axes.figure.colorbar(mesh, ax=axes, label=label or f"final {labels.quantity(column)}")
    _annotate(axes, mesh, table)
    return mesh
