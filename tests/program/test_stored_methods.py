"""Folders of each method and scheme, as the second release of format 1 wrote them.

unbroken.json has what that release found when it ran each stopped case to its end.
"""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import mirrorflow as library
from program import ROOT, history, mirrorflow, summary, table
from run_folder import contents

STORED = ROOT / "tests" / "fixtures" / "folders-format-1b"
UNBROKEN = json.loads((STORED / "unbroken.json").read_text())


def resumed(name, tmp_path, *words, command="run", case="case.toml", **options):
    folder = shutil.copytree(STORED / name, tmp_path / name)
    mirrorflow(command, STORED / name / case, "-o", folder, "--resume", *words, **options)
    return folder


@pytest.mark.parametrize("name", UNBROKEN)
def test_a_stopped_run_ends_as_it_would_have(name, tmp_path):
    folder = resumed(name, tmp_path, ranks=1 + 2 * (len(name) % 2))
    found, expected = summary(folder), UNBROKEN[name]
    assert contents(folder)["history.csv"].startswith(contents(STORED / name)["history.csv"])
    assert set(summary(STORED / name)["warnings"]) <= set(found["warnings"])
    for column, error in expected["errors"].items():
        assert (found["errors"][column] is None) == (error is None), column
        if expected["final"][column] is not None:
            gap = abs(found["final"][column] - expected["final"][column])
            assert gap <= (1e-6 if error is None else error / 10), column
    result = library.load(folder)
    for series in (result.frames, result.particles):
        assert [frame.time for frame in series] in ([], [0, 0.25, 0.5, 0.75, 1])


def test_a_steady_state_is_a_start(tmp_path):
    start = f'initial={{type = "run", folder = "{STORED / "steady"}"}}'
    mirrorflow("run", STORED / "steady/case.toml", "--set", start, "-o", tmp_path)
    assert history(tmp_path)["risk"] == pytest.approx(history(STORED / "steady")["risk"][-1], 1e-6)


@pytest.mark.parametrize(
    ("name", "option"), [("study", "--cells=24,32,48"), ("points-study", "--points=64,128,256")]
)
def test_a_study_gains_a_level(name, option, tmp_path):
    risks = table(resumed(name, tmp_path, option, command="converge") / "convergence.csv")["risk"]
    assert len(risks) == 3
    np.testing.assert_allclose(risks[:2], table(STORED / name / "convergence.csv")["risk"], 1e-6)


def test_a_comparison_on_points_gains_a_width(tmp_path):
    stored = STORED.with_name("comparison-format-1b")
    folder = shutil.copytree(stored, tmp_path / "comparison")
    words = ("--widths=10,20,40", "--seeds=2", "-o", folder, "--resume")
    mirrorflow("compare", stored / "case.toml", *words)
    rows = table(folder / "members.csv")
    assert list(rows["width"]) == [10, 10, 20, 20, 40, 40]
    assert list(rows["risk_error"][:4]) == list(table(stored / "members.csv")["risk_error"])
    assert summary(folder)["pde"]["risk"] == pytest.approx(summary(stored)["pde"]["risk"], 1e-9)


def test_a_warm_sweep_gains_a_member(tmp_path):
    words = ["--warm-start", "--vary=energy.weight_decay=0.1,0.2,0.3"]
    case = "energy.weight_decay=0.1/case.toml"
    rows = library.load(resumed("sweep", tmp_path, *words, command="sweep", case=case)).table
    stored = library.load(STORED / "sweep").table
    pd.testing.assert_frame_equal(rows[stored.columns][:2], stored)
    assert len(rows) == 3


def test_a_seeded_training_is_repeated(tmp_path):
    words = ["--width=50", "--seed=3", "--rows=10", "-o", tmp_path]
    mirrorflow("train", STORED / "training/case.toml", *words)
    stored, now = history(STORED / "training"), history(tmp_path)
    for column in stored.dtype.names:
        np.testing.assert_allclose(now[column], stored[column], rtol=0, atol=1e-12)


X = np.random.default_rng(1).normal(size=(12, 2)).round(3)
WORDS, TABLE = np.where(X[:, 0] > X[:, 1], "yes", "no"), pd.DataFrame(X, columns=["a", "b"])
ROWS = {
    "arrays": {"data": (X[:8], WORDS[:8]), "test": (X[8:], WORDS[8:])},
    "pandas": {
        "data": (TABLE[:8], X[:8, 0] ** 2, np.arange(8.0)),
        "test": (TABLE[8:][["b", "a"]], X[8:, 0] ** 2),
    },
}
CASE = {
    "unit": {"type": "ridge", "activation": "linear"},
    "loss": {"type": "squared"},
    "initial": {"type": "point", "at": [0.5, -0.25]},
    "scheme.method": "characteristics",
    "time.end": 1,
    "output.frames": False,
}


@pytest.mark.filterwarnings("ignore:this start has no density")
@pytest.mark.parametrize("name", ROWS)
def test_a_folder_that_python_wrote_goes_on_where_it_has_been_moved(name, tmp_path):
    stored = library.load(STORED / name)
    mean = stored.history[["mean_1", "mean_2"]].iloc[-1]
    np.testing.assert_allclose(stored.predict(TABLE), X @ mean, atol=1e-12)
    fresh = library.run(CASE, output=tmp_path / "fresh", quiet=True, **ROWS[name])
    in_shell = library.load(resumed(name, tmp_path, settings={"time.end": 1}))
    options = {"output": shutil.copytree(STORED / name, tmp_path / "copy"), "resume": True}
    other = ROWS[name] | {"data": (ROWS[name]["data"][0] + 1, *ROWS[name]["data"][1:])}
    with pytest.raises(
        library.SolverError,
    ) as caught:
        library.run(CASE, **options, **other)
    assert caught.value.code == "other-case"
    for run in (in_shell, library.run(CASE, **options, **ROWS[name])):
        gap = abs(run.history["test_risk"].iloc[-1] - fresh.history["test_risk"].iloc[-1])
        assert gap <= run.errors["test_risk"] + fresh.errors["test_risk"] < 1e-4
        mean = run.history[["mean_1", "mean_2"]].iloc[-1]
        np.testing.assert_allclose(run.predict(TABLE), X @ mean, atol=1e-12)
