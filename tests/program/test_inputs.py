"""Tables and formulas as people write them. Each expected.json says where its values come from."""

import json

import numpy as np
import pytest

from program import ROOT, history, mirrorflow, solve, summary
from run_folder import has_cause

CASES = ROOT / "tests" / "reference" / "inputs"

# For each case that is in doubt: its cause, and the setting or the edit that settles it.
DOUBTS = {
    "aligned-gap": (
        {"code": "doubtful-row", "row": 6, "cure_key": "data.ragged"},
        ("m5          ", "m5   NA     "),
    ),
    "split-cost": (
        {"code": "doubtful-row", "row": 4, "cure_key": "data.ragged"},
        ("1,250", '"1,250"'),
    ),
    "ditto": (
        {"code": "doubtful-row", "row": 3, "cure_key": "data.keep_rows"},
        (',"\n', ",North\n"),
    ),
    "bottom-line": (
        {"code": "doubtful-row", "row": 10, "cure_key": "data.skip_rows"},
        {"data.skip_rows": [10]},
    ),
    "numbered-columns": (
        {"code": "doubtful-row", "row": 1, "cure_key": "data.header"},
        {"data.header": True},
    ),
    "struck-row": (
        {"code": "doubtful-row", "row": 5, "cure_key": "data.comments"},
        {"data.comments": True},
    ),
    "between": (
        {"code": "bad-formula", "expected": "&&"},
        {"initial.density": "(0.5 < theta1 && theta1 < 2) * exp(-theta2^2)"},
    ),
    "hinge": (
        {"code": "bad-formula", "found": "0,5", "expected": "point"},
        {"energy.confinement": "max(0, theta1 - 0.5)^3 + theta2^2"},
    ),
}


@pytest.mark.parametrize("case", sorted(CASES.glob("*.toml")), ids=lambda case: case.stem)
def test_an_input_is_read_rightly_or_refused_until_it_is_settled(case, tmp_path):
    cause, settings = DOUBTS.get(case.stem, (None, {}))
    if cause:
        assert has_cause(
            mirrorflow("run", case, "-o", tmp_path / "run", "--events", status=2), cause
        )
    if isinstance(settings, tuple):
        edited = tmp_path / "edited.csv"
        edited.write_text(case.with_suffix(".csv").read_text().replace(*settings))
        settings = {"data.file": str(edited)}
    first = solve(case, tmp_path / "run", settings)[0]
    (expected,) = json.loads(case.with_suffix(".expected.json").read_text())["rows"]
    assert first["time"] == expected.pop("time")
    for column, (value, bound) in expected.items():
        assert first[column] == pytest.approx(value, abs=bound)


def test_a_run_says_which_rows_and_columns_it_used(tmp_path):
    result = mirrorflow("run", CASES / "spaced-title.toml", "-o", tmp_path)
    note = (
        "spaced-title.csv: read 8 rows, from row 2 to row 9, below the header in row 1. "
        'Features: columns 2 ("x1"), 3 ("x2"). Label: column 4 ("y").'
    )
    assert note in " ".join(result.stdout.split())
    assert note in summary(tmp_path)["notes"]


@pytest.mark.parametrize(
    "words",
    [
        ["sweep", "--vary", "time.end=0.1,0.2"],
        ["sweep", "--vary", "width=5,6"],
        ["converge", "--cells", "12,16"],
        ["compare", "--widths", "5,10", "--seeds", "2"],
        ["train", "--width", "5"],
    ],
    ids=" ".join,
)
def test_every_other_command_says_so_once(words, tmp_path):
    settings = {"time.end": 0.4, "output.frames": False, "mesh.cells": 16}
    line = [words[0], CASES / "spaced-title.toml", *words[1:], "-o", tmp_path]
    assert mirrorflow(*line, settings=settings).stdout.count("spaced-title.csv: read 8 rows") == 1


def test_a_confinement_may_end_at_a_wall(tmp_path):
    """Under V = theta^1.5, sqrt(theta) falls at the rate 3/4."""
    case = tmp_path / "case.toml"
    case.write_text(
        'energy.confinement = "theta1^1.5"\n'
        'initial = { type = "gaussian", mean = [1.5, 0], std = [0.2, 0.5] }\n'
        "mesh = { lower = [0, -3], upper = [3, 3], cells = [96, 16] }\n"
        "scheme.order = 4\ntime.end = 0.4\n"
    )
    mirrorflow("run", case, "-o", tmp_path / "run")
    z, weights = np.polynomial.hermite_e.hermegauss(12)
    exact = np.average((np.sqrt(1.5 + 0.2 * z) - 0.75 * 0.4) ** 2, weights=weights)
    assert history(tmp_path / "run")["mean_1"][-1] == pytest.approx(exact, abs=1e-5)
