"""`predict` gives h(x) for new rows, in the units of the training file."""

import shutil

import numpy as np
import pytest

from linear_problem import METHODS, RAW, TEST, TRAIN, X, Y, run, write_case
from program import config, history, mirrorflow, summary, table
from run_folder import contents, error_of, has_cause, read_grid

NETWORK = {"unit.activation": "tanh", "unit.scale": 2, "loss.type": "logistic"}
FRAMES = {"output.frames": True, "output.times": [0.7], "mesh.cells": 48}


def predicted(folder, data, *words, **options):
    out = data.with_name("out.csv")
    mirrorflow("predict", folder, "--data", data, "-o", out, "--overwrite", *words, **options)
    return table(out)["prediction"]


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    root = tmp_path_factory.mktemp("linear")
    run(write_case(root), root / "run", "upwind", FRAMES)
    return root / "run"


@pytest.mark.parametrize(
    ("method", "more"),
    [
        *((method, {}) for method in [*METHODS, "train"]),
        ("upwind", {"mesh.coordinates": "mirror", "potential.type": "power", "potential.p": 1.5}),
        ("upwind", {"unit.activation": "relu", "scheme.order": 4}),
        ("upwind", {"energy.temperature": 0.1}),
    ],
)
def test_the_test_risk_is_the_mean_loss_of_the_predictions(method, more, tmp_path):
    run(write_case(tmp_path), tmp_path / "a", method, NETWORK | FRAMES | more, ranks=2)
    (tmp_path / "train.csv").unlink()
    folder = (tmp_path / "a").rename(tmp_path / "moved")
    rows = history(folder)
    for time, words in ((0.7, ["--time", 0.7]), (2, [])):
        h = predicted(folder, tmp_path / "test.csv", *words)
        loss = np.logaddexp(0, -Y[TEST] * h).mean()
        assert rows["test_risk"][rows["time"] == time] == pytest.approx([loss], abs=1e-9)


@pytest.mark.parametrize("std", [0.1, 0.5, 10], ids=["degree 20", "degree 40", "every point"])
def test_the_frames_picture_is_the_prediction_at_its_points(std, tmp_path):
    """A wider start gives a sharper h, which needs more Chebyshev points, and then all."""
    settings = {"unit.activation": "erf", "initial.std": std, "time.end": 0}
    settings |= {"output.frames": True, "output.errors": False, "data.standardize": False}
    case = write_case(tmp_path)
    for name, rows in (("train", TRAIN), ("test", TEST)):
        table_rows = np.column_stack([X[rows], Y[rows]])
        np.savetxt(tmp_path / f"{name}.csv", table_rows, "%.17g", ",", header="a,b,y", comments="")
    run(case, tmp_path / "a", "characteristics", settings, ranks=2)
    image = read_grid(tmp_path / "a" / "frames" / "prediction_000000.vti")
    points = [image.GetPoint(k)[:2] for k in range(image.GetNumberOfPoints())]
    np.savetxt(tmp_path / "grid.csv", points, "%.17g", ",", header="a,b", comments="")
    exact = predicted(tmp_path / "a", tmp_path / "grid.csv")
    error = np.abs(np.array(image.GetPointData().GetArray("prediction")) - exact).max()
    assert error < 1e-5
    assert (error < 1e-13) == (std == 10)


def test_the_standardisation_is_stored_to_the_last_digit(linear):
    data = summary(linear)["data"]
    assert data["features"] == ["tall", "tiny"]
    assert data["means"] == pytest.approx(RAW[TRAIN].mean(0), rel=1e-15)
    assert data["deviations"] == pytest.approx(RAW[TRAIN].std(0), rel=1e-14)


@pytest.mark.parametrize(
    ("header", "row", "words"),
    [
        ("tall,tiny\n", "{0},{1}", []),
        ("id;tiny;tall\n", "Total;{1};{0}", []),
        ("", "{0} {1}", []),
        ("b,c,a\n", "{1},7,{0}", ["--set", 'data.features=["a", "b"]']),
    ],
)
def test_a_linear_unit_predicts_by_its_mean(header, row, words, linear, tmp_path):
    (tmp_path / "new.csv").write_text(header + "\n".join(row.format(*x) for x in RAW))
    last = history(linear)[-1]
    expected = X @ [last["mean_1"], last["mean_2"]]
    assert predicted(linear, tmp_path / "new.csv", *words, ranks=2) == pytest.approx(
        expected, abs=1e-9
    )


def test_inputs_of_a_distribution_come_by_place_or_as_in_examples(tmp_path):
    run(config("linear"), tmp_path / "a", "upwind", {"mesh.cells": 32})
    examples = shutil.copy(tmp_path / "a" / "examples.csv", tmp_path / "new.csv")
    x, last = table(examples), history(tmp_path / "a")[-1]
    expected = x["x_1"] * last["mean_1"] + x["x_2"] * last["mean_2"]
    assert predicted(tmp_path / "a", examples) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        ("tall,other\n1,2\n", [], {"code": "no-such-column", "name": "tiny"}),
        ("1,2,3\n4,5,6\n", [], {"code": "size-mismatch", "columns": 3}),
        ("tall,tiny\n1,2\n3,NaN\n", [], {"code": "missing-value", "row": 3}),
        (
            "tall,tiny\n1,2\n",
            ["--time", "1"],
            {"code": "no-results", "option": "time", "nearest": "0, 0.7, 2"},
        ),
        (
            "tall,tiny\n1,2\n",
            ["--set", "data.features=tall"],
            {"code": "size-mismatch", "key": "data.features", "inputs": 2},
        ),
        ("tall,tiny\n1,2\n", ["--set", "time.end=1"], {"code": "unknown-key", "key": "time"}),
    ],
)
def test_bad_input_is_named_and_loses_nothing(text, words, cause, linear, tmp_path):
    (tmp_path / "new.csv").write_text(text)
    (tmp_path / "out.csv").write_text("kept")
    before = contents(tmp_path)
    files = ["--data", tmp_path / "new.csv", "-o", tmp_path / "out.csv", "--overwrite"]
    assert has_cause(mirrorflow("predict", linear, *files, *words, "--events", status=2), cause)
    assert contents(tmp_path) == before


def test_files_and_folders_that_will_not_do(linear, tmp_path):
    data = shutil.copy(linear.parent / "test.csv", tmp_path / "new.csv")

    def refusal(folder, out="out.csv", *words):
        line = ["predict", folder, "--data", data, "-o", tmp_path / out, "--events", *words]
        return error_of(mirrorflow(*line, status=2))["code"]

    assert refusal(linear, "new.csv", "--overwrite") == "input-at-risk"
    (tmp_path / "old.csv").write_text("kept")
    assert refusal(linear, "old.csv") == "folder-taken"
    assert refusal(tmp_path / "nowhere") == "no-results"
    copy = shutil.copytree(linear, tmp_path / "copy")
    last = max((copy / "states").iterdir())
    content = bytearray(last.read_bytes())
    content[100] ^= 1
    last.write_bytes(content)
    assert refusal(copy) == "damaged-file"
    shutil.rmtree(copy / "states")
    assert refusal(copy) == "no-results"
    run(config("gibbs"), tmp_path / "gibbs", "upwind", {"mesh.cells": 16, "time.end": 0})
    assert refusal(tmp_path / "gibbs") == "no-results"
    assert not (tmp_path / "out.csv").exists()
