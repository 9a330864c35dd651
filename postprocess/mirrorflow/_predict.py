"""The program's command `predict`."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mirrorflow import _tables
from mirrorflow._errors import ResultError, solver_error, warn
from mirrorflow._output.folder import STUDIES, Output
from mirrorflow._solver import Wording, solve
from mirrorflow._types import Array


def predict(result: Output, X: Any, time: float | None) -> Array:
    if result.command not in ("run", "train"):
        raise ResultError(
            f"only a run or a training predicts, and not `{result.command}`"
            + ": take one of its .runs" * (result.command in STUDIES)
        )
    if "data" not in result.case:
        raise ResultError(f"the case in {result.folder} has no data, and so no prediction")
    inputs = _tables.inputs_of(X, "X", result.summary.get("data", {}).get("feature_names"))
    with tempfile.TemporaryDirectory() as scratch:
        rows, answers = Path(scratch, "rows.npz"), Path(scratch, "answers.csv")
        np.savez(rows, **inputs.arrays())
        words = ["predict", str(result.folder), f"--data={rows}", f"--output={answers}", "--quiet"]
        words += [] if time is None else [f"--time={time}"]
        outcome = solve(words, Wording({f"X of {rows}": "X", str(rows): "X"}))
        for warning in outcome.warnings:
            warn(warning)
        if outcome.status != 0:
            raise solver_error(outcome.error, outcome.status)
        table = pd.read_csv(answers, dtype=object)  # since Python reads every digit
        h = table.drop(columns="class", errors="ignore").to_numpy().astype(float)
        return h[:, 0] if h.shape[1] == 1 else h
