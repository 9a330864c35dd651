"""New rows and test rows stay in line with the training table's columns.

The unit is linear and the run ends at its start, so h(x) is the mean of the start times x.
"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mirrorflow
import program
from run_folder import error_of

MEAN = np.array([0.8, -0.4, 0.25])
RANDOM = np.random.default_rng(7)
X = RANDOM.normal(size=(9, 3)).round(4)
Y = X @ MEAN + 0.1
CASE = {
    "unit": {"type": "ridge", "activation": "linear"},
    "loss": {"type": "squared"},
    "initial": {"type": "point", "at": MEAN},
    "scheme": {"method": "characteristics", "points": 16},
    "output": {"frames": False, "errors": False},
    "time.end": 0,
}
NAMES = {
    "words": ["Age", "Dose mg", "x-ray"],
    "numbers": [450, 550, 650],
    "counted": [0, 1, 2],
    "none": None,
}


def from_file(folder, header, more=None, **options):
    """The label comes first, and the case gives the features by their positions."""
    folder.mkdir(exist_ok=True)
    table = pd.DataFrame(np.column_stack([Y, X]), columns=header and ["y", *header])
    table.to_csv(folder / "train.csv", index=False, header=header is not None)
    data = {"type": "csv", "file": folder / "train.csv", "features": [2, 3, 4], "label": 1}
    if header == NAMES["counted"]:  # where those numbers would be taken for names
        data |= {"features": ["0", "1", "2"], "label": "y"}
    data |= {"header": header is not None} | (more or {})
    return mirrorflow.run(CASE | {"data": data}, output=folder / "run", quiet=True, **options)


def from_python(folder, header, **options):
    inputs = X if header is None else pd.DataFrame(X, columns=header)
    return mirrorflow.run(CASE, data=(inputs, Y), output=folder / "run", quiet=True, **options)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {
        (kind, train): train(tmp_path_factory.mktemp(kind), header)
        for kind, header in NAMES.items()
        for train in (from_file, from_python)
    }


def in_shell(run, text, folder, *words, status=0):
    """The predictions, or the code and the fields of the refusal."""
    (folder / "new.csv").write_text(text)
    files = ["--data", folder / "new.csv", "-o", folder / "out.csv", "--overwrite"]
    done = program.mirrorflow("predict", run.folder, *files, *words, "--events", status=status)
    return error_of(done) if status else program.table(folder / "out.csv")["prediction"]


def altered(table, named, random):
    """The table after some edits, and the codes with one of which it must then be refused, if any."""
    table = table.iloc[random.permutation(len(table))[: random.integers(3, len(table))]].copy()
    cause = None
    if not named:
        table.columns = ["p", "q", "r"]
    else:
        table = table.iloc[:, random.permutation(3)]
        if random.random() < 0.5:
            table = table.rename(columns=lambda name: f" {name} ".upper().replace("E M", "e_m"))
        for name, value in (("y", np.nan), ("note", "a, b"), ("spare", 3.5)):
            if random.random() < 0.4:
                table.insert(random.integers(table.shape[1] + 1), name, value)
    features = [name for name in table if name not in ("y", "note", "spare")]
    fault = random.choice(["none", "name", "value", "row"], p=[0.55, 0.15, 0.15, 0.15])
    if fault == "name":
        lost = features[random.integers(3)]
        table = table.rename(columns={lost: "other"}) if named else table.drop(columns=lost)
        cause = {"no-such-column", "size-mismatch", "doubtful-row"}
    elif fault != "none":
        columns = list(table) if fault == "row" else features[random.integers(3)]
        table.loc[table.index[random.integers(len(table))], columns] = np.nan
        cause = {"missing-value"}
    return table, cause


@pytest.mark.parametrize("seed", range(48))
def test_each_row_gets_its_own_prediction_or_the_cause_is_named(seed, runs, tmp_path):
    random = np.random.default_rng(seed)
    (kind, _), run = list(runs.items())[seed % len(runs)]
    table, cause = altered(pd.DataFrame(X, columns=NAMES[kind]), kind != "none", random)
    header = kind != "none" or random.random() < 0.5
    text = table.to_csv(index=False, header=header, sep=random.choice([",", ";", "\t"]))
    text = text.replace("\n", "\n\n", random.integers(3))
    if cause:
        with pytest.raises(ValueError) as caught:
            run.predict(table if header else table.to_numpy())
        assert caught.value.code in cause
        assert in_shell(run, text, tmp_path, status=2)["code"] in cause
        return
    expected = X[table.index] @ MEAN
    assert_allclose(run.predict(table if header else table.to_numpy()), expected, atol=1e-12)
    assert_allclose(in_shell(run, text, tmp_path), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("words", "1.5,2,3\n4,5.5,6\n"),
        ("words", ",1.5,2,3\n,4,5.5,6\n"),
        ("words", "y,dose_mg,X-RAY,age\n,2,3,1.5\n,5.5,6,4\n"),
        ("words", "Age,Dose mg,x-ray,y\n1.5,2,3,\n4,5.5,6,\n"),
        ("numbers", "Spectra\n650,550.0,450\n3,2,1.5\n6,5.5,4\n"),
        ("numbers", "1.5,2,3\n4,5.5,6\n"),
        ("none", "y,a,b,c\n9,1.5,2,3\n9,4,5.5,6\n"),
    ],
)
def test_usual_tables(kind, text, runs, tmp_path):
    found = in_shell(runs[kind, from_file], text, tmp_path)
    assert_allclose(found, np.array([[1.5, 2, 3], [4, 5.5, 6]]) @ MEAN, atol=1e-12)


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("words", "y,Age,Dose mg\n1,2,3\n", {"code": "no-such-column", "name": "x-ray"}),
        (
            "words",
            "Age,age,Dose mg,x-ray,Age\n1,2,3,4,5\n",
            {"code": "ambiguous-column", "name": "Age"},
        ),
        ("words", "1,2,3,\n4,5,6,\n", {"code": "missing-value"}),
        (
            "words",
            "Age,Dose mg,x-ray\n1,2,3\n,,\n",
            {"code": "missing-value", "row": 3, "cure_key": "data.skip_rows"},
        ),
        (
            "numbers",
            "451,551,651\n0.5,0.25,1\n",
            {"code": "doubtful-row", "cure_key": "data.header"},
        ),
        ("numbers", "450,550,651\n450,2,1\n", {"code": "doubtful-row", "cure_key": "data.header"}),
        ("counted", "0,1,2\n1,2,3\n2,2,1\n", {"code": "doubtful-row", "cure_key": "data.header"}),
        (
            "numbers",
            "460.5,560.5,660.5\n0.5,0.25,1\n1.5,0.5,2\n",
            {"code": "doubtful-row", "cure_key": "data.header"},
        ),
        ("words", ",,\n1,2,3\n", {"code": "missing-value", "row": 1, "cure_key": "data.skip_rows"}),
        ("none", "1,2,3,4,5\n", {"code": "size-mismatch", "columns": 5}),
    ],
)
def test_tables_in_doubt(kind, text, cause, runs, tmp_path):
    error = in_shell(runs[kind, from_file], text, tmp_path, status=2)
    assert error.items() >= cause.items()
    assert error.get("cure_key") != "data.missing"


def test_one_input(tmp_path):
    case = CASE | {"initial": {"type": "point", "at": [2]}}
    table = pd.DataFrame({"x": X[:, 0]})
    for name, inputs in (("named", table), ("array", X[:, 0])):
        run = mirrorflow.run(case, data=(inputs, Y), output=tmp_path / name, quiet=True)
        assert_allclose(in_shell(run, "x,y\n1.5,\n2.5,\n", tmp_path), [3, 5])
        assert_allclose(in_shell(run, "1.5\n2.5\n\n\n", tmp_path), [3, 5])
        for blank in ("", '""'):
            assert in_shell(run, f"x\n1.5\n{blank}\n2.5\n", tmp_path, status=2)["row"] == 3
        assert_allclose(run.predict(table["x"]), 2 * X[:, 0])
    assert_allclose(mirrorflow.load(tmp_path / "named").predict(table.iloc[3]), [2 * X[3, 0]])


@pytest.mark.parametrize("kind", NAMES)
def test_test_rows_follow_the_same_rule(kind, tmp_path):
    names = NAMES[kind]
    table = pd.DataFrame(X, columns=names or list("pqr"))
    other = table.iloc[:, [2, 0, 1]].rename(columns=lambda name: str(name).upper())
    tests = {"array": X, "table": other if names else table}
    for form, inputs in tests.items():
        run = from_python(tmp_path / form, names, test=(inputs, Y))
        assert run.history["test_risk"][0] == pytest.approx(0.005, abs=1e-12)
    if names:
        with pytest.raises(ValueError, match="no column"):
            from_python(tmp_path / "bad", names, test=(table.set_axis([*"pqr"], axis=1), Y))
    tests["table"].assign(y=Y).iloc[:, [3, 0, 1, 2]].to_csv(
        tmp_path / "test.csv", index=False, header=names is not None
    )
    run = from_file(tmp_path, names, {"test_file": tmp_path / "test.csv"})
    assert run.history["test_risk"][0] == pytest.approx(0.005, abs=1e-12)


def test_a_constant_feature_is_zero_in_new_rows_too(tmp_path):
    inputs = np.column_stack([X[:, :2], np.full(len(X), 3)])
    case = CASE | {"data.standardize": True}
    run = mirrorflow.run(case, data=(inputs, Y), test=(X, Y), output=tmp_path, quiet=True)
    h = (X - X.mean(axis=0))[:, :2] / X.std(axis=0)[:2] @ MEAN[:2]
    assert_allclose(run.predict(X), h, atol=1e-12)
    assert run.history["test_risk"][0] == pytest.approx(np.mean((h - Y) ** 2) / 2)


@pytest.mark.parametrize("command", [mirrorflow.run, mirrorflow.train])
def test_a_copy_without_its_last_state_gives_no_earlier_one(command, tmp_path):
    keys = {"time.end": 1, "output.frames": True, "output.times": [0.5]}
    run = command(CASE, keys, data=(X, Y), output=tmp_path / "a", quiet=True)
    half = run.predict(X, 0.5)
    max((tmp_path / "a" / "states").iterdir()).unlink()
    with pytest.raises(mirrorflow.SolverError, match="lacks the state of its end"):
        run.predict(X)
    later = CASE | {"initial": {"type": "run", "folder": run}}
    with pytest.raises(mirrorflow.SolverError, match="lacks the state of its end"):
        command(later, data=(X, Y), output=tmp_path / "b", quiet=True)
    assert_allclose(run.predict(X, 0.5), half, rtol=0)


def test_a_header_of_numbers_is_no_row_when_the_columns_are_named_either(runs, tmp_path):
    for features in ("[1, 2, 3]", '["450", "550", "650"]'):
        words = ["--set", f"data.features={features}"]
        found = in_shell(runs["numbers", from_file], "450,550,650\n1.5,2,3\n", tmp_path, *words)
        assert_allclose(found, [MEAN @ [1.5, 2, 3]])


def test_a_structured_array_has_names(runs):
    table = pd.DataFrame(X, columns=NAMES["words"]).iloc[:, ::-1]
    assert_allclose(runs["words", from_python].predict(table.to_records(index=False)), X @ MEAN)


def test_a_test_file_beside_arrays_needs_names(tmp_path):
    table = pd.DataFrame(np.c_[Y, X[:, ::-1]], columns=["y", "x_3", "x_2", "x_1"])
    keys = {"data.test_file": tmp_path / "t.csv"}
    table.to_csv(tmp_path / "t.csv", index=False)
    run = from_python(tmp_path, None, overrides=keys)
    assert run.history["test_risk"][0] == pytest.approx(0.005, abs=1e-12)
    table.to_csv(tmp_path / "t.csv", index=False, header=False)
    with pytest.raises(ValueError, match="without names"):
        from_python(tmp_path / "other", None, overrides=keys)
