"""Columns of history.csv against time."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from mirrorflow._figures.labels import quantity
from mirrorflow._result import Result


def telling_columns(results: Sequence[Result]) -> list[str]:
    """The columns that say something about these cases, the most telling first."""
    cases = [result.case for result in results]
    columns = []
    if any("data" in case for case in cases):
        columns.append("risk")
    if any(any(case.get("energy", {}).values()) for case in cases):
        columns.append("energy")
    columns += ["dissipation", "entropy"] if columns else ["entropy", "min_density"]
    return [name for name in columns if any(name in result.history for result in results)]


def draw_curves(axes: Axes, results: Sequence[Result], names: Sequence[str], column: str) -> None:
    """A legend is drawn if there are `names`."""
    count = len(results)
    palette = colormaps["tab10"] if count <= 10 else colormaps["viridis"].resampled(count)
    shown = [k for k in range(count) if column in results[k].history]
    lines = []
    for k in shown:
        history = results[k].history
        marker = "o" if len(history) == 1 else ""
        lines += axes.plot(history["time"], history[column], color=palette(k), marker=marker)
    values = np.concatenate([results[k].history[column] for k in shown])
    if column == "dissipation" and 0 < 100 * values.min() < values.max():
        axes.set_yscale("log")
    axes.set(xlabel="time $t$", ylabel=quantity(column))
    axes.margins(x=0)
    axes.grid(alpha=0.25)
    if names:
        axes.legend(lines, [names[k] for k in shown], frameon=False, ncols=1 + count // 12)
