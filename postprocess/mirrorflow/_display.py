"""Values with their errors as the console gives them, and a result as a notebook shows it."""

import html
import math
from pathlib import Path

import pandas as pd

from mirrorflow._errors import ResultError
from mirrorflow._output.folder import Output

SHOWN = ("risk", "test_risk", "accuracy", "test_accuracy", "margin", "energy", "entropy")
MOST_WARNINGS = 5


def _place_of(size: float) -> int:
    return math.floor(math.log10(size) + 1e-9)


def with_error(value: float, error: float | None) -> str:
    """As "0.41360 ± 0.00004": the value to the place of its error's first digit."""
    if error is None:
        return f"{value:.6g}, with no error bound"
    if error == 0:
        return f"{value:.10g} ± 0"
    first = 10.0 ** _place_of(error)
    shown = math.ceil(error / first * (1 - 1e-9)) * first
    place = _place_of(shown)
    if max(abs(value), shown) >= 1e-3 and -9 <= place <= 5:
        digits = max(0, -place)
        return f"{round(value, -place) + 0.0:.{digits}f} ± {shown:.{digits}f}"
    if value == 0 or not math.isfinite(value):
        return f"{value:g} ± {shown:.0e}"
    return f"{value:.{min(max(_place_of(abs(value)) - place, 0), 15)}e} ± {shown:.0e}"


def _last_values(run: Output, names: list[str]) -> dict[str, str]:
    last = run.history.iloc[-1].dropna()
    return {
        name: with_error(last[name], run.errors[name])
        if name in run.errors
        else f"{last[name]:.6g}"
        for name in names
        if name in last
    }


def _names(run: Output) -> list[str]:
    """Without data there is no risk, and without other terms the energy is the risk."""
    hidden = ["risk"] if "data" not in run.case else []
    hidden += [] if any(run.case.get("energy", {}).values()) else ["energy"]
    observed = run.case.get("output", {}).get("observe", {})
    return ["time", *(name for name in SHOWN if name not in hidden), *observed]


def _table(result: Output) -> pd.DataFrame:
    if result.command in ("run", "train"):
        return pd.DataFrame([_last_values(result, _names(result))])
    if result.command != "sweep":
        return result.table.dropna(axis="columns", how="all")
    keys = result.table.set_index("folder")[list(result.summary["keys"])]
    values = {run.folder.name: _last_values(run, _names(run)) for run in result.runs}
    return keys.join(pd.DataFrame.from_dict(values, orient="index")).fillna("")


def summary_html(result: Output) -> str:
    folder, summary = result.folder, result.summary
    if folder.is_relative_to(Path.cwd()):
        folder = folder.relative_to(Path.cwd())
    parts = [f"<b>{result.command}</b> in <code>{html.escape(str(folder))}</code>, "]
    parts.append(html.escape(str(summary.get("status"))))
    try:
        parts.append(_table(result).to_html(index=False, max_rows=24, na_rep="", border=0))
    except (ResultError, IndexError):
        parts.append(", with no rows to show")
    notes = [
        f"extrapolated {name}: {with_error(summary[key], summary.get(f'{name}_uncertainty'))}"
        for name in ("risk", "energy")
        if summary.get(key := f"extrapolated_{name}") is not None
    ]
    if summary.get("risk_rate") is not None:
        notes.append(f"the risk's error goes as the width to the power {summary['risk_rate']:.2f}")
    if "error" in summary:
        notes.append(f"error: {summary['error']}")
    warnings = summary.get("warnings", [])
    notes += [f"warning: {text}" for text in warnings[:MOST_WARNINGS]]
    if len(warnings) > MOST_WARNINGS:
        notes.append(f'{len(warnings) - MOST_WARNINGS} more are in summary["warnings"]')
    parts += [f"<div>{html.escape(note)}</div>" for note in notes]
    return f"<div>{''.join(parts)}</div>"
