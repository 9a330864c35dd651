"""The characteristics against answers from elsewhere."""

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import minimize

from particles import first_variation_slopes, integrate, read_points, unit_values, write_case
from program import ROOT, config, history, mirrorflow, solve, summary
from reference_cases import assert_holds, cases_in
from run_folder import cell_values, has_cause, listed, read_grid

POINTS = {"scheme.method": "characteristics"}


def moments(row, name, size):
    return np.array([row[f"{name}_{i + 1}"] for i in range(size)])


def assert_covered(folder, answers, most):
    """Each stated error covers the true one, and is at most `most`."""
    found = summary(folder)
    for name, value in answers.items():
        assert abs(found["final"][name] - value) <= found["errors"][name] <= most, name


@pytest.mark.parametrize("case", cases_in("characteristics"), ids=lambda case: case.stem)
def test_reference_case(case, tmp_path):
    assert_holds(case, tmp_path)


def test_the_papers_risk(tmp_path):
    solve(config("triangles-p2"), tmp_path, {**POINTS, "scheme.points": 65536})
    assert_covered(tmp_path, {"risk": 0.41360237}, 5e-5)
    assert summary(tmp_path)["warnings"] == []


# ψ, its gradient and the diagonal of its Hessian.
POTENTIALS = {
    "hypentropy": (
        {"type": "hypentropy", "beta": 0.1},
        lambda t: np.sum(t * np.arcsinh(t / 0.1) - np.hypot(t, 0.1)),
        lambda t: np.arcsinh(t / 0.1),
        lambda t: 1 / np.hypot(t, 0.1),
    ),
    **{
        f"power-{p}": (
            {"type": "power", "p": p},
            lambda t, p=p: np.sum(np.abs(t) ** p),
            lambda t, p=p: p * np.sign(t) * np.abs(t) ** (p - 1),
            lambda t, p=p: p * (p - 1) * np.abs(t) ** (p - 2),
        )
        for p in (1.5, 3)
    },
}


@pytest.mark.parametrize("name", POTENTIALS)
def test_a_linear_unit_ends_at_the_interpolant_that_is_nearest_in_bregman_divergence(
    name, tmp_path
):
    potential, value, gradient, hessian = POTENTIALS[name]
    rng = np.random.default_rng(1)
    x, y, start = rng.normal(size=(10, 50)), rng.normal(size=10), rng.normal(0, 0.05, 50)
    particular, free = np.linalg.pinv(x) @ y, null_space(x)

    def place(z):
        return particular + free @ z

    nearest = minimize(
        lambda z: value(place(z)) - gradient(start) @ place(z),
        np.zeros(40),
        jac=lambda z: free.T @ (gradient(place(z)) - gradient(start)),
        hess=lambda z: free.T * hessian(place(z)) @ free,
        method="trust-exact",
        options={"gtol": 1e-10},
    )
    assert np.abs(nearest.jac).max() < 1e-7
    case = {
        "potential": potential,
        "unit": {"type": "ridge", "activation": "linear"},
        "loss": {"type": "squared"},
        "initial": {"type": "point", "at": start.tolist()},
        "time": {"end": 1e4},
    }
    rows = solve(write_case(tmp_path, case, np.c_[x, y]), tmp_path / "out")
    end = moments(rows[-1], "mean", 50)
    assert np.abs(end - place(nearest.x)).max() < 1e-6
    assert np.abs(end - (start + np.linalg.pinv(x) @ (y - x @ start))).max() > 1e-2
    assert len(rows) < 3000


@pytest.mark.parametrize(
    "unit",
    [
        {"type": "ridge", "activation": "erf"},
        {"type": "affine", "activation": "sigmoid", "scale": 3},
        {"type": "two-layer", "activation": "softplus"},
        {"type": "two-layer", "activation": "tanh", "bias": True},
        {"type": "bump", "width": 1.5, "amplitude": True},
    ],
    ids=lambda unit: f"{unit['type']}-{unit.get('activation', '')}",
)
@pytest.mark.parametrize("mirror", ["euclidean", "quadratic", "hypentropy", "norm-squared"])
def test_each_point_and_its_density_follow_the_flow(unit, mirror, tmp_path):
    """SciPy moves the run's own first points, and close neighbours of one give its volume."""
    rng = np.random.default_rng(2)
    x, y, test = rng.normal(size=(7, 4)), rng.choice([-1.0, 1.0], 7), rng.normal(size=(5, 5))
    test[:, -1] = np.sign(test[:, -1])
    size = (
        4 + (unit["type"] == "affine" or "bias" in unit) + (unit["type"] in ("two-layer", "bump"))
    )
    matrix = np.eye(size) + 0.1
    potential, to_omega, to_theta = {
        "euclidean": ({}, lambda t: t, lambda w: w),
        "quadratic": (
            {"matrix": matrix.tolist()},
            lambda t: t @ matrix,
            lambda w: w @ np.linalg.inv(matrix),
        ),
        "hypentropy": ({}, np.arcsinh, np.sinh),
        "norm-squared": (
            {"p": 4 / 3},
            lambda t: 2 * duality_map(t, 4 / 3),
            lambda w: duality_map(w, 4) / 2,
        ),
    }[mirror]
    case = {
        "potential": {"type": mirror, **potential},
        "unit": unit,
        "loss": {"type": "squared"},
        "energy": {"weight_decay": 0.1},
        "initial": {"type": "gaussian", "mean": 0.1, "std": 0.7},
        "scheme": {"points": 13, "scramblings": 1},
        "time": {"end": 2, "tolerance": 1e-10},
        "output": {"errors": False},
    }
    out = tmp_path / "out"
    rows = solve(write_case(tmp_path, case, np.c_[x, y], test), out, {"output.frames": True})
    first, last = read_points(out, 0), read_points(out)
    shifts = 1e-5 * np.eye(size)
    start = np.r_[first["theta"], first["theta"][0] + shifts, first["theta"][0] - shifts]

    def slope(_, omega):
        theta = to_theta(omega)
        misses = unit_values(unit, theta[:13], x).real.mean(0) - y
        return -first_variation_slopes(unit, theta, x, misses / 7) - 0.1 * theta

    end = to_theta(integrate(slope, to_omega(start), 2))
    assert np.abs(last["theta"] - end[:13]).max() < 1e-8
    stretch = np.linalg.slogdet((end[13 : 13 + size] - end[13 + size :]) / 2e-5)[1]
    assert abs(first["log_density"][0] - last["log_density"][0] - stretch) < 1e-5

    for prefix, inputs, labels in (("", x, y), ("test_", test[:, :-1], test[:, -1])):
        predictions = unit_values(unit, end[:13], inputs).real.mean(0)
        assert abs(rows[prefix + "risk"][-1] - np.mean((predictions - labels) ** 2) / 2) < 1e-8
        assert abs(rows[prefix + "accuracy"][-1] - np.mean(predictions * labels > 0)) < 1e-12


@pytest.mark.parametrize(
    ("unit", "inputs", "potential", "rows"),
    [
        ({"type": "ridge", "activation": "tanh"}, 1, {"type": "hypentropy"}, 400),
        ({"type": "affine", "activation": "erf"}, 1, {"type": "norm-squared", "p": 1.5}, 400),
        ({"type": "two-layer", "activation": "softplus"}, 2, {"type": "euclidean"}, 400),
        (
            {"type": "two-layer", "activation": "sigmoid", "bias": True, "scale": 2},
            2,
            {"type": "quadratic", "matrix": (np.eye(4) + 0.2).tolist()},
            400,
        ),
        ({"type": "ridge", "activation": "erf"}, 2, {"type": "euclidean"}, 4001),
    ],
    ids=["1", "2", "3", "4", "more rows than the table holds"],
)
def test_the_interpolated_velocity_is_the_direct_one(unit, inputs, potential, rows, tmp_path):
    x = np.random.default_rng(4).uniform(-1, 1, (rows, inputs))
    case = {
        "potential": potential,
        "unit": unit,
        "loss": {"type": "squared"},
        "initial": {"type": "gaussian", "std": 0.7},
        "scheme": {"method": "characteristics", "points": 8192, "scramblings": 1},
        "time": {"end": 1},
        "field": {"precision": "double"},  # in single precision the direct sum may be the quicker
        "mesh": {"cells": 8},
        "output": {"errors": False},
    }
    path = write_case(tmp_path, case, np.c_[x, np.sin(3 * x[:, 0])])
    ends = []
    for method, used, ranks in (("direct", "direct", 1), ("auto", "interpolated", 1 + inputs)):
        solve(path, tmp_path / method, {"field.method": method, "output.frames": True}, ranks=ranks)
        assert summary(tmp_path / method)["field"]["method"] == used
        ends.append(read_points(tmp_path / method))
    assert np.abs(ends[0]["theta"] - read_points(tmp_path / "direct", 0)["theta"]).max() > 0.05
    assert np.abs(ends[0]["theta"] - ends[1]["theta"]).max() < 1e-5
    logarithms = [end["log_density"] for end in ends]
    if potential["type"] == "norm-squared":
        # ρ is infinite on the axes, and π, which is ρ det H⁻¹, is not.
        sizes = [np.abs(end["omega"][:, :2]) for end in ends]
        logarithms = [
            logarithm + np.log(size.prod(1) / np.sum(size**3, 1) ** (2 / 3))
            for logarithm, size in zip(logarithms, sizes, strict=True)
        ]
    assert np.abs(logarithms[0] - logarithms[1]).max() < 1e-4


def test_relu_by_sectors_follows_the_flow(tmp_path):
    rng = np.random.default_rng(5)
    x = rng.uniform(-1, 1, (200, 1))
    y = np.abs(x[:, 0])
    case = {
        "unit": {"type": "two-layer", "activation": "relu", "bias": True},
        "loss": {"type": "squared"},
        "initial": {"type": "gaussian"},
        "scheme": {"method": "characteristics", "points": 512, "scramblings": 1},
        "time": {"end": 0.5, "max_step": 0.002},
        "output": {"errors": False},
    }
    solve(write_case(tmp_path, case, np.c_[x, y]), tmp_path / "out", {"output.frames": True})
    theta, inputs = read_points(tmp_path / "out", 0)["theta"], np.c_[x, np.ones(200)]
    weights = read_points(tmp_path / "out", 0)["weight"]

    def velocity(at):
        z, amplitudes = at[:, :2] @ inputs.T, at[:, 2:]
        misses = (weights @ (amplitudes * np.maximum(z, 0)) - y) / 200
        return -np.c_[amplitudes * ((z > 0) * misses) @ inputs, np.maximum(z, 0) @ misses]

    for _ in range(250):
        theta = theta + 0.002 * velocity(theta + 0.001 * velocity(theta))
    assert np.abs(theta - read_points(tmp_path / "out", 0)["theta"]).max() > 0.1
    assert np.abs(theta - read_points(tmp_path / "out")["theta"]).max() < 1e-3


def duality_map(points, p):
    """The gradient of half the square of the p-norm."""
    norms = np.sum(np.abs(points) ** p, 1, keepdims=True) ** (1 / p)
    return np.sign(points) * np.abs(points) ** (p - 1) * norms ** (2 - p)


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_a_gaussian_under_a_linear_unit_in_any_dimension(size, tmp_path):
    rng = np.random.default_rng(size)
    x, y = rng.normal(size=(6, size)) / size**0.5, rng.normal(size=6)
    case = {
        "unit": {"type": "ridge", "activation": "linear"},
        "loss": {"type": "squared"},
        "energy": {"weight_decay": 0.2},
        "initial": {"type": "gaussian", "mean": 0.5, "std": 0.8},
        "scheme": {"method": "characteristics", "points": 1024, "scramblings": 8},
        "time": {"end": 2},
    }
    solve(write_case(tmp_path, case, np.c_[x, y]), tmp_path / "out")
    rates, axes = np.linalg.eigh(x.T @ x / 6 + 0.2 * np.eye(size))
    rest = axes.T @ x.T @ y / 6 / rates
    mean = axes @ (rest + np.exp(-2 * rates) * (axes.T @ np.full(size, 0.5) - rest))
    deviation = 0.8 * np.exp(-0.4)
    answers = {
        "risk": np.mean((x @ mean - y) ** 2) / 2,
        f"mean_{size}": mean[-1],
        "var_1": deviation**2,
    }
    assert_covered(tmp_path / "out", answers, 0.01)
    entropy = size * np.log(deviation * np.sqrt(2 * np.pi * np.e))
    assert_covered(tmp_path / "out", {"entropy": entropy}, 1e-6 * size)


@pytest.mark.parametrize(
    ("start", "size", "mean", "variance", "entropy"),
    [
        ({"type": "uniform", "lower": 0, "upper": 2}, 4, 1, 1 / 3, 4 * np.log(2)),
        ({"type": "uniform", "radius": 2}, 3, 0, 4 / 5, np.log(32 * np.pi / 3)),
        (
            {"type": "formula", "density": "exp(-(theta1 - 1)^2 - theta2^2)"},
            2,
            1,
            0.5,
            np.log(np.pi * np.e),
        ),
        (
            {"type": "formula", "density": "exp(-(theta1 - 1)^2 - theta2^2 - theta3^2 - theta4^2)"},
            4,
            1,
            0.5,
            2 * np.log(np.pi * np.e),
        ),
    ],
    ids=["box", "ball", "formula", "formula-4"],
)
def test_every_kind_of_start_under_a_quadratic_interaction(
    start, size, mean, variance, entropy, tmp_path
):
    """W = r²/2 keeps the mean, and shrinks all else at the rate 1."""
    case = {
        "model": {"parameters": size},
        "energy": {"interaction": "r^2 / 2"},
        "initial": start,
        "scheme": {"method": "characteristics", "points": 2048},
        "time": {"end": 0.5},
    }
    solve(write_case(tmp_path, case), tmp_path / "out")
    answers = {"mean_1": mean, "var_1": variance / np.e, "energy": size * variance / np.e / 2}
    assert_covered(tmp_path / "out", {**answers, "entropy": entropy - size / 2}, 0.05)


def test_a_pulse_between_the_stages_is_not_skipped(tmp_path):
    case = {
        "model": {"parameters": 1},
        "energy": {"confinement": "-theta1 * (t > 31) * (t < 32)"},
        "initial": {"type": "gaussian"},
        "scheme": {"points": 1024},
        "time": {"end": 100},
    }
    solve(write_case(tmp_path, case), tmp_path / "out")
    assert_covered(tmp_path / "out", {"mean_1": 1}, 0.02)


@pytest.mark.parametrize("p", [1.05, 1.5, 4, 10])
def test_stiff_flows_reach_equilibrium_in_few_steps(p, tmp_path):
    """A linear unit rests where its mean minimises the risk, whatever the potential."""
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(12, 3)), rng.normal(size=12)
    case = {
        "potential": {"type": "norm-squared", "p": p},
        "unit": {"type": "ridge", "activation": "linear"},
        "loss": {"type": "squared"},
        "initial": {"type": "gaussian", "std": 0.5},
        "scheme": {"method": "characteristics", "points": 512},
        "time": {"end": 1e6},
    }
    rows = solve(write_case(tmp_path, case, np.c_[x, y]), tmp_path / "out")
    assert np.abs(moments(rows[-1], "mean", 3) - np.linalg.lstsq(x, y, rcond=None)[0]).max() < 1e-4
    assert len(rows) < 1000


def test_relu_reaches_equilibrium_in_few_steps(tmp_path):
    """With weight decay, the optimum for one row at x = 1 predicts y − λ, with the energy λy − λ²/2."""
    case = {
        "unit": {"type": "two-layer", "activation": "relu"},
        "loss": {"type": "squared"},
        "energy": {"weight_decay": 0.1},
        "initial": {"type": "gaussian"},
        "scheme": {"method": "characteristics", "points": 512},
        "time": {"end": 1e5},
    }
    rows = solve(write_case(tmp_path, case, np.array([[1.0, 1.0], [-1.0, -0.5]])), tmp_path / "out")
    # Each row has half the weight, so each prediction falls short by 2λ.
    assert abs(rows["risk"][-1] - 0.02) < 1e-4
    assert abs(rows["energy"][-1] - (0.02 + 0.1 * (0.8 + 0.3))) < 1e-4
    assert len(rows) < 1000
    found = summary(tmp_path / "out")
    assert found["errors"]["entropy"] is None and found["diagnostics"][0]["concerns"] == "entropy"


@pytest.mark.parametrize("size", [1, 2, 3])
def test_frames_hold_the_density_on_a_mesh(size, tmp_path):
    case = {
        "model": {"parameters": size},
        "energy": {"weight_decay": 0.5},
        "initial": {"type": "gaussian", "mean": 1},
        "mesh": {"cells": 32},
        "scheme": {"method": "characteristics", "points": 4096},
        "time": {"end": 1},
    }
    solve(write_case(tmp_path, case), tmp_path / "out", {"output.frames": True})
    grid = read_grid(listed(tmp_path / "out" / "density.pvd")[-1][1])
    bounds = np.reshape(grid.GetBounds(), (3, 2))[:size]
    centres = np.meshgrid(
        *(a + (b - a) * (np.arange(32) + 0.5) / 32 for a, b in bounds[::-1]), indexing="ij"
    )
    scale = np.exp(-0.5)
    exact = np.exp(-sum((c / scale - 1) ** 2 for c in centres) / 2) / (2 * np.pi * scale**2) ** (
        size / 2
    )
    assert np.abs(cell_values(grid, "density") - exact.ravel()).max() < 1e-4
    assert abs(read_points(tmp_path / "out")["weight"].sum() - 1) < 1e-12


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"scheme.points": 0}, {"code": "bad-value", "key": "scheme.points"}),
        ({"scheme.scramblings": 0}, {"code": "bad-value", "key": "scheme.scramblings"}),
        ({"time.method": "picard"}, {"code": "bad-value", "key": "time.method", "rule": "march"}),
        (
            {"scheme.method": "upwind", "unit.type": "two-layer", "unit.bias": True},
            {"code": "unsupported", "parameters": 4},
        ),
    ],
)
def test_refusals_name_the_way_out(settings, cause, tmp_path):
    case = ROOT / "tests" / "reference" / "characteristics" / "long.toml"
    settings = {"initial.mean": 0, **settings}
    result = mirrorflow(
        "run", case, "-o", tmp_path / "out", "--events", settings=settings, status=2
    )
    assert has_cause(result, cause)
    assert not (tmp_path / "out").exists()


def test_the_words_of_a_mesh_that_loses_the_density_point_here(tmp_path):
    solve(config("triangles-p2"), tmp_path, {"mesh.cells": 48, "time.end": 40})
    assert any('"characteristics"' in warning for warning in summary(tmp_path)["warnings"])


def test_the_points_are_one_network(tmp_path):
    """Eight sets that did not feel each other would each predict with a quarter of the width."""
    rng = np.random.default_rng(6)
    x, y = rng.normal(size=(9, 4)), rng.normal(size=9)
    unit = {"type": "two-layer", "activation": "tanh"}
    case = {
        "unit": unit,
        "loss": {"type": "squared"},
        "initial": {"type": "gaussian"},
        "scheme": {"points": 64},
        "time": {"end": 3},
    }
    out = tmp_path / "out"
    solve(write_case(tmp_path, case, np.c_[x, y]), out, {"output.frames": True})

    def slope(_, theta):
        misses = unit_values(unit, theta, x).real.mean(0) - y
        return -first_variation_slopes(unit, theta, x, misses / 9)

    end = integrate(slope, read_points(out, 0)["theta"], 3)
    assert np.abs(read_points(out)["theta"] - end).max() < 1e-4


@pytest.mark.parametrize("size", [1, 2, 7])
def test_a_mixtures_points_have_its_moments(size, tmp_path):
    parts = [(0.7, -1, 0.5), (0.299, 2, 1.5), (0.001, 30, 2)]
    components = ", ".join(f"{{weight = {w}, mean = {m}, std = {s}}}" for w, m, s in parts)
    case = write_case(tmp_path, {"model": {"parameters": size}, "energy": {"weight_decay": 1}})
    start = f'initial={{type = "gaussian-mixture", components = [{components}]}}'
    settings = {**POINTS, "scheme.points": 300, "time.end": 0.1}
    mirrorflow("run", case, "-o", tmp_path / "out", "--set", start, settings=settings, ranks=2)
    first = history(tmp_path / "out")[0]
    mean = sum(w * m for w, m, _ in parts)
    variance = sum(w * ((m - mean) ** 2 + s**2) for w, m, s in parts)
    assert [first["mean_1"], first[f"var_{size}"]] == pytest.approx([mean, variance], rel=1e-12)


@pytest.mark.parametrize("potential", [{"type": "euclidean"}, {"type": "power", "p": 1.5}])
def test_an_l1_penalty_ends_at_the_lasso(potential, tmp_path):
    """Some weights pass through zero, some rest there, and one is pulled off again."""
    rng = np.random.default_rng(7)
    x = rng.normal(size=(20, 6))
    y = x @ [1, -0.5, 0, 0, 0.05, 0.3] + 0.1 * rng.normal(size=20)
    case = {
        "potential": potential,
        "unit": {"type": "ridge", "activation": "linear"},
        "loss": {"type": "squared"},
        "energy": {"confinement": " + ".join(f"0.1 * abs(theta{d + 1})" for d in range(6))},
        "initial": {"type": "point", "at": [-1, 1, 0.5, -0.5, 1, 0]},
        "time": {"end": 200},
    }
    rows = solve(write_case(tmp_path, case, np.c_[x, y]), tmp_path / "out")
    lasso = np.zeros(6)
    for _ in range(2000):
        lasso -= 0.3 * x.T @ (x @ lasso - y) / 20
        lasso = np.sign(lasso) * np.maximum(np.abs(lasso) - 0.03, 0)
    assert 0 < np.count_nonzero(lasso) < 6
    assert np.abs(moments(rows[-1], "mean", 6) - lasso).max() < 1e-3
    assert len(rows) < 1000


def test_points_slide_along_a_slanted_kink(tmp_path):
    case = {
        "energy": {"confinement": "abs(theta1 - theta2) - 0.2 * theta1"},
        "initial": {"type": "point", "at": [0.1, 0]},
        "scheme": {"method": "characteristics"},
        "time": {"end": 1},
        "output": {"errors": False},
    }
    rows = solve(write_case(tmp_path, case), tmp_path / "out")
    assert moments(rows[-1], "mean", 2) == pytest.approx([0.15, 0.15], abs=1e-3)
