"""Data as the arrays of a .npz file. At the start h(x) is the point θ times x."""

import json

import numpy as np
import pytest

from program import history, mirrorflow, summary, table
from run_folder import has_cause, is_error

X = np.random.default_rng(0).integers(0, 50, (7, 3))
THETA, SIGNS, WEIGHTS = np.array([0.02, -0.01, 0.03]), np.array([1, -1] * 3 + [1]), np.arange(7)
CASE = """
unit = { type = "ridge", activation = "linear" }
loss.type = "squared"
data.file = "d.npz"
initial = { type = "point", at = [0.02, -0.01, 0.03] }
scheme.method = "characteristics"
output = { frames = false, errors = false }
time.end = 0
"""


def run(folder, *words, save=np.savez, settings=None, ranks=1, status=0, **arrays):
    (folder / "case.toml").write_text(CASE)
    save(folder / "d.npz", **arrays)
    line = ["run", folder / "case.toml", "-o", folder / "out", *words]
    return mirrorflow(*line, settings=settings, ranks=ranks, status=status)


@pytest.mark.parametrize(
    ("inputs", "y", "options"),
    [
        (X.astype(np.uint8), SIGNS, {"save": np.savez_compressed}),
        (np.asfortranarray(X, np.float32), SIGNS[:, None] > 0, {"ranks": 2}),
        (X.astype(float), np.where(SIGNS > 0, "θέση", "άρνηση"), {}),
        (X.astype(np.int16), SIGNS.astype("S"), {}),
    ],
)
def test_any_layout_and_type_gives_the_same_risk(inputs, y, options, tmp_path):
    run(tmp_path, X=inputs, y=y, weight=WEIGHTS, **options)
    risk = np.average((X @ THETA - SIGNS) ** 2, weights=WEIGHTS) / 2
    assert history(tmp_path / "out")["risk"] == pytest.approx([risk], rel=1e-13)


def test_names_choose_the_features_of_test_rows_and_predictions_in_either_kind_of_file(tmp_path):
    wide = np.column_stack([X[:, 2], np.full(7, np.nan), X[:, :2]])
    np.savetxt(tmp_path / "t.csv", np.c_[SIGNS, X], delimiter=",", header="y,a,b,c", comments="")
    keys = {"data.features": ["a", "b", "c"], "data.test_file": "t.csv"}
    run(tmp_path, X=wide, y=SIGNS, names=["c", "unused", "a", "b"], settings=keys)
    (row,) = history(tmp_path / "out")
    assert row["risk"] == row["test_risk"] == pytest.approx(np.mean((X @ THETA - SIGNS) ** 2) / 2)
    for name in ("d.npz", "t.csv"):
        out = tmp_path / f"{name}.out"
        mirrorflow("predict", tmp_path / "out", "--data", tmp_path / name, "-o", out)
        assert table(out)["prediction"] == pytest.approx(X @ THETA)


def test_rows_with_gaps_may_be_dropped(tmp_path):
    run(tmp_path, X=X, y=[np.nan, *SIGNS[1:]], settings={"data.missing": "drop"})
    risk = np.mean((X @ THETA - SIGNS)[1:] ** 2) / 2
    assert history(tmp_path / "out")["risk"] == pytest.approx([risk])


def save_damaged(path, **arrays):
    np.savez(path, **arrays)
    path.write_bytes(path.read_bytes().replace(X.tobytes(), X[::-1].tobytes()))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": X, "y": SIGNS}, {"code": "bad-array", "missing": "X"}),
        (
            {"X": X, "y": SIGNS[1:]},
            {"code": "size-mismatch", "array": "y", "shape": "6 x 1", "expected": "7 x 1"},
        ),
        ({"X": X[None], "y": SIGNS}, {"code": "bad-array", "array": "X"}),
        (
            {"X": X, "y": SIGNS.astype(object)},
            {"code": "bad-array", "array": "y", "found": "Python objects"},
        ),
        ({"X": X.astype(">f8"), "y": SIGNS}, {"code": "bad-array", "array": "X"}),
        ({"X": X[:0], "y": SIGNS[:0]}, {"code": "over-limit", "array": "X", "rows": 0}),
        (
            {"X": np.where(X == X[4, 1], np.nan, X), "y": SIGNS},
            {"code": "missing-value", "row": 4, "column": 1},
        ),
        ({"X": X, "y": SIGNS, "save": save_damaged}, {"code": "damaged-file"}),
        (
            {"save": lambda path: path.write_text("x,y\n1,2\n")},
            {"code": "damaged-file", "expected": "numpy.savez"},
        ),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(arrays, cause, tmp_path):
    assert has_cause(run(tmp_path, "--events", status=2, **arrays), cause)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("ranks", [1, 2])
def test_events_are_lines_of_json(ranks, tmp_path):
    keys = {"time.end": 1e-3, "time.stop_risk": 1e-9}
    done = run(tmp_path, "--events", X=X, y=SIGNS, settings=keys, ranks=ranks)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert {event.pop("event") for event in events} == {"note", "line", "progress", "diagnostic"}
    assert [event for event in events if "code" in event] == summary(tmp_path / "out")[
        "diagnostics"
    ]
    refused = run(tmp_path, "--events", X=X, y=SIGNS, ranks=ranks, status=2)
    assert is_error(refused, "folder-taken")


def test_a_file_is_its_own_test_file_whatever_the_order_of_the_features(tmp_path):
    keys = {"data.features": [3, 1, 2], "data.test_file": "d.npz"}
    run(tmp_path, X=X[:, [1, 2, 0]], y=SIGNS, settings=keys)
    (row,) = history(tmp_path / "out")
    assert row["risk"] == row["test_risk"] == pytest.approx(np.mean((X @ THETA - SIGNS) ** 2) / 2)
    mirrorflow("predict", tmp_path / "out", "--data", tmp_path / "d.npz", "-o", tmp_path / "h.csv")
    assert table(tmp_path / "h.csv")["prediction"] == pytest.approx(X @ THETA)


def test_a_large_table_is_not_in_memory_twice(tmp_path):
    """Its doubles take 125 MB, and the same run on a few rows shows what else there is."""
    random = np.random.default_rng(0)
    x = random.integers(0, 256, (20_000, 784), dtype=np.uint8)
    (tmp_path / "case.toml").write_text(
        """
        unit = { type = "ridge", activation = "tanh" }
        loss.type = "squared"
        data = { file = "d.npz", standardize = true }
        initial = { type = "gaussian", std = 0.05 }
        scheme.points = 32
        time.end = 0
        output = { frames = false, errors = false }
        """
    )
    peaks = []
    for rows in (100, len(x)):
        np.savez(tmp_path / "d.npz", X=x[:rows], y=x[:rows, 0] / 256)
        mirrorflow("run", tmp_path / "case.toml", "-o", tmp_path / str(rows))
        peaks.append(summary(tmp_path / str(rows))["peak_memory_bytes"])
    assert 0.9 < (peaks[1] - peaks[0]) / (8 * x.size) < 1.5
