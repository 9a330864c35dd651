"""`descend` against a linear program, and against its two methods written out here."""

import numpy as np
import pytest
from scipy.optimize import brentq, linprog

from program import codes, config, mirrorflow, summary, table
from run_folder import has_cause

METHODS = ["subgradient", "mirror"]


def pose(folder, a, b):
    np.savetxt(folder / "a.csv", a, delimiter=",")
    np.savetxt(folder / "b.csv", b, delimiter=",")
    (folder / "p.toml").write_text('problem = {type = "csv", matrix = "a.csv", target = "b.csv"}')
    return folder / "p.toml"


def optimum(a, b):
    rows, columns = a.shape
    equations = np.block([[a, np.eye(rows), -np.eye(rows)], [np.ones(columns), np.zeros(2 * rows)]])
    return linprog(np.r_[np.zeros(columns), np.ones(2 * rows)], A_eq=equations, b_eq=[*b, 1]).fun


def assert_under_bounds(folder, best):
    rows = table(folder / "descent.csv")
    for method in METHODS:
        gap = rows[method] - best
        assert np.all(gap > -1e-7)
        assert np.all(gap <= rows[f"{method}_bound"])
        assert gap[-1] < gap[0] / 5


@pytest.mark.parametrize("dimension", [10, 1000])
def test_both_stay_under_their_bounds_at_a_planted_optimum(tmp_path, dimension):
    settings = {"problem.dimension": dimension, "problem.iterations": 2000}
    mirrorflow("descend", config("descend/random"), "-o", tmp_path, settings=settings)
    assert summary(tmp_path)["optimum"] == 0
    assert_under_bounds(tmp_path, 0)


def test_the_example_from_files_brackets_the_linear_programs_optimum(tmp_path):
    problem = config("descend/blend")
    files = [problem.with_name(f"blend-{part}.csv") for part in ("matrix", "target")]
    best = optimum(*(np.loadtxt(file, delimiter=",", skiprows=1) for file in files))
    mirrorflow("descend", problem, "-o", tmp_path / "first", ranks=2)
    assert_under_bounds(tmp_path / "first", best)
    lower, upper = summary(tmp_path / "first")["optimum_between"]
    assert 0 < lower <= best <= upper
    assert "optimum" not in summary(tmp_path / "first")

    resolved, wrong = tmp_path / "first/problem.toml", {"problem.optimum": 2 * best}
    result = mirrorflow("descend", resolved, "-o", tmp_path / "again", settings=wrong)
    assert result.stderr and codes(tmp_path / "again") == ["optimum-outside-bounds"]
    assert summary(tmp_path / "again")["optimum_between"] == [lower, upper]


@pytest.mark.parametrize(("rows", "columns"), [(3, 40), (30, 4)])
def test_the_iterates_and_bounds_are_those_of_the_definitions(tmp_path, rows, columns):
    random = np.random.default_rng(rows)
    a, b, count = random.normal(size=(rows, columns)), 2 * random.normal(size=rows), 20
    settings = {"problem.iterations": count}
    mirrorflow("descend", pose(tmp_path, a, b), "-o", tmp_path / "out", settings=settings)

    def project(x, move):
        level = brentq(lambda c: np.maximum(x + move - c, 0).sum() - 1, -9, 9, xtol=1e-15)
        return np.maximum(x + move - level, 0)

    def reweight(x, move):
        return x * np.exp(move) / (x * np.exp(move)).sum()

    euclidean = min(np.sqrt(rows) * np.linalg.norm(a, 2), np.linalg.norm(a, axis=1).sum())
    for method, update, slope, radius in [
        ("subgradient", project, euclidean, np.sqrt(1 - 1 / columns)),
        ("mirror", reweight, np.linalg.norm(a, 1), np.sqrt(2 * np.log(columns))),
    ]:
        step = radius / slope / np.sqrt(count)
        xs = [np.full(columns, 1 / columns)]
        while len(xs) < count:
            xs.append(update(xs[-1], -step * a.T @ np.sign(a @ xs[-1] - b)))
        means = np.cumsum(xs, axis=0) / np.arange(1, count + 1)[:, None]
        found = table(tmp_path / "out/descent.csv")
        assert found[method] == pytest.approx(np.abs(means @ a.T - b).sum(axis=1), abs=1e-11)
        assert found[f"{method}_bound"][-1] == pytest.approx(slope * radius / np.sqrt(count))
        assert table(tmp_path / "out/solution.csv")[method] == pytest.approx(means[-1], abs=1e-12)


def test_bad_input_names_its_cause(tmp_path):
    def refuses(problem, cause, **settings):
        settings = {f"problem.{key}": value for key, value in settings.items()}
        words = ("descend", problem, "-o", tmp_path / "out", "--events")
        return has_cause(mirrorflow(*words, settings=settings, status=2), cause)

    assert refuses(pose(tmp_path, np.eye(3), np.ones(2)), {"key": "problem.target", "rows": 3})
    assert refuses(
        pose(tmp_path, np.zeros((3, 3)), np.ones(3)), {"key": "problem.matrix", "largest": 0}
    )
    assert refuses(
        config("descend/random"), {"code": "over-limit", "limit": 10000000}, dimension=1000000
    )
    assert refuses(
        config("descend/random"),
        {"code": "unknown-key", "nearest": "problem.dimension"},
        dimensions=3,
    )
    assert refuses(config("shannon"), {"code": "missing-key", "table": "problem"})
    assert not (tmp_path / "out").exists()
