"""The runs that a figure is of: one, a sweep's, or a list of results and folders."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd
from matplotlib.cbook import flatten

from mirrorflow._errors import ResultError
from mirrorflow._figures.settings import SEEDS, distinguishing_keys, settings_of
from mirrorflow._output.folder import Output

Folder: TypeAlias = Output | str | os.PathLike[str]
Source: TypeAlias = Folder | Iterable[Folder]


def loaded(*sources: Source) -> list[Output]:
    folders = flatten(sources, lambda each: isinstance(each, Output | str | os.PathLike))
    results = [each if isinstance(each, Output) else Output.open(each) for each in folders]
    if not results:
        raise ValueError("name at least one result folder")
    return results


def runs_of(source: Source, purpose: str) -> list[Output]:
    """Runs and trainings, with each sweep replaced by its finished runs."""
    runs: list[Output] = []
    for result in loaded(source):
        if result.command not in ("run", "train", "sweep"):
            raise ResultError(
                f"{purpose} needs folders of `run`, `train` or `sweep`, "
                f"but `{result.command}` wrote {result.folder}"
            )
        if not result.runs:
            raise ResultError(f"the sweep in {result.folder} has no runs to draw yet")
        runs += result.runs
    return runs


def single(source: Source, purpose: str, commands: Sequence[str] = ("run", "train")) -> Output:
    result, *others = loaded(source)
    if others or result.command not in commands:
        found = (
            f"not {1 + len(others)}" if others else f"but `{result.command}` wrote {result.folder}"
        )
        kinds = " or ".join(f"`{command}`" for command in commands)
        raise ResultError(f"{purpose} needs one folder of {kinds}, {found}")
    return result


def varied(source: Source, keys: Sequence[str] = ()) -> dict[str, list[Any]]:
    """Each run's value of the `keys`, and then of the other keys that vary.

    A sweep says which those are. For a list they are found from the cases.
    """
    results = loaded(source)
    runs = runs_of(results, "a figure against a key")
    cases = [settings_of(run) for run in runs]
    values: dict[str, list[Any]]
    if len(results) == 1 and results[0].command == "sweep":
        table = results[0].table.set_index("folder").loc[[run.folder.name for run in runs]]
        table = table[list(results[0].summary["keys"])]
        # The limit has no options of a training.
        values = {str(k): [None if pd.isna(v) else v for v in each] for k, each in table.items()}
        # With a warm start a value may come again, and then has another history behind it.
        visits = table.groupby(list(values), dropna=False).cumcount() + 1
        if visits.max() > 1:
            values["visit"] = visits.tolist()
    else:
        values = {
            key: [case.get(key) for case in cases] for key in distinguishing_keys(cases, keys)
        }
    for key in keys:
        if key not in values and not any(key in case for case in cases):
            raise ResultError(
                f'the runs have no key "{key}". They vary: {", ".join(values) or "none"}'
            )
    values = {key: values.get(key, [case.get(key) for case in cases]) for key in keys} | values
    if "width" in values:
        values["width"] = [case.get("width", math.inf) for case in cases]  # a run is the limit
    return values


def grouped(values: Mapping[str, list[Any]], count: int) -> list[list[int]]:
    """The places of the runs that have the same value of each key, in order of appearance."""
    rows = [repr([each[k] for each in values.values()]) for k in range(count)]
    return [[k for k in range(count) if rows[k] == row] for row in dict.fromkeys(rows)]


def without_seeds(
    values: Mapping[str, list[Any]], chosen: Sequence[str] = (), least: int = 0
) -> dict[str, list[Any]]:
    """Seeds are averaged over, unless they were chosen or fewer than `least` keys would be left."""
    kept = dict(values)
    for key in SEEDS:
        if key not in chosen and len(kept) > least:
            kept.pop(key, None)
    return kept
