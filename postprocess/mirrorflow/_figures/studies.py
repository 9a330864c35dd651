"""Figures of the studies: converge, compare, sweep and descend."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from mirrorflow._errors import ResultError
from mirrorflow._figures import runs
from mirrorflow._figures.labels import literal, quantity
from mirrorflow._result import Result, load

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
    """A logarithmic x axis, with a tick at each point of the study."""
    axes.set(xscale="log", xlabel=xlabel)
    ticks = ticks[ticks.between(min(axes.get_xlim()), max(axes.get_xlim()))]
    axes.set_xticks(
        ticks, [f"{tick:.0f}" if tick == int(tick) else f"{tick:.3g}" for tick in ticks]
    )
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(axis="x", which="minor", bottom=False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)


def _draw_errors(axes: Axes, table: pd.DataFrame, size: str, design_order: int) -> None:
    shown = {norm: rows for norm in NORMS if len(rows := _positive(table, f"error_{norm}"))}
    if not shown:
        raise ResultError("the study has no errors above zero to draw")
    for norm, rows in shown.items():
        name, marker = NORMS[norm]
        order = rows[f"order_{norm}"].iloc[-1]
        label = name if np.isnan(order) else f"{name}, last order {order:.2f}"
        axes.plot(rows[size], rows[f"error_{norm}"], marker=marker, markersize=5, label=label)

    # The slopes fan out from just above the coarsest error of the first norm.
    norm, rows = next(iter(shown.items()))
    ends = (rows if len(rows) > 1 else table)[size].to_numpy(float)[[0, -1]]
    refinement = np.array([1, ends.max() / ends.min()])
    for order in sorted({1, 2, design_order}):
        errors = 1.6 * rows[f"error_{norm}"].iloc[0] / refinement**order
        axes.plot(ends, errors, color="0.45", linewidth=0.8, linestyle="--", zorder=1)
        axes.text(ends[1], errors[1], f"  order {order}", va="center", color="0.35", size="small")
    axes.margins(x=0.25)
    axes.set(yscale="log", ylabel="error")


def _draw_limit(axes: Axes, result: Result, size: str, name: str) -> None:
    """The value at each level, and the band in which their limit is expected."""
    limit, uncertainty = (
        result.summary[f"extrapolated_{name}"],
        result.summary[f"{name}_uncertainty"],
    )
    axes.plot(result.table[size], result.table[name], "o-", markersize=5, label="each level")
    axes.axhspan(limit - uncertainty, limit + uncertainty, color="C3", alpha=0.25, linewidth=0)
    axes.axhline(limit, color="C3", linewidth=0.9, label="extrapolated, with its uncertainty")
    digits = max(0, 1 - int(np.floor(np.log10(uncertainty)))) if uncertainty > 0 else 15
    axes.set_title(f"{quantity(name)} = {limit:.{digits}f} ± {uncertainty:.{digits}f}")
    axes.set_ylabel(quantity(name))
    axes.ticklabel_format(axis="y", useOffset=False)


def converge(figure: Figure, result: Result, options: runs.Options) -> None:
    table, summary = result.table, result.summary
    if "study" not in summary:
        raise ResultError(f"the study in {result.folder} has no errors to draw yet")
    in_time = summary["study"] == "time"
    size = "step_size" if in_time else "cells"
    limits = [name for name in ("risk", "energy") if f"extrapolated_{name}" in summary]
    figure.set_size_inches(0.8 + 4.8 * (1 + len(limits)), 4.3)
    panels = figure.subplots(1, 1 + len(limits), squeeze=False)[0]
    _draw_errors(panels[0], table, size, summary["order"])
    panels[0].set_title(f"reference: {literal(summary['reference'])}")
    for axes, name in zip(panels[1:], limits, strict=True):
        _draw_limit(axes, result, size, name)
    for axes in panels:
        _finish(axes, table[size], "time step" if in_time else "cells along a side")
        axes.xaxis.set_inverted(in_time)
    if not summary["asymptotic"]:
        figure.suptitle("The levels are not yet in the asymptotic range", color="C3")


def compare(figure: Figure, result: Result, options: runs.Options) -> None:
    measures = {
        "risk_error": ("risk", "error of the risk, RMS over seeds"),
        "potential_energy_error": ("potential_energy", "error of the energy less its entropy"),
        "wasserstein": ("wasserstein", "sliced Wasserstein distance"),
    }
    shown = {name: rows for name in measures if len(rows := _positive(result.table, name))}
    if not shown:
        raise ResultError(f"the comparison in {result.folder} has no errors to draw yet")
    figure.set_size_inches(4.8 * len(shown), 3.9)
    panels = figure.subplots(1, len(shown), squeeze=False)[0]
    for axes, (column, rows) in zip(panels, shown.items(), strict=True):
        key, title = measures[column]
        widths, errors = rows["width"], rows[column]
        axes.set(ylabel=title)
        axes.loglog(widths, errors, "o", label="measured", zorder=3)
        # Both lines pass through the centre of the points, as a least-squares fit does.
        relative, level = widths / np.exp(np.log(widths).mean()), np.exp(np.log(errors).mean())
        if (rate := result.summary.get(f"{key}_rate")) is not None:
            interval = result.summary.get(f"{key}_rate_interval")
            label = f"fitted rate ${rate:.2f}$"
            if interval and None not in interval:
                label += f" (${interval[0]:.2f}$ to ${interval[1]:.2f}$)"
            axes.plot(widths, level * relative**rate, color="C0", linewidth=1, label=label)
        axes.plot(widths, level * relative**-0.5, "--", color="0.45", lw=0.8, label="rate $-1/2$")
        _finish(axes, widths, "width $n$")


def sweep(figure: Figure, result: Result, options: runs.Options) -> None:
    done = result.table[
        [(result.folder / f / "history.csv").exists() for f in result.table["folder"]]
    ]
    if done.empty:
        raise ResultError(f"the sweep in {result.folder} has no runs to draw yet")
    results = [load(result.folder / folder) for folder in done["folder"]]
    runs.final_states(figure, results, [literal(label) for label in done["label"]], options)


def descend(figure: Figure, result: Result, options: runs.Options) -> None:
    table, optimum = result.table, result.summary.get("optimum")
    table = table[table["iteration"] > 0]
    figure.set_size_inches(6.2, 4.4)
    axes = figure.subplots()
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
    axes.legend(frameon=False)
