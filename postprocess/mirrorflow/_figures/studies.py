"""Figures of the studies: converge, compare, sweep and descend."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from mirrorflow._errors import ResultError
from mirrorflow._figures import runs
from mirrorflow._figures.labels import literal
from mirrorflow._result import Result, load

NORMS = {
    "l1": ("$L^1$", "o"),
    "l2": ("$L^2$", "s"),
    "linf": (r"$L^\infty$", "^"),
    "risk": ("risk", "D"),
}


def _positive(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The rows that logarithmic axes can show."""
    return table[table[column] > 0] if column in table else table[:0]


def _finish_log_log(axes: Axes, ticks: "pd.Series[float]", xlabel: str, ylabel: str) -> None:
    axes.set(xscale="log", yscale="log", xlabel=xlabel, ylabel=ylabel)
    axes.set_xticks(
        ticks, [f"{tick:.0f}" if tick == int(tick) else f"{tick:.3g}" for tick in ticks]
    )
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(axis="x", which="minor", bottom=False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)


def converge(figure: Figure, result: Result, options: runs.Options) -> None:
    table, summary = result.table, result.summary
    in_time = summary["study"] == "time"
    size = "step_size" if in_time else "cells"
    shown = {norm: rows for norm in NORMS if len(rows := _positive(table, f"error_{norm}"))}
    if not shown:
        raise ResultError(f"the study in {result.folder} has no errors to draw yet")
    figure.set_size_inches(6.2, 4.6)
    axes = figure.subplots()
    for norm, rows in shown.items():
        name, marker = NORMS[norm]
        order = rows[f"order_{norm}"].iloc[-1]
        label = name if np.isnan(order) else f"{name}, last order {order:.2f}"
        axes.plot(rows[size], rows[f"error_{norm}"], marker=marker, markersize=5, label=label)

    # The slopes fan out from just above the coarsest error of the first norm.
    norm, rows = next(iter(shown.items()))
    ends = (rows if len(rows) > 1 else table)[size].to_numpy(float)[[0, -1]]
    for order in sorted({1, 2, summary["order"]}):
        factor = (ends / ends[0]) ** (order if in_time else -order)
        errors = 1.6 * rows[f"error_{norm}"].iloc[0] * factor
        axes.plot(ends, errors, color="0.45", linewidth=0.8, linestyle="--", zorder=1)
        axes.annotate(
            f"order {order}",
            (ends[1], errors[1]),
            (5, 0),
            textcoords="offset points",
            va="center",
            color="0.35",
            fontsize="small",
        )
    axes.margins(x=0.18)
    ticks = pd.concat([*(rows[size] for rows in shown.values()), pd.Series(ends)]).drop_duplicates()
    _finish_log_log(axes, ticks, "time step" if in_time else "cells along a side", "error")
    axes.xaxis.set_inverted(in_time)
    title = f"reference: {literal(summary['reference'])}"
    risk, uncertainty = summary.get("extrapolated_risk"), summary.get("risk_uncertainty")
    if risk is not None and uncertainty:
        digits = max(0, 1 - int(np.floor(np.log10(uncertainty))))
        title = f"risk = {risk:.{digits}f} ± {uncertainty:.{digits}f}\n{title}"
    axes.set_title(title, fontsize="medium")


def compare(figure: Figure, result: Result, options: runs.Options) -> None:
    measures = {
        "risk_error": ("risk", "error of the risk, RMS over seeds"),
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
        axes.plot(widths, errors, "o", label="measured", zorder=3)
        # Both lines pass through the centre of the points, as a least-squares fit does.
        relative, level = widths / np.exp(np.log(widths).mean()), np.exp(np.log(errors).mean())
        if (rate := result.summary.get(f"{key}_rate")) is not None:
            interval = result.summary.get(f"{key}_rate_interval")
            label = f"fitted rate ${rate:.2f}$"
            if interval and None not in interval:
                label += f" (${interval[0]:.2f}$ to ${interval[1]:.2f}$)"
            axes.plot(widths, level * relative**rate, color="C0", linewidth=1, label=label)
        axes.plot(widths, level * relative**-0.5, "--", color="0.45", lw=0.8, label="rate $-1/2$")
        _finish_log_log(axes, widths, "width $n$", title)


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
        bound = table[f"{column}_bound"]
        axes.plot(table["iteration"], bound, "--", color=f"C{k}", linewidth=1, label="its bound")
    axes.set(xscale="log", yscale="log", xlabel="iteration $k$")
    axes.set_ylabel(r"$f(\bar{x}_k)$" if optimum is None else r"$f(\bar{x}_k) - f^*$")
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
