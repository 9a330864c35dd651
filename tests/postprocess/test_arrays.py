"""Arrays and pandas objects as data. With a linear unit, the answers are those of least squares."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import mirrorflow
import program

START = np.array([0.5, -0.25])
CASE = {
    "unit": {"type": "ridge", "activation": "linear"},
    "loss": {"type": "squared"},
    "initial": {"type": "gaussian", "mean": START, "std": 0.3},
    "mesh": {"lower": -3, "upper": 3, "cells": 48},
    "time": {"end": 0.5},
}
RANDOM = np.random.default_rng(1)
X, OTHER = RANDOM.normal(size=(20, 2)), RANDOM.normal(size=(7, 2))
Y, OTHER_Y = RANDOM.normal(size=20), RANDOM.normal(size=7)
TABLE = pd.DataFrame(X, columns=["a", "b"], index=range(100, 120))
WORDS = np.where(Y > 0, "cat", "dog")


def mean_at(time, X, y, weights=None):
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    moments = X.T * shares @ X
    best = np.linalg.solve(moments, X.T * shares @ y)
    return best + expm(-time * moments) @ (START - best)


def last_mean(result):
    return result.history[["mean_1", "mean_2"]].iloc[-1]


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_form_of_the_same_data_gives_the_same_run():
    odd = ['cost, in "$"; net', "θ\t1"]
    forms = [
        ((X, Y), {}),
        ((X.tolist(), Y[:, None]), {}),
        ((pd.DataFrame(X), pd.Series(Y, dtype="Float64")), {}),
        ((TABLE.set_axis(odd, axis=1), pd.DataFrame({odd[0]: Y})), {}),
        (TABLE.assign(y=Y, note="Total"), {"data.label": "y", "data.features": ["a", "b"]}),
    ]
    first, *others = (mirrorflow.run(CASE, keys, data=data) for data, keys in forms)
    assert_allclose(last_mean(first), mean_at(0.5, X, Y), atol=1e-3)
    assert all(other.history.equals(first.history) for other in others)
    assert others[2].case["data"]["features"] == odd
    repeated = program.solve(first.folder / "case.toml", "again")
    assert repeated["risk"].tolist() == first.history["risk"].tolist()
    # The same arrays in two folders are one case.
    assert mirrorflow.panels.history([first, others[0]])[0].get_label() == "case"


def test_weights_words_and_a_row_that_looks_like_a_total():
    inputs = np.vstack([X, X.sum(axis=0)])
    weights = np.append(np.arange(20) / 200, 0.95)
    for labels, keys in (
        (np.append(WORDS, "cat"), {"data.positive": "cat"}),
        (np.append(Y, 1) > 0, {}),
    ):
        result = mirrorflow.run(CASE, keys, data=(inputs, labels, weights))
        expected = mean_at(0.5, inputs, np.sign(np.append(Y, 1)), weights)
        assert_allclose(last_mean(result), expected, atol=1e-3)


def test_arrays_replace_the_cases_own_data_and_may_drop_rows():
    x = np.where(np.arange(20) == 3, np.nan, X[:, 0])
    keys = {"data.missing": "drop", "mesh.cells": 16, "time.end": 0.1}
    result = mirrorflow.run(program.config("two-layer"), keys, data=(x, Y))
    assert set(result.examples["x_1"]) == set(np.delete(x, 3))


def test_stored_tables_follow_the_results(tmp_path):
    def stored():
        return {path.name: path.read_bytes() for path in tmp_path.glob("out/data/*")}

    with pytest.raises(mirrorflow.SolverError):
        mirrorflow.run(CASE, {"time.edn": 1}, data=(X, Y), output="out")
    assert not (tmp_path / "out").exists()
    mirrorflow.run(CASE, data=(X, Y), output="out")
    first = stored()
    for options, cause in (({}, "folder-taken"), ({"resume": True}, "other-case")):
        with pytest.raises(mirrorflow.SolverError) as caught:
            mirrorflow.run(CASE, data=(X, -Y), output="out", **options)
        assert caught.value.code == cause and stored() == first
    mirrorflow.run(CASE, {"time.end": 1}, data=(X, Y), output="out", resume=True)
    mirrorflow.run(CASE, data=(X, -Y), output="out", overwrite=True)
    assert len(stored()) == len(first) == 1
    assert stored().keys() != first.keys()


@pytest.mark.parametrize(
    ("data", "test", "cause"),
    [
        ((X, Y[:-1]), None, "y of data has 19 rows, but X has 20"),
        ((X[None], Y), None, r"X of data must have the shape .* not \(1, 20, 2\)"),
        ((X, X[..., None]), None, r"y of data must have the shape .*, not \(20, 2, 1\)"),
        (([[1, 2], [3]], [1, 2]), None, "rows of X of data differ in length"),
        ((X[:0], Y[:0]), None, "X of data is empty"),
        ((TABLE.mask(TABLE == X[4, 1]), Y), None, "X of data has NaN in row 104, column 'b'"),
        ((np.ma.masked_equal(X, X[4, 1]), Y), None, "X of data has NaN in row 4, column 1"),
        ((X, np.where(Y == Y[2], np.inf, Y)), None, "y of data has an infinite value in row 2"),
        ((X, [None, *WORDS[1:]]), None, "y of data has NaN in row 0"),
        ((X * 1j, Y), None, "does not hold real numbers"),
        ((TABLE.assign(b="text"), Y), None, "column 'b' of X of data does not hold real numbers"),
        ((TABLE[["a", "a"]], Y), None, "two columns called 'a'"),
        ((X, ["Cat", *WORDS[1:]]), None, "'Cat' and 'cat'"),
        ((X, Y, -np.ones(20)), None, "weights of data is negative"),
        ((TABLE, TABLE["a"][::-1]), None, "same index in different orders"),
        (TABLE, None, 'set "data.label"'),
        (X, None, r"data must be \(X, y\)"),
        ((TABLE, Y), (TABLE[["a"]], Y), 'test has no column "b"'),
        ((X, Y), (X[:, :1], Y), r"X of test has 1 column\(s\), but there are 2"),
        ((X, WORDS), (X[:1], ["bird"]), 'the label "bird" is not among those of the'),
        (None, (X, Y), "test without data needs"),
    ],
)
def test_faults_are_named_before_anything_is_written(data, test, cause, tmp_path):
    with pytest.raises((ValueError, TypeError), match=cause):
        mirrorflow.run(CASE, data=data, test=test)
    assert list(tmp_path.iterdir()) == []


def test_the_solvers_messages_name_the_argument_and_not_its_file():
    with pytest.raises(mirrorflow.SolverError, match="third value") as caught:
        mirrorflow.run(CASE, {"loss.type": "logistic"}, data=(X, Y))
    assert ".csv" not in str(caught.value)


def test_the_solvers_messages_count_rows_as_python_does():
    labels = np.where(np.arange(20) == 11, "bird", WORDS)
    with pytest.raises(mirrorflow.SolverError, match=r'^data, row 11 .*, column "y": .*"bird"'):
        mirrorflow.run(CASE, data=(X, labels))


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_a_folder_with_its_tables_can_be_moved(command, tmp_path):
    options = {"vary": {"time.end": [0.5]}} if command == "sweep" else {}
    rows = {"data": (X, Y), "test": (OTHER, OTHER_Y)}
    getattr(mirrorflow, command)(CASE, output="out", **rows, **options)
    (run,) = mirrorflow.load((tmp_path / "out").rename(tmp_path / "moved")).runs
    assert mirrorflow.run(run.case).history.equals(run.history)
    case = run.folder / "case.toml"
    program.mirrorflow("run", case, "-o", run.folder, "--resume", settings={"time.end": 1})
    assert_allclose(last_mean(mirrorflow.load(run.folder)), mean_at(1, X, Y), atol=1e-3)


@pytest.mark.parametrize("command", [mirrorflow.run, mirrorflow.train])
def test_a_split_that_leaves_one_class_to_train_on_is_warned_of(command):
    """At the start h = 1, so the risk is log(1 + e) exactly if every training label is -1."""
    case = {
        "unit": {"type": "affine", "activation": "linear"},
        "loss": {"type": "logistic"},
        "initial": {"type": "point", "at": [0, 0, 1]},
        "scheme": {"method": "characteristics", "points": 16},
        "output.frames": False,
        "time.end": 0,
    }
    seen = set()
    for seed in range(5):
        keys = {"data.test_fraction": 0.5, "data.seed": seed}
        with warnings.catch_warnings(action="ignore"):
            result = command(case, keys, data=(X[:10], ["yes"] + 9 * ["no"]), quiet=True)
        seen.add(alone := bool(abs(result.history["risk"][0] - np.logaddexp(0, 1)) < 1e-9))
        assert alone == any(
            each["code"] == "one-class" and each["fields"]["label"] == '"yes"'
            for each in result.summary["diagnostics"]
        )
    assert seen == {True, False}


def test_many_long_names_reach_the_solver():
    names = [f"{k} {'reflectance ' * 8}" for k in range(1800)]
    table = pd.DataFrame(np.random.default_rng(2).normal(size=(3, 1800)), columns=names)
    keys = {"initial": {"type": "point", "at": 0.5}, "time.end": 0, "output.errors": False}
    case = {name: CASE[name] for name in ("unit", "loss")} | keys
    result = mirrorflow.run(case, {"data.features": names}, data=(table, Y[:3]), quiet=True)
    assert_allclose(result.predict(table[names[::-1]]), table.sum(axis=1) / 2)
