"""No part of a start is lost, however rare, narrow or far away.

Under weight decay alone θ(t) = θ(0) exp(−λt), so the moments are known exactly.
"""

import numpy as np
import pytest
from scipy.stats import norm

from program import ROOT, codes, mirrorflow, solve, summary, table

CASES = ROOT / "tests" / "reference" / "defaults"
FORMULA = CASES / "narrow-peak.toml"
SHRINK = np.exp(-0.1)


def bell(size, mean=0, std=1):
    squares = [f"(theta1 - {mean})^2", *(f"theta{d}^2" for d in range(2, size + 1))]
    return f"exp(-({' + '.join(squares)})/{2 * std**2})/{std**size}"


def assert_moments(row, weight, mean, std, tolerance):
    first = weight * mean
    variance = 1 - weight + weight * (mean**2 + std**2) - first**2
    assert abs(row["mean_1"] - SHRINK * first) < tolerance * np.sqrt(variance)
    assert abs(row["var_1"] - SHRINK**2 * variance) < tolerance * variance


@pytest.mark.parametrize("method", ["upwind", "characteristics"])
@pytest.mark.parametrize(
    ("size", "weight", "mean", "std"),
    [(1, 0.3, 2.1, 1e-5), (2, 0.5, 7.3, 0.002), (2, 0.2, 1.1, 0.001), (2, 1e-3, 12, 0.3)],
)
def test_a_formulas_second_peak_has_its_mass(method, size, weight, mean, std, tmp_path):
    density = f"{1 - weight}*{bell(size)} + {weight}*{bell(size, mean, std)}"
    settings = {"model.parameters": size, "initial.density": density, "scheme.method": method}
    assert_moments(solve(FORMULA, tmp_path, settings)[-1], weight, mean, std, 5e-3)


def test_a_peak_is_found_that_is_no_term_of_a_sum(tmp_path):
    settings = {"initial.density": f"sqrt(({bell(2)})^2 + ({bell(2, 7.3, 0.002)})^2)"}
    assert_moments(solve(FORMULA, tmp_path, settings, ranks=2)[-1], 0.5, 7.3, 0.002, 5e-3)


@pytest.mark.parametrize(
    "density",
    [
        f"{bell(8)} + {bell(8, 10)}",
        f"{bell(8)} + 1e-4*{bell(8, 200)}",
        f"{bell(8)} + {bell(8, 1, 0.01)}",
        f"{bell(8)} * (1 + exp(20*theta1 - 200))",
        f"{bell(8)} + {bell(8, 30).replace('theta8^2', 'theta8^2 + theta2*theta3 + theta4*theta5')}",
    ],
    ids=["equal", "rare", "narrow", "product", "correlated"],
)
def test_a_second_peak_among_many_parameters_is_refused_in_words_that_name_a_mixture(
    density, tmp_path
):
    settings = {"model.parameters": 8, "initial.density": density}
    result = mirrorflow("run", FORMULA, "-o", tmp_path, settings=settings, status=2)
    assert "gaussian-mixture" in result.stderr


def test_a_rare_component_keeps_its_weight_in_a_resumed_run(tmp_path):
    case = CASES / "rare-component.toml"
    solve(case, tmp_path, {"time.end": 0.5})
    mirrorflow("run", case, "-o", tmp_path, "--resume", settings={"output.frames": False}, ranks=3)
    found = summary(tmp_path)
    exact = np.exp(-2) * (1 + 200**2 * 1e-4 * 0.9999)
    assert abs(found["final"]["var_1"] - exact) <= found["errors"]["var_1"] < 0.01


def test_a_mean_from_beyond_the_points_is_covered_at_every_time(tmp_path):
    observed = "output.observe={chance = 'theta1 > 4.8', excess = 'max(theta1 - 4.8, 0)'}"
    mirrorflow("run", CASES / "far-tail.toml", "-o", tmp_path, "--set", observed, ranks=2)
    errors = table(tmp_path / "errors.csv")
    std = np.exp(-0.1 * errors["time"])
    chance = norm.sf(4.8 / std)
    excess = std * norm.pdf(4.8 / std) - 4.8 * chance
    for name, exact in [("chance", chance), ("excess", excess)]:
        assert np.all((exact <= errors[name]) & (errors[name] < 1e-3)), name


@pytest.mark.parametrize("kind", ["formula", "mixture"])
def test_a_light_peak_within_one_cell_leaves_the_entropy_without_a_bound(kind, tmp_path):
    """The mesh's entropy is too large by about 0.05 log(cell / 1e-5), on any number of cells."""
    parts = "{weight = 0.95, mean = [0], std = 1}, {weight = 0.05, mean = [2.1], std = 1e-5}"
    start = {
        "formula": f"type = 'formula', density = '0.95*{bell(1)} + 0.05*{bell(1, 2.1, 1e-5)}'",
        "mixture": f"type = 'gaussian-mixture', components = [{parts}]",
    }[kind]
    case = tmp_path / "case.toml"
    case.write_text(
        f"model.parameters = 1\nenergy.weight_decay = 0.1\ninitial = {{{start}}}\n"
        "mesh = {lower = -6, upper = 6, cells = 256}\ntime.end = 1\n"
    )
    assert_moments(solve(case, tmp_path / "out")[-1], 0.05, 2.1, 1e-5, 5e-3)
    errors = summary(tmp_path / "out")["errors"]
    assert errors["entropy"] is None
    assert errors["var_1"] < 0.01
    assert codes(tmp_path / "out") == ["thin"]
