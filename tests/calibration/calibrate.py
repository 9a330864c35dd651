"""Holds the errors that runs state against their true errors. scripts/calibrate runs it."""

import argparse
import json
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import default_cases
import dimension_cases
import noisy_cases
import numpy as np
import pandas as pd
import point_cases
import random_cases
from matplotlib.figure import Figure

from program import history, mirrorflow, summary

PROBLEMS = {
    "upwind": random_cases.problem,
    "characteristics": point_cases.problem,
    "noisy": noisy_cases.problem,
    "dimensions": dimension_cases.problem,
    "auto": default_cases.problem,
}


def text_of(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {text_of(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(text_of, value)) + "]"
    return json.dumps(value)


def toml_of(case):
    tables = (
        f"[{name}]\n" + "".join(f"{key} = {text_of(value)}\n" for key, value in table.items())
        for name, table in case.items()
    )
    return "\n".join(tables)


def solve(chosen, folder):
    (folder / "case.toml").write_text(toml_of(chosen.case))
    if chosen.rows is not None:
        names = "".join(f"x{k}," for k in range(1, chosen.rows.shape[1])) + "y"
        np.savetxt(folder / "rows.csv", chosen.rows, delimiter=",", header=names, comments="")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    mirrorflow("run", folder / "case.toml", "-o", folder / "out", settings={"output.frames": False})
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return {**summary(folder / "out"), "seconds": seconds, "first": history(folder / "out")[0]}


def scale_of(name, first, last):
    """As docs/accuracy.md defines it for the risk, the moments and the entropy."""
    kind, _, axis = name.partition("_")
    if kind == "entropy":
        return sum(key.startswith("mean_") for key in last)
    if kind not in ("mean", "var"):
        return max(abs(last[name] or 0), abs(first[name]) / 10)
    start, end = (np.sqrt(row[f"mean_{axis}"] ** 2 + row[f"var_{axis}"]) for row in (first, last))
    size = max(end, start / 10)
    return size if kind == "mean" else max(last[name], size**2 / 100)


def rows_of(seed, chosen, found, answer):
    """One for each number whose answer is known."""
    return [
        {
            "seed": seed,
            "family": chosen.family,
            "well_resolved": chosen.well_resolved,
            "warned": bool(found["warnings"]),
            "column": name,
            "stated": np.nan if found["errors"][name] is None else found["errors"][name],
            "true": np.nan if found["final"][name] is None else abs(found["final"][name] - value),
            "doubt": doubt,
            "scale": scale_of(name, found["first"], found["final"]),
            "seconds": found["seconds"],
        }
        for name, (value, doubt) in answer.items()
    ]


def measure(seed, method="upwind"):
    chosen = PROBLEMS[method](seed)
    with tempfile.TemporaryDirectory() as folder:
        return rows_of(seed, chosen, solve(chosen, Path(folder)), chosen.answer())


def figures(table):
    """A stated error is short only by what the answer's own doubt cannot explain, and the median is
    over the numbers whose true error is clear of that doubt."""
    stated = table.dropna(subset="stated")
    shortfall = (stated["true"] - stated["doubt"]) / stated["stated"]
    clear = stated[stated["true"] > 2 * stated["doubt"]]
    runs = table.groupby("seed").first()
    return {
        "runs": len(runs),
        "runs with bounds": stated["seed"].nunique(),
        "bounds": len(stated),
        "share of runs covered in every number": (shortfall <= 1)
        .groupby(stated["seed"])
        .all()
        .mean(),
        "share of numbers covered": (shortfall <= 1).mean(),
        "largest true over stated": shortfall.max(skipna=False),
        "median stated over true": (clear["stated"] / clear["true"]).median(),
        "well-resolved runs": int(runs["well_resolved"].sum()),
        "share of those that warn": runs[runs["well_resolved"]]["warned"].mean(),
        "missing bounds without a warning": int((table["stated"].isna() & ~table["warned"]).sum()),
    }


def figures_of_defaults(table):
    """For cases that leave the numerics to the program. An entropy may be left empty, with a note,
    and then counts as disowned."""
    found = figures(table.dropna(subset="true"))
    seconds = table.groupby("seed")["seconds"].first()
    right = table["true"] - table["doubt"] <= 1e-3 * table["scale"]
    return {
        **{
            name: value
            for name, value in found.items()
            if "resolved" not in name and "warn" not in name
        },
        "share of runs that warn": table.groupby("seed")["warned"].first().mean(),
        "share within a thousandth of their scale": right.mean(),
        "share disowned": table["stated"].isna().mean(),
        "median seconds": seconds.median(),
        "most seconds": seconds.max(),
    }


def misses(found):
    chosen = "share disowned" in found
    holds = {
        "share of runs covered in every number": lambda value: value >= 0.99,
        "largest true over stated": lambda value: value <= 3,
        "median stated over true": lambda value: value <= (4 if chosen else 10),
        "share of those that warn": lambda value: value <= 0.05,
        "missing bounds without a warning": lambda value: value == 0,
        "share within a thousandth of their scale": lambda value: value >= 0.97,
        "share disowned": lambda value: value <= 0.01,
    }
    return [name for name, value in found.items() if name in holds and not holds[name](value)]


def draw(table, path):
    figure = Figure(figsize=(6.4, 5.4), layout="constrained")
    axes = figure.subplots()
    clear = table[table["true"] > 2 * table["doubt"]].dropna(subset="stated")
    for family, part in clear.groupby("family"):
        axes.loglog(part["true"], part["stated"], ".", markersize=4, alpha=0.7, label=family)
    ends = np.array([clear["true"].min(), clear["true"].max()])
    axes.loglog(ends, ends, "k-", linewidth=1, label="stated = true")
    axes.loglog(ends, 10 * ends, "k:", linewidth=1, label="10 times that")
    axes.set(xlabel="true error", ylabel="stated error")
    axes.legend(loc="lower right", markerscale=2, frameon=False)
    figure.savefig(path, dpi=120)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=PROBLEMS, default="upwind")
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--first", type=int, default=1000, help="the first case's seed")
    parser.add_argument("--output", type=Path, default=Path("results/calibration"))
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        seeds = range(options.first, options.first + options.cases)
        parts = pool.map(partial(measure, method=options.method), seeds)
        table = pd.DataFrame([row for part in parts for row in part])
    options.output.mkdir(parents=True, exist_ok=True)
    table.to_csv(options.output / "calibration.csv", index=False)
    draw(table, options.output / "calibration.png")
    found = (figures_of_defaults if options.method == "auto" else figures)(table)
    for name, value in found.items():
        print(f"{name:42}{value:.4g}{'  MISSED' if name in misses(found) else ''}")
    return 1 if misses(found) else 0


if __name__ == "__main__":
    sys.exit(main())
