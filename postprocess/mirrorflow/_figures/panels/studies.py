"""Panels of the studies: converge, compare and descend."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import pyplot, rcParams
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from mirrorflow._display import with_error
from mirrorflow._errors import ResultError
from mirrorflow._figures.layout import legends
from mirrorflow._figures.layout.labels import literal, quantity
from mirrorflow._figures.options import require_choice
from mirrorflow._figures.runs import Source, single
from mirrorflow._output.folder import Output
from mirrorflow._types import Array

MEASURES = {
    "risk_error": ("risk", "error of the risk, RMS over seeds"),
    "potential_energy_error": ("potential_energy", "error of the energy less its entropy"),
    "wasserstein": ("wasserstein", "sliced Wasserstein distance"),
}
SCORES = ("risk", "test_risk", "accuracy", "test_accuracy", "generalisation_gap")
NORMS = {
    "l1": ("$L^1$", "o"),
    "l2": ("$L^2$", "s"),
    "linf": (r"$L^\infty$", "^"),
    "risk": ("risk", "D"),
    "energy": ("free energy", "v"),
}


def _positive(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The rows that logarithmic axes can show."""
    return table[table[column] > 0] if column in table else table[:0]


def _finish(axes: Axes, ticks: "pd.Series[float]", xlabel: str) -> None:
    """The logarithmic x axis gets a tick at each point of the study."""
    axes.set_xlabel(xlabel)
    ticks = ticks[ticks.between(min(axes.get_xlim()), max(axes.get_xlim()))]
    axes.set_xticks(ticks, [f"{x:.0f}" if x == int(x) else f"{x:.3g}" for x in ticks])
    axes.set_xticks([], minor=True)
    axes.grid(alpha=0.25)
    legends.show(axes)


def _levels(source: Source) -> tuple[Output, str]:
    """A study of `converge`, and the column by which its levels differ."""
    result = single(source, "a panel of convergence", ["converge"])
    if "study" not in result.summary:
        raise ResultError(f"the study in {result.folder} has no errors to draw yet")
    if result.summary["study"] == "time":
        return result, "step_size"
    return result, "points" if "points" in result.table else "cells"


def _finish_levels(axes: Axes, result: Output, size: str) -> None:
    names = {"step_size": "time step", "cells": "cells along a side", "points": "points"}
    axes.set_xscale("log")
    axes.xaxis.set_inverted(size == "step_size")
    _finish(axes, result.table[size], names[size])


def convergence(source: Source, *, ax: Axes | None = None) -> list[Line2D]:
    """The errors of a study of `converge`, with reference slopes. Returns a line for each norm."""
    result, size = _levels(source)
    table, design_order = result.table, result.summary["order"]
    shown = {norm: rows for norm in NORMS if len(rows := _positive(table, f"error_{norm}"))}
    if not shown:
        raise ResultError("the study has no errors above zero to draw")
    axes, lines = ax or pyplot.gca(), []
    for norm, rows in shown.items():
        name, marker = NORMS[norm]
        order = rows[f"order_{norm}"].iloc[-1]
        label = name if np.isnan(order) else f"{name}, last order {order:.2f}"
        lines += axes.plot(rows[size], rows[f"error_{norm}"], marker=marker, label=label)

    # The slopes fan out from just above the coarsest error of the first norm.
    norm, rows = next(iter(shown.items()))
    ends = (rows if len(rows) > 1 else table)[size].to_numpy(float)[[0, -1]]
    small = rcParams["legend.fontsize"]
    refinement = np.array([1, ends.max() / ends.min()])
    # Random points converge at the order 1/2, and Sobol's at about 1 at best.
    for order in [0.5, 1] if size == "points" else sorted({1, 2, design_order}):
        errors = 1.6 * rows[f"error_{norm}"].iloc[0] / refinement**order
        axes.plot(ends, errors, color="0.45", linewidth=0.8, linestyle="--", zorder=1)
        axes.text(ends[1], errors[1], f"  order {order}", va="center", color="0.35", size=small)
    axes.margins(x=0.25)
    axes.set(
        yscale="log", ylabel="error", title=f"reference: {literal(result.summary['reference'])}"
    )
    _finish_levels(axes, result, size)
    return lines


def extrapolated(result: Output) -> list[str]:
    names = ("risk", "energy")
    return [name for name in names if result.summary.get(f"extrapolated_{name}") is not None]


def extrapolation(
    source: Source,
    name: str = "risk",
    *,
    ax: Axes | None = None,
    label: str = "each level",
    color: ColorType = "C0",
) -> Line2D:
    """The risk or energy at each level of `converge`, and the band in which their limit lies."""
    result, size = _levels(source)
    if name not in extrapolated(result):
        raise ResultError(f"the study in {result.folder} has no extrapolated {name}")
    axes = ax or pyplot.gca()
    limit = result.summary[f"extrapolated_{name}"]
    uncertainty = result.summary.get(f"{name}_uncertainty")
    (line,) = axes.plot(result.table[size], result.table[name], "o-", color=color, label=label)
    if uncertainty is None:
        axes.axhline(limit, color="C3", linewidth=0.9, label="extrapolated, with no error bound")
        axes.set_title(f"{quantity(name)} ≈ {limit:.6g}")
    else:
        axes.axhspan(limit - uncertainty, limit + uncertainty, color="C3", alpha=0.25, linewidth=0)
        axes.axhline(limit, color="C3", linewidth=0.9, label="extrapolated, with its uncertainty")
        axes.set_title(f"{quantity(name)} = {with_error(limit, uncertainty)}")
    axes.set_ylabel(quantity(name))
    axes.ticklabel_format(axis="y", useOffset=False)
    _finish_levels(axes, result, size)
    return line


def measures(result: Output) -> list[str]:
    """The columns of comparison.csv that have something to draw."""
    found = [name for name in MEASURES if len(_positive(result.table, name))]
    if not found:
        raise ResultError(f"the comparison in {result.folder} has no errors to draw yet")
    return found


def scores(result: Output, among: Sequence[str] = SCORES) -> list[str]:
    """The columns of comparison.csv that are means over the seeds."""
    return [name for name in among if name in result.table and result.table[name].notna().any()]


def _draw_score(axes: Axes, result: Output, score: str, label: str, color: ColorType) -> Line2D:
    widths, means = result.table["width"], result.table[score]
    (points,) = axes.semilogx(widths, means, "o-", color=color, label=label, zorder=3)
    bars = result.members.groupby("width")[score].sem().reindex(widths)
    if bars.notna().any():
        axes.errorbar(widths, means, bars, fmt="none", color=color, capsize=0)
    if (limit := result.summary["pde"].get(score)) is not None:
        axes.axhline(limit, color="black", linewidth=0.9, linestyle="--", label="limit")
        axes.autoscale_view()  # which leaves a margin beyond that line too
    axes.set(ylabel=quantity(score))
    _finish(axes, widths, "width $n$")
    return points


def _standard_errors(result: Output, measure: str, widths: "pd.Series[int]") -> Array:
    """Of a root mean square over seeds: that of the mean square, over twice the root."""
    squares = (result.members[measure] ** 2).groupby(result.members["width"])
    return np.array((squares.sem() / (2 * squares.mean() ** 0.5)).reindex(widths), dtype=float)


def comparison(
    source: Source,
    measure: str = "risk_error",
    *,
    ax: Axes | None = None,
    label: str = "measured",
    color: ColorType = "C0",
) -> Line2D:
    """A column of `compare` against the width, with its standard error.

    An error has its fitted rate, and a score such as `generalisation_gap` has the limit's value.
    """
    result = single(source, "a panel of a comparison", ["compare"])
    require_choice("measure", measure, measures(result) + scores(result))
    if measure in SCORES:
        return _draw_score(ax or pyplot.gca(), result, measure, label, color)
    rows, (key, title) = _positive(result.table, measure), MEASURES[measure]
    widths, errors = rows["width"], rows[measure]
    axes = ax or pyplot.gca()
    (points,) = axes.loglog(widths, errors, "o", color=color, label=label, zorder=3)
    bars = _standard_errors(result, measure, widths)
    if np.isfinite(bars).any():
        axes.errorbar(widths, errors, bars, fmt="none", color=color, capsize=0)
    # Both lines pass through the centre of the points, as a least-squares fit does.
    relative, level = widths / np.exp(np.log(widths).mean()), np.exp(np.log(errors).mean())
    if (rate := result.summary.get(f"{key}_rate")) is not None:
        interval = result.summary.get(f"{key}_rate_interval")
        text = f"fitted rate ${rate:.2f}$"
        if interval and None not in interval:
            text += f" (${interval[0]:.2f}$ to ${interval[1]:.2f}$)"
        axes.plot(widths, level * relative**rate, color=color, linewidth=1, label=text)
    axes.plot(widths, level * relative**-0.5, "--", color="0.45", lw=0.8, label="rate $-1/2$")
    axes.set(ylabel=title)
    _finish(axes, widths, "width $n$")
    return points


def descent(source: Source, *, ax: Axes | None = None) -> list[Line2D]:
    """Each method of `descend` beside its bound. Returns those four lines."""
    result = single(source, "a panel of a descent", ["descend"])
    table, optimum = result.table, result.summary.get("optimum")
    table = table[table["iteration"] > 0]
    axes = ax or pyplot.gca()
    methods = {"subgradient": "projected subgradient", "mirror": "entropic mirror descent"}
    for k, (column, name) in enumerate(methods.items()):
        axes.plot(table["iteration"], table[column] - (optimum or 0), color=f"C{k}", label=name)
        # The bounds are on the gap to the optimum, which is at most the best value found.
        best = result.summary["optimum_between"][1] if optimum is None else 0
        bound = table[f"{column}_bound"] + best
        axes.plot(table["iteration"], bound, "--", color=f"C{k}", linewidth=1, label="its bound")
    axes.set(xscale="log", yscale="log", xlabel="iteration $k$")
    axes.set_ylabel(r"$f(\bar{x}_k)$" if optimum is None else r"$f(\bar{x}_k) - f^*$")
    axes.grid(alpha=0.25)
    legends.show(axes)
    return list(axes.lines[-4:])
