"""Several outputs, and models that a case file writes out, against NumPy and SciPy."""

import csv
import itertools

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import norm

from particles import integrate, read_points, write_case
from program import history, mirrorflow, solve, summary, table
from reference_cases import assert_holds, cases_in
from run_folder import has_cause

RNG = np.random.default_rng(28)
X = RNG.normal(size=(40, 3))
CLASSES = np.array(["ant", "bee, large", "cat"])
KINDS = np.argmax(X + 0.5 * RNG.normal(size=X.shape), axis=1)
TARGETS = np.c_[np.sin(X[:, 0]), X[:, 1] * X[:, 2]]
FEW_POINTS = {"method": "characteristics", "points": 32, "scramblings": 1}
NETWORK = {
    "unit": {"type": "two-layer", "activation": "tanh", "bias": True},
    "loss": {"type": "squared"},
    "data": {"file": "d.npz"},
    "initial": {"type": "gaussian"},
    "scheme": FEW_POINTS,
    "time": {"end": 3, "tolerance": 1e-10},
    "output": {"errors": False},
}
# ℓ and ∂ℓ/∂h for each row.
LOSSES = {
    "squared": lambda y, h: (np.sum((h - y) ** 2, 1) / 2, h - y),
    "huber": lambda y, h: (
        np.where(abs(h - y) < 1, (h - y) ** 2 / 2, abs(h - y) - 0.5).sum(1),
        np.clip(h - y, -1, 1),
    ),
    "softmax": lambda y, h: (-np.sum(y * log_softmax(h, 1), 1), softmax(h, 1) - y),
}


def case_in(folder, changes=None, **arrays):
    """A case whose tables replace those of NETWORK, with its arrays in d.npz."""
    path = write_case(folder, NETWORK | (changes or {}))
    np.savez(folder / "d.npz", **arrays)
    return path


def outputs_of(theta, x, outputs, masses=None):
    """h, and f at each row and point. θ has a bias if there is room for one."""
    weights, a = theta[:, :-outputs], theta[:, -outputs:]
    f = np.tanh(np.c_[x, np.ones(len(x))][:, : weights.shape[1]] @ weights.T)
    return (f / len(theta) if masses is None else f * masses) @ a, f


def velocity_of(theta, x, y, loss, masses=None):
    h, f = outputs_of(theta, x, y.shape[1], masses)
    slopes = LOSSES[loss](y, h)[1] / len(x)
    pulls = (slopes @ theta[:, -y.shape[1] :].T) * (1 - f * f)
    inputs = np.c_[x, np.ones(len(x))][:, : theta.shape[1] - y.shape[1]]
    return -np.c_[pulls.T @ inputs, f.T @ slopes]


def first_and_last_points(case, folder, settings=None, **options):
    solve(case, folder, {"output.frames": True, **(settings or {})}, **options)
    return read_points(folder, 0)["theta"], read_points(folder)["theta"]


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", ["digits", "outputs"])
def test_the_reference_values_hold(name, tmp_path):
    (case,) = [case for case in cases_in("networks") if case.stem == name]
    assert_holds(case, tmp_path)


@pytest.mark.parametrize(("loss", "ranks"), [("softmax", 2), ("squared", 1), ("huber", 1)])
def test_points_with_several_outputs_follow_the_gradient_flow(loss, ranks, tmp_path):
    labels, y = (CLASSES[KINDS], np.eye(3)[KINDS]) if loss == "softmax" else (2 * TARGETS,) * 2
    changes = {"loss": {"type": loss}, "data": {"file": "d.npz", "test_file": "t.npz"}}
    case = case_in(tmp_path, changes, X=X[:30], y=labels[:30])
    np.savez(tmp_path / "t.npz", X=X[30:], y=labels[30:])
    start, end = first_and_last_points(case, tmp_path / "out", ranks=ranks)
    wanted = integrate(lambda _, theta: velocity_of(theta, X[:30], y[:30], loss), start, 3)
    assert end == pytest.approx(wanted, abs=1e-6)

    h = outputs_of(wanted, X, y.shape[1])[0]
    losses, last = LOSSES[loss](y, h)[0], history(tmp_path / "out")[-1]
    assert [last["risk"], last["test_risk"]] == pytest.approx(
        [losses[:30].mean(), losses[30:].mean()]
    )
    mirrorflow("predict", tmp_path / "out", "--data", tmp_path / "t.npz", "-o", tmp_path / "p.csv")
    rows = read_rows(tmp_path / "p.csv")
    names = CLASSES if loss == "softmax" else ["y1", "y2"]
    found = [[float(row[f"prediction_{name}"]) for name in names] for row in rows]
    assert np.array(found) == pytest.approx(h[30:], abs=1e-6)
    if loss != "softmax":
        assert "accuracy" not in last.dtype.names
        return
    right = h.argmax(1) == KINDS
    assert [last["accuracy"], last["test_accuracy"]] == pytest.approx(
        [right[:30].mean(), right[30:].mean()]
    )
    margins = np.sum(h * y, 1) - np.where(y, -np.inf, h).max(1)
    assert last["margin"] == pytest.approx(margins[:30].min(), abs=1e-6)
    assert [row["class"] for row in rows] == list(CLASSES[h[30:].argmax(1)])


def test_single_precision_is_taken_where_its_rounding_is_harmless(tmp_path):
    rng = np.random.default_rng(7)
    x, changes = rng.normal(size=(300, 30)), {"time": {"end": 1}}
    changes["scheme"] = {"method": "characteristics", "points": 1024}

    def risks(offset, *precisions, ranks=1):
        case = case_in(tmp_path, changes, X=x + offset, y=np.sin(x[:, :2]))
        keys = {"time.end": 1 / (1 + offset) ** 2}
        runs = ({"field.precision": each, **keys} for each in precisions)
        return [solve(case, tmp_path / "out", run, ranks=ranks)["risk"][-1] for run in runs]

    automatic, single, double = risks(0, "auto", "single", "double")
    assert automatic == single != double
    assert [single, *risks(0, "auto", ranks=3)] == pytest.approx([double] * 2, abs=1e-7)
    # With inputs far from zero, w·x would lose too many digits.
    automatic, single, double = risks(1e3, "auto", "single", "double")
    assert automatic == double != single


def test_the_stated_error_counts_the_rounding_of_single_precision(tmp_path):
    """A linear unit's points leave no error in the risk, and inputs far from zero lose digits."""
    rng = np.random.default_rng(7)
    x = rng.normal(size=(40, 6))
    x[:, :2] += 1e5
    changes = {
        "unit": {"type": "ridge", "activation": "linear"},
        "initial": {"type": "gaussian", "mean": [1, -1, 0, 0, 0, 0]},
        "scheme": {"method": "characteristics", "points": 1024},
        "time": {"end": 1e-11},
        "output": {"errors": True},
    }
    case = case_in(tmp_path, changes, X=x, y=np.sin(x[:, 2]))
    found = {}
    for precision in ("single", "double"):
        solve(case, tmp_path / precision, {"field.precision": precision})
        found[precision] = summary(tmp_path / precision)
    gap = abs(found["single"]["final"]["risk"] - found["double"]["final"]["risk"])
    assert 100 * found["double"]["errors"]["risk"] < gap < found["single"]["errors"]["risk"]


def test_a_large_table_is_not_held_twice(tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (40000, 500), np.uint8)
    changes = {"loss": {"type": "softmax"}, "data": {"file": "d.npz", "standardize": True}}
    peaks = []
    for rows in (400, 40000):
        case = case_in(tmp_path, changes | {"time": {"end": 0}}, X=x[:rows], y=x[:rows, 0] % 10)
        first = solve(case, tmp_path / "out", {"output.frames": True})[0]
        peaks.append(summary(tmp_path / "out")["peak_memory_bytes"])
    assert peaks[1] - peaks[0] < 1.4 * 8 * x.size
    h = outputs_of(read_points(tmp_path / "out")["theta"], (x - x.mean(0)) / x.std(0), 10)[0]
    assert first["risk"] == pytest.approx(LOSSES["softmax"](np.eye(10)[x[:, 0] % 10], h)[0].mean())


def test_classes_that_are_numbers_are_sorted_by_value(tmp_path):
    rows = np.c_[X, np.array([10, -1, 9])[KINDS]]
    case = write_case(tmp_path, NETWORK | {"loss": {"type": "softmax"}, "data": {}}, rows)
    solve(case, tmp_path / "out", {"time.end": 0})
    assert summary(tmp_path / "out")["data"]["classes"] == ["-1", "9", "10"]


@pytest.mark.parametrize(("loss", "ranks"), [("softmax", 2), ("squared", 1)])
def test_the_mesh_takes_two_outputs(loss, ranks, tmp_path):
    x = np.linspace(-2, 2, 90)[:, None]
    y = np.eye(2)[1 * (x[:, 0] > 0.3)] if loss == "softmax" else np.c_[np.sin(2 * x), -x / 2]
    changes = {
        "unit": {"type": "two-layer", "activation": "tanh"},
        "loss": {"type": loss},
        "data": {"file": "d.npz", "test_file": "d.npz"},
        "initial": {"type": "gaussian", "mean": 0.3, "std": 0.5},
        "scheme": {"method": "upwind"},
        "mesh": {"cells": 64},
        "time": {"end": 1},
        "output": {},
    }
    case = case_in(tmp_path, changes, X=x, y=y.argmax(1) if loss == "softmax" else y)
    last = solve(case, tmp_path / "out", ranks=ranks)[-1]

    nodes, weights = np.polynomial.hermite_e.hermegauss(10)
    start = 0.3 + 0.5 * np.array(list(itertools.product(nodes, repeat=3)))
    masses = np.prod(list(itertools.product(weights / weights.sum(), repeat=3)), 1)
    end = integrate(lambda _, theta: velocity_of(theta, x, y, loss, masses), start, 1)
    h = outputs_of(end, x, 2, masses)[0]
    risk, errors = LOSSES[loss](y, h)[0].mean(), summary(tmp_path / "out")["errors"]
    for name, value in {"risk": risk, "test_risk": risk, "mean_3": masses @ end[:, 2]}.items():
        assert abs(last[name] - value) <= errors[name] < 5e-3, name
    if loss == "softmax":
        assert last["accuracy"] == pytest.approx(np.mean(h.argmax(1) == y.argmax(1)))


def test_a_mixture_may_have_three_classes(tmp_path):
    means = {7: [0, 2], 3: [2, -1], 5: [-2, -1]}
    parts = ", ".join(f"{{label = {k}, mean = {mean}, std = 0.4}}" for k, mean in means.items())
    case = write_case(tmp_path, NETWORK | {"loss": {"type": "softmax"}, "data": {}})
    words = ["--set", f"data={{type = 'gaussian-mixture', components = [{parts}]}}"]
    mirrorflow("run", case, "-o", tmp_path / "out", *words, settings={"time.tolerance": 1e-5})
    assert history(tmp_path / "out")["accuracy"][-1] > 0.99
    np.savez(tmp_path / "new.npz", X=list(means.values()))
    mirrorflow("predict", tmp_path / "out", "--data", tmp_path / "new.npz", "-o", tmp_path / "p")
    assert list(table(tmp_path / "p")["class"]) == list(means)


@pytest.mark.parametrize(("batch", "optimizer"), [(1, "mirror"), (300, "mirror"), (2, "natural")])
def test_an_update_takes_the_gradient_of_all_the_outputs(batch, optimizer, tmp_path):
    """With one row, every batch is the same."""
    x, y = X[:1], TARGETS[:1]
    changes = {"scheme": {}, "time": {"end": 0.25}}
    words = ["--width", 5, "--step", 1.25, "--batch", batch]
    if optimizer == "natural":
        words += ["--optimizer", "natural-gradient", "--damping", 0.5]
    mirrorflow("train", case_in(tmp_path, changes, X=x, y=y), "-o", tmp_path / "out", *words)
    start, end = (read_points(tmp_path / "out", k)["theta"] for k in (0, -1))
    assert summary(tmp_path / "out")["steps"] == 1
    moves = velocity_of(start, x, y, "squared")
    if optimizer == "natural":
        h = outputs_of(start, x, 2)[0]
        slopes = [velocity_of(start, x, h + unit, "squared") for unit in np.eye(2)]
        fisher = sum(s[:, :, None] * s[:, None] for s in slopes) + 0.5 * np.eye(6)
        moves = np.linalg.solve(fisher, moves[..., None])[..., 0]
    assert end == pytest.approx(start + 0.25 * moves, abs=1e-12)


def test_standardised_labels_come_back_in_the_files_units(tmp_path):
    y = TARGETS * [1e3, 1e-2] + [5e4, -3]
    mean, deviation = y[:30].mean(0), y[:30].std(0)
    runs = {}
    for name, labels in {"raw": y, "scaled": (y - mean) / deviation}.items():
        keys = {"file": "d.csv", "test_file": "t.csv", "label": ["v", "u"]}
        case = write_case(tmp_path, NETWORK | {"data": keys | {"standardize_label": name == "raw"}})
        for file, rows in {"d.csv": slice(30), "t.csv": slice(30, None)}.items():
            numbers = np.c_[labels[:, 1], X, labels[:, 0]][rows]
            np.savetxt(tmp_path / file, numbers, delimiter=",", header="u,a,b,c,v", comments="")
        last = solve(case, tmp_path / name)[-1]
        out = tmp_path / f"{name}.csv"
        mirrorflow("predict", tmp_path / name, "--data", tmp_path / "t.csv", "-o", out)
        runs[name] = last, np.c_[table(out)["prediction_v"], table(out)["prediction_u"]]
    for column in ("risk", "test_risk"):
        assert runs["raw"][0][column] == pytest.approx(runs["scaled"][0][column], rel=1e-8)
    assert runs["raw"][1] == pytest.approx(mean + deviation * runs["scaled"][1], rel=1e-9)


def test_a_diagonal_network_ends_at_the_hypentropy_interpolant(tmp_path):
    """Woodworth and others (2020), theorem 1: from u = v = α, with β = 2α²."""
    rng = np.random.default_rng(3)
    x, alpha = rng.normal(size=(12, 30)), 0.05
    y, beta = x[:, :3] @ [1, -2, 0.5], 2 * alpha**2
    particular, free = np.linalg.pinv(x) @ y, null_space(x)

    def place(z):
        return particular + free @ z

    least = minimize(
        lambda z: np.sum(place(z) * np.arcsinh(place(z) / beta) - np.hypot(place(z), beta)),
        np.zeros(18),
        jac=lambda z: free.T @ np.arcsinh(place(z) / beta),
        hess=lambda z: free.T / np.hypot(place(z), beta) @ free,
        method="trust-exact",
        options={"gtol": 1e-10},
    )
    assert np.abs(least.jac).max() < 1e-6
    case = {
        "unit": {"type": "diagonal"},
        "loss": {"type": "squared"},
        "initial": {"type": "point", "at": alpha},
        "time": {"end": 1e4},
    }
    last = solve(write_case(tmp_path, case, np.c_[x, y]), tmp_path / "out")[-1]
    u, v = np.reshape([last[f"mean_{k + 1}"] for k in range(60)], (2, 30))
    assert u * u - v * v == pytest.approx(place(least.x), abs=2e-5)
    assert np.abs(place(least.x) - particular).max() > 0.1


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_formula_twin_of_two_layer_matches_it(outputs, tmp_path):
    inner = "tanh(theta1 * x1 + theta2 * x2 + theta3 * x3 + theta4)"
    formulas = [f"theta{5 + k} * {inner}" for k in range(outputs)]
    twin = {
        "model": {"parameters": 4 + outputs},
        "unit": {"type": "formula", "formula": formulas[0] if outputs == 1 else formulas},
    }
    found = []
    for name, changes in {"built-in": {}, "twin": twin}.items():
        case = case_in(tmp_path, changes | {"time": {"end": 3}}, X=X, y=TARGETS[:, :outputs])
        last = solve(case, tmp_path / name, {"potential.type": "power", "potential.p": 1.5})[-1]
        out = tmp_path / f"{name}.csv"
        mirrorflow("predict", tmp_path / name, "--data", tmp_path / "d.npz", "-o", out)
        columns = ["risk", "mean_1", "var_5", "entropy"]
        found.append([*(last[column] for column in columns), *np.ravel(table(out).tolist())])
    assert found[1] == pytest.approx(found[0], abs=1e-7)


def power(p):
    """Its keys, ∇ψ and the inverse of that."""
    return (
        {"type": "power", "p": p},
        lambda t: p * np.sign(t) * np.abs(t) ** (p - 1),
        lambda w: np.sign(w) * np.abs(w / p) ** (1 / (p - 1)),
    )


def norm_squared(p):
    def duality(t, r):
        size = np.linalg.norm(t, r, axis=1, keepdims=True)
        return np.sign(t) * np.abs(t) ** (r - 1) * size ** (2 - r)

    return (
        {"type": "norm-squared", "p": p},
        lambda t: 2 * duality(t, p),
        lambda w: duality(w / 2, p / (p - 1)),
    )


@pytest.mark.parametrize(
    ("inner", "outer"),
    [
        (power(1.5), ({"type": "euclidean", "scale": 0.25}, lambda t: t / 4, lambda w: 4 * w)),
        (power(2), norm_squared(1.5)),
        (norm_squared(1.5), norm_squared(1.4)),
    ],
)
def test_the_output_weights_follow_a_potential_of_their_own(inner, outer, tmp_path):
    def mapped(k, points):
        return np.c_[inner[k](points[:, :4]), outer[k](points[:, 4:])]

    def flow(start):
        def slope(_, omega):
            return velocity_of(mapped(2, omega), X, TARGETS, "squared")

        return mapped(2, integrate(slope, mapped(1, start), 3))

    case = case_in(tmp_path, {"potential": inner[0], "potential.outer": outer[0]}, X=X, y=TARGETS)
    start, end = first_and_last_points(case, tmp_path / "out")
    assert end == pytest.approx(flow(start), abs=1e-6)
    # The case that the run wrote is the same case.
    mirrorflow("run", tmp_path / "out" / "case.toml", "-o", tmp_path / "out", "--resume")


def test_the_mesh_and_the_points_agree_under_two_potentials(tmp_path):
    changes = {
        "potential": {"type": "hypentropy", "beta": 0.5},
        "potential.outer": {"type": "shannon"},
        "unit": {"type": "two-layer", "activation": "tanh"},
        "initial": {"type": "gaussian", "mean": [0.2, 1.5], "std": 0.25},
        "time": {"end": 2},
        "scheme": {},
        "output": {},
    }
    case = case_in(tmp_path, changes, X=X[:, :1], y=TARGETS[:, 0])
    solve(case, tmp_path / "mesh", {"scheme.method": "upwind", "mesh.cells": 128})
    solve(case, tmp_path / "points", {"scheme.method": "characteristics", "scheme.points": 16384})
    runs = [summary(tmp_path / name) for name in ("mesh", "points")]
    for name in ("risk", "mean_1", "var_2", "entropy"):
        gap = abs(runs[0]["final"][name] - runs[1]["final"][name])
        assert gap <= sum(run["errors"][name] for run in runs) < 0.02, name


def huber_mean(deviation):
    return norm(0, deviation).expect(lambda e: e * e / 2 if abs(e) < 1 else abs(e) - 0.5)


@pytest.mark.parametrize(
    ("inputs", "loss", "labels", "column", "wanted", "tolerance"),
    [
        (2, "squared", "value", "risk", 0.7**2 / 2, 1e-12),
        (6, "squared", "value", "risk", 0.7**2 / 2, 1e-12),
        (1, "huber", "value", "risk", huber_mean(0.7), 1e-3),
        (6, "huber", "value", "risk", huber_mean(0.7), 1e-3),
        (1, "logistic", "sign", "accuracy", 1 - np.arctan(0.7) / np.pi, 5e-3),
    ],
)
def test_a_teachers_noise_is_what_the_teacher_itself_gets_wrong(
    inputs, loss, labels, column, wanted, tolerance, tmp_path
):
    at = [1.0] + [0.0] * (inputs - 1)
    case = {
        "unit": {"type": "ridge", "activation": "linear"},
        "loss": {"type": loss},
        "data": {"type": "teacher", "noise": 0.7, "labels": labels},
        "initial": {"type": "point", "at": at},
        "scheme": {"method": "characteristics"},
        "field": {"quadrature": 16 if inputs > 1 else 100},
        "time": {"end": 0},
    }
    words = ["run", write_case(tmp_path, case), "--set", f"data.units=[{{theta = {at}}}]"]
    mirrorflow(*words, "-o", tmp_path / "summed")
    assert history(tmp_path / "summed")[column][0] == pytest.approx(wanted, abs=tolerance)
    mirrorflow(*words, "-o", tmp_path / "drawn", settings={"data.train_rows": 40000})
    assert history(tmp_path / "drawn")[column][0] == pytest.approx(wanted, abs=0.008)


@pytest.mark.parametrize(
    ("y", "settings", "cause"),
    [
        (
            KINDS,
            {"loss.type": "softmax", "unit.type": "ridge"},
            {"code": "size-mismatch", "outputs": 3, "each": "class"},
        ),
        (
            KINDS * 0,
            {"loss.type": "softmax"},
            {"code": "bad-value", "key": "data.file", "label": 0},
        ),
        (
            KINDS,
            {"loss.type": "softmax", "data.positive": 1},
            {"code": "key-conflict", "key": "data.positive"},
        ),
        (TARGETS, {"loss.type": "softmax"}, {"code": "size-mismatch", "key": "data.file"}),
        (KINDS, {"loss.type": "logistic"}, {"code": "bad-label", "third": "value"}),
        (TARGETS, {"loss.type": "logistic"}, {"code": "bad-label", "rule": "-1 or 1"}),
        (
            TARGETS,
            {"data.label": ["a", "b", "c"]},
            {"code": "size-mismatch", "key": "data.label", "labels": 3},
        ),
        (TARGETS, {"data.label": ["a", "a"]}, {"code": "bad-value", "repeated": 'column "a"'}),
        (
            CLASSES[KINDS],
            {"data.standardize_label": True},
            {"code": "bad-label", "key": "data.standardize_label"},
        ),
        (
            KINDS,
            {"data.standardize_label": True, "loss.type": "softmax"},
            {"code": "key-conflict", "key": "data.standardize_label"},
        ),
        (
            KINDS,
            {"unit.type": "ridge", "potential.outer.type": "euclidean"},
            {"code": "missing-key", "key": "potential.outer"},
        ),
        (
            KINDS,
            {"unit.type": "formula", "unit.formula": "theta1 * x4"},
            {"code": "size-mismatch", "unit_inputs": 4},
        ),
        (
            KINDS,
            {"unit.type": "formula", "unit.formula": "x1"},
            {"code": "constant-formula", "key": "unit.formula"},
        ),
        (
            KINDS,
            {"unit.type": "formula", "unit.formula": "theta3 * x1", "model.parameters": 2},
            {"code": "bad-formula", "name": "theta3"},
        ),
    ],
)
def test_what_does_not_fit_together_is_refused(y, settings, cause, tmp_path):
    case = case_in(tmp_path, X=X, y=y)
    result = mirrorflow(
        "run", case, "-o", tmp_path / "out", "--events", settings=settings, status=2
    )
    assert has_cause(result, cause)
