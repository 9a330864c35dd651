"""A start that lies across a periodic seam wraps around, which keeps each E exp(ikθ)."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from program import codes, history, mirrorflow, solve

PERIOD = 2 * np.pi
RING = {
    "model.parameters": 1,
    "energy.confinement": "cos(theta1)",
    "mesh.lower": 0,
    "mesh.upper": PERIOD,
    "mesh.boundary": "periodic",
    "time.end": 0,
    "output.errors": False,
    "output.observe.s": "sin(theta1)",
    "output.observe.c": "cos(theta1)",
}
TORUS = RING | {
    "model.parameters": 2,
    "output.observe.s": "sin(theta1 + theta2)",
    "output.observe.c": "cos(theta1 + theta2)",
}
POINTS = {"scheme.method": "characteristics", "scheme.points": 16384}


def normal(mean, variance):
    return np.exp(1j * mean - variance / 2)


def in_omega(function):
    """The mean of function(ω) for θ ~ N(1.2, 0.15²) under p = 3, where ω = 3θ²."""
    return stats.norm(1.2, 0.15).expect(lambda theta: function(3 * theta**2), lb=0, ub=2.4)


# The settings, the table [initial], and the exact mean of c + is.
STARTS = {
    "gaussian": (RING, 'type = "gaussian"\nmean = 0.1\nstd = 0.5', normal(0.1, 0.25)),
    "wide": (RING, 'type = "gaussian"\nmean = -20\nstd = 2', normal(-20, 4)),
    "narrow": (RING, 'type = "gaussian"\nmean = -0.001\nstd = 0.002', normal(-0.001, 4e-6)),
    "point": (RING, 'type = "point"\nat = -1', normal(-1, 0)),
    "point on the seam": (RING, 'type = "point"\nat = 0', 1),
    "interval": (RING, 'type = "uniform"\nlower = -1.5\nupper = 0.5', normal(-0.5, 0) * np.sin(1)),
    "mixture": (
        RING,
        """type = "gaussian-mixture"
        components = [{ mean = 6, std = 0.4 }, { mean = -1, std = 0.001, weight = 3 }]""",
        (normal(6, 0.16) + 3 * normal(-1, 1e-6)) / 4,
    ),
    "product": (TORUS, 'type = "gaussian"\nmean = [0, 6]\nstd = [1, 0.5]', normal(6, 1.25)),
    "correlated": (
        TORUS,
        'type = "gaussian"\nmean = [0.3, 0]\ncovariance = [[1, -0.6], [-0.6, 1]]',
        normal(0.3, 0.8),
    ),
    "disc": (
        TORUS,
        'type = "uniform"\ncenter = [0, 0.2]\nradius = 1',
        normal(0.2, 0) * np.sqrt(2) * special.j1(np.sqrt(2)),
    ),
    "cylinder": (
        TORUS | {"mesh.boundary": ["periodic", "closed"]},
        'type = "gaussian"\nmean = [0, 3]\nstd = 0.4',
        normal(3, 0.32),
    ),
    "mirror": (
        RING
        | {"potential.type": "power", "potential.p": 3, "mesh.coordinates": "mirror"}
        | {"mesh.lower": 4.5, "mesh.upper": 4.5 + PERIOD}
        | {"output.observe.s": "sin(3 * theta1^2)", "output.observe.c": "cos(3 * theta1^2)"},
        'type = "gaussian"\nmean = 1.2\nstd = 0.15',
        in_omega(np.cos) + 1j * in_omega(np.sin),
    ),
}


def case_with(start, folder):
    path = folder / "start.toml"
    path.write_text(f"[initial]\n{start}\n")
    return path


def phase(folder):
    first = history(folder)[0]
    return first["c"] + 1j * first["s"]


@pytest.mark.parametrize("method", [{}, POINTS], ids=["mesh", "points"])
@pytest.mark.parametrize("name", STARTS)
def test_a_run_wraps_its_start(name, method, tmp_path):
    settings, start, exact = STARTS[name]
    solve(case_with(start, tmp_path), tmp_path / "out", settings | method)
    assert abs(phase(tmp_path / "out") - exact) < 1e-3
    assert "start-cut-off" not in codes(tmp_path / "out")


@pytest.mark.parametrize("name", ["gaussian", "point", "disc", "mirror"])
def test_a_training_wraps_its_start(name, tmp_path):
    settings, start, exact = STARTS[name]
    words = ("train", case_with(start, tmp_path), "-o", tmp_path / "out", "--width", 40_000)
    mirrorflow(*words, settings=settings | {"output.frames": False})
    assert abs(phase(tmp_path / "out") - exact) < 4 / np.sqrt(40_000)


@pytest.mark.parametrize("method", [{}, POINTS], ids=["mesh", "points"])
def test_an_earlier_run_between_walls_is_wrapped(method, tmp_path):
    _, start, exact = STARTS["gaussian"]
    line = RING | {"mesh.boundary": "closed", "mesh.lower": -4, "mesh.upper": 4}
    solve(case_with(start, tmp_path), tmp_path / "line", line | method)
    case = case_with('type = "run"\nfolder = "line"', tmp_path)
    solve(case, tmp_path / "ring", RING | method)
    assert abs(phase(tmp_path / "ring") - exact) < 1e-3
    assert history(tmp_path / "ring")["mean_1"][0] > 2


@pytest.mark.parametrize("parameters", [1, 12])
def test_the_points_carry_the_sum_of_the_images(parameters, tmp_path):
    def density(theta):
        images = theta + PERIOD * np.arange(-5, 6)
        return np.exp(-(images**2) / 8).sum() / np.sqrt(8 * np.pi)

    exact = -parameters * integrate.quad(lambda x: density(x) * np.log(density(x)), 0, PERIOD)[0]
    settings = RING | POINTS | {"model.parameters": parameters}
    rows = solve(case_with('type = "gaussian"\nstd = 2', tmp_path), tmp_path / "out", settings)
    assert rows["entropy"][0] == pytest.approx(exact, rel=1e-3)
