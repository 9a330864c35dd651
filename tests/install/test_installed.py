"""A copy made by `cmake --install`, and then moved."""

import json
import shutil
import subprocess
import tomllib

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from program import BUILD, ENVIRONMENT, ROOT, TIMEOUT, history


def call(*words, status=0, cwd=None):
    result = subprocess.run(
        words,
        env=ENVIRONMENT,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def installed(prefix, tmp_path):
    return lambda *words, **options: call(
        prefix / "bin/mirrorflow", *words, cwd=tmp_path, **options
    )


def test_nothing_points_back_to_the_checkout(prefix):
    libraries = call("ldd", prefix / "bin/mirrorflow").stdout
    assert f"{prefix}/bin/../lib" in libraries
    assert str(BUILD) not in libraries
    configs = [path.read_text() for path in prefix.rglob("mirrorflowConfig*.cmake")]
    assert configs
    assert not any(str(ROOT) in text for text in configs)


def test_the_starter_is_commented_and_learns(installed, tmp_path):
    installed("init", "new/mine")
    assert (tmp_path / "new/mine.toml").read_text().count("#") > 10
    warnings = installed("run", "new/mine.toml", "--set", "mesh.cells=48").stderr
    risk = history(tmp_path / "results/mine")["risk"]
    assert risk[0] == pytest.approx(0.5, abs=1e-3)
    assert risk[-1] < 0.35
    assert warnings == ""


def test_an_example_comes_with_the_files_that_it_names(installed, tmp_path):
    installed("init", "csv-classes")
    installed("init", "second.toml", "--from", "csv-classes")
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"csv-classes.toml", "second.toml", "seeds.csv", "graded.toml"}
    assert "The case is valid" in installed("run", "second.toml", "--dry-run").stdout


@pytest.mark.parametrize(
    ("words", "present", "cause"),
    [
        (["mine"], "mine.toml", "mine.toml already exists"),
        (["two-layer"], "wave.csv", "wave.csv already exists"),
        (["mine", "--from", "swril"], "other", 'did you mean "swirl"'),
        (["graded", "--from", "csv-classes"], "other", "needs graded.toml itself"),
        (["mine", "--overwrite"], "mine.toml", "--overwrite"),
    ],
)
def test_init_refuses_and_changes_nothing(installed, tmp_path, words, present, cause):
    (tmp_path / present).write_text("my work")
    assert cause in installed("init", *words, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my work"]


def mean_by_characteristics(case):
    """With a linear unit every ω = sinh θ moves by the same shift, which obeys an ODE."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    grid = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2)
    weights = np.outer(weights, weights).ravel() / (2 * np.pi)
    omega = np.sinh(case["initial"]["mean"] + case["initial"]["std"] * grid)
    parts = case["data"]["components"]

    def drift(_, shift):
        total = np.zeros(2)
        for part in parts:
            x = part["mean"] + part["std"] * grid
            residual = x @ (weights @ np.arcsinh(omega + shift)) - part["label"]
            total -= (weights * residual / np.hypot(1, residual)) @ x / len(parts)
        return total

    shift = solve_ivp(drift, [0, case["time"]["end"]], [0, 0], rtol=1e-10, atol=1e-12).y[:, -1]
    return weights @ np.arcsinh(omega + shift)


def test_a_separate_project_runs_its_own_potential_and_loss(prefix, tmp_path):
    source = shutil.copytree(prefix / "share/mirrorflow/examples/custom-parts", tmp_path / "source")
    call("cmake", "-S", source, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path / "build")
    program = tmp_path / "build/custom_parts"
    printed = call("mpirun", "-n", "2", program, source / "case.toml", tmp_path / "out").stdout

    expected = mean_by_characteristics(tomllib.loads((source / "case.toml").read_text()))
    assert [float(word) for word in printed.split()[-2:]] == pytest.approx(expected, abs=1e-3)
    assert json.loads((tmp_path / "out/summary.json").read_text())["ranks"] == 2

    method = "scheme.method=characteristics"
    call(program, source / "case.toml", tmp_path / "points", method)
    found = json.loads((tmp_path / "points/summary.json").read_text())
    for name, mean in zip(("mean_1", "mean_2"), expected, strict=True):
        assert abs(found["final"][name] - mean) <= found["errors"][name] < 1e-3


def test_the_citation_is_of_this_version(installed):
    version = installed("--version").stdout.split()[1]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
