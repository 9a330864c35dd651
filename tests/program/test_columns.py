"""The columns of an experiment, and the end at a given risk."""

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import brentq
from scipy.special import gamma

from linear_problem import MEAN, METHODS, assert_within_stated_errors, exact, run, write_case
from program import codes, config, history, mirrorflow, solve, summary
from run_folder import assert_identical, contents, has_cause, only_error


@pytest.fixture
def case(tmp_path):
    return write_case(tmp_path)


@pytest.mark.parametrize("method", METHODS)
def test_every_column_is_within_its_stated_error(method, case, tmp_path):
    run(case, tmp_path / "a", method, ranks=2)
    assert_within_stated_errors(tmp_path / "a", exact(2))
    assert summary(tmp_path / "a")["warnings"] == []


def test_the_margin_and_the_accuracy_of_many_rows(case, tmp_path):
    """Above 8192 rows the ranks share them, and only the worst are summed over all the nodes."""
    random = np.random.default_rng(3)
    x = random.normal(size=(12000, 2))
    y = np.sign(x @ [1, -0.6] + random.normal(0, 0.4, 12000))
    np.savetxt(tmp_path / "many.csv", np.column_stack([x, y]), "%.17g", ",")
    data = f'data={{type = "csv", file = "{tmp_path}/many.csv", label = 3}}'
    run(case, tmp_path / "a", "upwind", {"mesh.cells": 64}, "--set", data, ranks=2)
    mean = MEAN - (np.eye(2) - expm(-2 * x.T @ x / 12000)) @ (MEAN - np.linalg.lstsq(x, y)[0])
    assert_within_stated_errors(tmp_path / "a", {"margin": min(y * (x @ mean))})
    assert summary(tmp_path / "a")["field"]["modes"] > 0
    for row in history(tmp_path / "a")[[0, -1]]:
        margins = y * (x @ [row["mean_1"], row["mean_2"]])
        assert row["margin"] == pytest.approx(margins.min(), abs=1e-9)
        assert row["accuracy"] == pytest.approx(np.mean(margins > 0), abs=1e-12)


def test_a_training_has_the_same_columns(case, tmp_path):
    run(case, tmp_path / "a", "train", {}, "--width", 4000)
    for name, value in exact(2).items():
        assert history(tmp_path / "a")[name][-1] == pytest.approx(value, abs=0.05), name


@pytest.mark.parametrize(
    "settings",
    [{}, {"mesh.coordinates": "mirror"}, {"scheme.method": "characteristics"}],
    ids=["primal", "mirror", "points"],
)
def test_the_mean_of_a_potential_with_a_kink(settings, case, tmp_path):
    power = {"potential.type": "power", "potential.p": 1.5, "initial.mean": 0, "time.end": 0}
    solve(case, tmp_path / "a", power | settings)
    absolute_moment = 0.5**1.5 * 2**0.75 * gamma(1.25) / np.sqrt(np.pi)
    assert_within_stated_errors(tmp_path / "a", {"potential": 2 * absolute_moment}, most=0.02)


@pytest.mark.parametrize("grading", [1, 6])
def test_a_smooth_formula_has_the_fourth_order(grading, case, tmp_path):
    settings = {"scheme.order": 4, "mesh.grading": grading, "time.end": 0, "output.errors": False}
    found = [solve(case, tmp_path / "a", settings | {"mesh.cells": n})["wave"][0] for n in (48, 96)]
    errors = np.abs(np.array(found) - np.cos(1.2) * np.exp(-4.5 / 4))
    assert np.log2(errors[0] / errors[1]) > 3.5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rate", [1, 3])
def test_a_run_ends_at_the_moment_of_the_given_risk(method, rate, case, tmp_path):
    moment = brentq(lambda t: exact(t)["risk"] - 0.3, 0.01, 2)
    settings = {"time.stop_risk": 0.3, "output.frames": True}
    run(case, tmp_path / "a", method, settings | {"time.learning_rate": rate})
    rows, found = history(tmp_path / "a"), summary(tmp_path / "a")
    assert rows["risk"][-1] == pytest.approx(0.3, abs=1e-9)
    assert list(rows["step"]) == list(range(len(rows)))
    assert abs(rows["time"][-1] - moment / rate) <= found["stop_time_error"] < 0.02
    assert_within_stated_errors(tmp_path / "a", exact(moment))
    assert found["warnings"] == []
    assert f'timestep="{rows["time"][-1]}"' in (tmp_path / "a" / "density.pvd").read_text()


@pytest.mark.parametrize("method", METHODS)
def test_a_run_with_a_risk_to_stop_at_resumes(method, case, tmp_path):
    settings = {"time.stop_risk": 0.3, "mesh.cells": 48}
    run(case, tmp_path / "whole", method, settings)
    run(case, tmp_path / "a", method, settings, "--max-wall-time", 0, status=75)
    run(case, tmp_path / "a", method, settings, "--resume")
    assert_identical(tmp_path / "a", tmp_path / "whole")
    assert "already finished" in run(case, tmp_path / "a", method, settings, "--resume").stdout

    before = contents(tmp_path / "a")
    higher = run(
        case,
        tmp_path / "a",
        method,
        settings | {"time.stop_risk": 0.4},
        "--resume",
        "--events",
        status=2,
    )
    assert has_cause(higher, {"code": "past-the-end", "key": "time.stop_risk"})
    assert contents(tmp_path / "a") == before
    run(case, tmp_path / "a", method, settings | {"time.stop_risk": 0.25}, "--resume")
    assert history(tmp_path / "a")["risk"][-1] == pytest.approx(0.25, abs=1e-9)


def test_a_training_ends_at_the_first_update_with_that_risk(case, tmp_path):
    run(case, tmp_path / "all", "train", {}, "--width", 300, "--rows", 1000)
    run(case, tmp_path / "a", "train", {"time.stop_risk": 0.3}, "--width", 300, "--rows", 2)
    every = history(tmp_path / "all")
    assert history(tmp_path / "a")[-1] == every[np.flatnonzero(every["risk"] <= 0.3)[0]]


@pytest.mark.parametrize("method", [*METHODS, "train"])
def test_a_risk_that_is_never_met_is_a_warning(method, case, tmp_path):
    for risk, cause, end in ((1e-3, "stop-risk-missed", 2), (50, "stop-risk-at-start", 0)):
        run(case, tmp_path / "a", method, {"time.stop_risk": risk}, "--overwrite")
        assert cause in codes(tmp_path / "a")
        assert history(tmp_path / "a")["time"][-1] == end


def test_the_words_for_a_formula_without_a_value_name_it(case, tmp_path):
    settings = {"output.observe.logarithm": "log(theta1)"}
    assert "logarithm" in only_error(run(case, tmp_path / "a", "upwind", settings, status=2))
    assert "logarithm" in only_error(run(case, tmp_path / "a", "train", settings, status=1))
    assert "logarithm" in run(case, tmp_path / "a", "characteristics", settings).stderr
    assert summary(tmp_path / "a")["errors"]["logarithm"] is None


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (
            ["run", "--set", "output.observe.risk=theta1"],
            {"code": "key-conflict", "key": "output.observe.risk"},
        ),
        (
            ["run", "--set", "output.observe.var_3=theta1"],
            {"code": "key-conflict", "key": "output.observe.var_3"},
        ),
        (
            ["run", "--set", 'output.observe={"=a,b" = "theta1"}'],
            {"code": "bad-value", "name": "=a,b"},
        ),
        (["run", "--set", "output.observe.x=theta3"], {"code": "bad-formula", "name": "theta3"}),
        (
            ["run", "--set", "time.stop_risk=1", "--set", "time.method=picard"],
            {"code": "key-conflict", "key": "time.stop_risk", "other": "time.method"},
        ),
        (
            ["converge", "--set", "time.stop_risk=1", "--cells", "16,32"],
            {"code": "unsupported", "other": "time.stop_risk"},
        ),
        (
            ["compare", "--set", "time.stop_risk=1"],
            {"code": "unsupported", "other": "time.stop_risk"},
        ),
    ],
)
def test_refusals(words, cause, case, tmp_path):
    result = mirrorflow(words[0], case, *words[1:], "-o", tmp_path / "a", "--events", status=2)
    assert has_cause(result, cause)
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("method", [*METHODS, "train"])
def test_formula_twins_match_the_built_in_parts(method, tmp_path):
    common = {"mesh.cells": 48, "scheme.points": 512, "time.end": 1, "output.frames": False}
    common |= {"unit.activation": "tanh", "output.errors": False, "field.quadrature": 4}
    case = config("logistic-power3")
    twins = [
        'potential={type = "formula", formula = "abs(theta)^3 / 4"}',
        'loss={type = "formula", formula = "log(1 + exp(-y * h))"}',
        "unit.formula=(exp(z) - exp(-z)) / (exp(z) + exp(-z))",
    ]
    run(case, tmp_path / "built", method, common)
    words = [word for twin in twins for word in ("--set", twin)]
    run(case, tmp_path / "typed", method, common | {"unit.activation": "formula"}, *words)
    built, typed = (history(tmp_path / name)[-1] for name in ("built", "typed"))
    for name in ("risk", "mean_1", "mean_2", "var_1", "cov_12", "potential"):
        assert typed[name] == pytest.approx(built[name], abs=1e-7), name


@pytest.mark.parametrize(
    ("formula", "twin", "lattice"),
    [
        ("tanh(z)", "tanh", True),
        ("log(1 + exp(z))", "softplus", True),
        ("max(z, 0)", "relu", False),
    ],
)
def test_a_smooth_formula_activation_is_summed_on_a_lattice(formula, twin, lattice, tmp_path):
    common = {"scheme.method": "characteristics", "time.end": 0.3, "output.times": []}
    common |= {"output.errors": False, "field.quadrature": 6, "scheme.points": 8192}
    case = config("logistic-power3")
    built = solve(case, tmp_path / "a", common | {"unit.activation": twin})
    typed = solve(
        case, tmp_path / "b", common | {"unit.activation": "formula", "unit.formula": formula}
    )
    assert typed["risk"][-1] == pytest.approx(built["risk"][-1], abs=1e-7)
    assert (summary(tmp_path / "b")["field"]["method"] == "interpolated") == lattice


def test_a_formula_activation_carries_the_entropy(tmp_path):
    common = {"scheme.method": "characteristics", "scheme.points": 512, "output.errors": False}
    built = solve(config("two-layer"), tmp_path / "a", common)
    formula = {"unit.activation": "formula", "unit.formula": "2 / (1 + exp(-2 * z)) - 1"}
    typed = solve(config("two-layer"), tmp_path / "a", common | formula)
    assert typed["entropy"][-1] == pytest.approx(built["entropy"][-1], abs=1e-7)
    assert abs(built["entropy"][-1] - built["entropy"][0]) > 0.01
