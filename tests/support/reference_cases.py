"""Holds a run to the NAME.expected.json beside its case, where each value is [reference, bound].

A case's demand is `right` (within the bound), `calm` (also no warning, and a stated error that
covers the true one closely) or `honest` (a stated error that covers it, or none and a warning).
"""

import json

import numpy as np

from program import ROOT, history, mirrorflow, summary


def cases_in(folder):
    cases = sorted((ROOT / "tests" / "reference" / folder).glob("*.toml"))
    assert cases
    return cases


def assert_holds(case, folder):
    expected = json.loads(case.with_suffix(".expected.json").read_text())
    words = (expected.get("command", "run"), case, "-o", folder, *expected.get("options", []))
    mirrorflow(*words, settings={"output.frames": False})
    found = summary(folder)
    if "risk" in expected:
        value, doubt = expected["risk"]
        error = abs(found["extrapolated_risk"] - value)
        return assert_honest(error - doubt, found["risk_uncertainty"], found)

    assert found["steps"] <= expected.get("most_steps", np.inf)
    rows = history(folder)
    for wanted in expected["rows"]:
        (row,) = rows[rows["time"] == wanted.pop("time")]
        for column, (value, bound) in wanted.items():
            error = np.inf if value is None else abs(row[column] - value)
            if expected["demand"] == "honest":
                assert_honest(error - bound, found["errors"][column], found)
                continue
            assert error <= bound, column
            if expected["demand"] == "calm":
                assert found["warnings"] == []
                assert error - bound / 20 <= found["errors"][column] <= 10 * bound, column


def assert_honest(error, stated, found):
    assert found["warnings"] if stated is None else error <= stated
