"""exact.manufactured: the source that makes a formula solve the case's equation."""

import re

import numpy as np
import pytest

from program import config, mirrorflow, solve, table
from run_folder import has_cause

DENSITY = "exp(-((theta1 - sin(t)/2)^2 + (theta2 - 0.3*t)^2) / (1 + 0.3*t)) * (2 + sin(theta1*theta2 - t))"
SETTINGS = {"exact.density": DENSITY, "exact.manufactured": True, "output.frames": False}
SETTINGS |= {"mesh.lower": -5.5, "mesh.upper": 5.5, "time.end": 1, "output.times": [0]}
SETTINGS |= {"field.quadrature": 3}
NOISE = {"energy.temperature": 0.2}
MIRROR = {"potential.type": "hypentropy", "mesh.coordinates": "mirror"}
MIRROR |= {"mesh.lower": -2.4, "mesh.upper": 2.4}


@pytest.fixture
def papers_data(tmp_path):
    """The paper's case without its start."""
    text = re.sub(r"\[initial\]\n(.+\n)*", "", config("triangles-p2").read_text())
    (tmp_path / "case.toml").write_text(text)
    return tmp_path / "case.toml"


@pytest.mark.parametrize(
    ("order", "least", "more"),
    [
        (1, 0.9, {}),
        (2, 1.85, {}),
        (4, 3.7, {}),
        (2, 1.85, NOISE),
        (4, 3.7, NOISE),
        (4, 3.7, NOISE | {"energy.interaction": "-exp(-r^2)"}),
        (4, 3.7, NOISE | MIRROR),
        (4, 3.7, {"time.tolerance": 1e-6}),
    ],
)
def test_each_scheme_shows_its_order_on_the_papers_data(order, least, more, papers_data, tmp_path):
    settings = SETTINGS | {"scheme.order": order} | more
    mirrorflow("converge", papers_data, "--cells=48,96", "-o", tmp_path / "a", settings=settings)
    assert table(tmp_path / "a" / "convergence.csv")["order_l1"][-1] >= least


@pytest.mark.parametrize(("d", "ranks"), [(1, 1), (2, 4), (3, 2)])
def test_the_formula_is_normalised_at_each_time(d, ranks, tmp_path):
    others = "".join(f" - theta{k}^2" for k in range(2, d + 1))
    (tmp_path / "case.toml").write_text(f"""
        model.parameters = {d}
        energy = {{ weight_decay = 1, temperature = 0.3 }}
        exact = {{ density = "(1 + 9*t) * exp(-(theta1 - t)^2 / (1 + t){others})", manufactured = true }}
        mesh = {{ lower = -5, upper = 6, cells = 28 }}
        time.end = 0.5
        output.errors = false
    """)
    rows = solve(tmp_path / "case.toml", tmp_path / "a", ranks=ranks)
    assert np.all(abs(rows["mass"] - 1) < 1e-12)
    assert rows["mean_1"] == pytest.approx(rows["time"], abs=1e-3)
    assert rows["var_1"] == pytest.approx((1 + rows["time"]) / 2, abs=2e-3)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"scheme.method": "characteristics"}, {"code": "key-conflict", "other": "scheme.method"}),
        ({"time.method": "steady", **NOISE}, {"code": "key-conflict", "other": "time.method"}),
        ({"time.learning_rate": "1 + t"}, {"code": "key-conflict", "other": "time.learning_rate"}),
        (
            {"exact.density": "sqrt(0.5 - t) * exp(-theta1^2 - theta2^2)"},
            {"code": "undefined-value", "key": "exact.manufactured"},
        ),
    ],
)
def test_what_cannot_be_manufactured_is_refused(more, cause, papers_data, tmp_path):
    settings = SETTINGS | {"mesh.cells": 16} | more
    result = mirrorflow(
        "run", papers_data, "-o", tmp_path / "a", "--events", settings=settings, status=2
    )
    assert has_cause(result, cause)
