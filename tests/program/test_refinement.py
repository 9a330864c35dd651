"""A run that chooses its own method, box and size, held to exact answers."""

import json
import signal
import subprocess
import time

import numpy as np
import pytest
from scipy.integrate import quad

from program import ENVIRONMENT, codes, command_line, history, mirrorflow, solve, summary, table
from run_folder import contents, has_cause

# An Ornstein-Uhlenbeck process, or without noise a contraction.
DECAY = """
[model]
parameters = 2
[energy]
weight_decay = 0.5
temperature = 0.05
[initial]
type = "gaussian"
mean = [1.5, -1]
std = 0.8
[time]
end = 2
"""
WELLS = """
[model]
parameters = 1
[energy]
confinement = "(theta1^2 - 1)^2 + 0.2*theta1"
temperature = 0.02
[initial]
type = "gaussian"
mean = 1
std = 0.1
"""


@pytest.fixture
def decay(tmp_path):
    path = tmp_path / "decay.toml"
    path.write_text(DECAY)
    return path


def exact(end, temperature=0.05, rate=0.5):
    variance = temperature / rate + (0.64 - temperature / rate) * np.exp(-2 * rate * end)
    return {
        "mean_1": 1.5 * np.exp(-rate * end),
        "mean_2": -np.exp(-rate * end),
        "var_1": variance,
        "var_2": variance,
        "entropy": np.log(2 * np.pi * np.e * variance),
    }


def assert_right(folder, answer, tolerance=None):
    found = summary(folder)
    for name, value in answer.items():
        assert abs(found["final"][name] - value) <= found["errors"][name], name
    if tolerance is not None:
        assert found["refinement"]["met"] and found["warnings"] == []
        assert found["errors"]["var_1"] <= tolerance * answer["var_1"] * (1 + tolerance)
        assert found["errors"]["entropy"] <= 2 * tolerance


def levels(folder):
    return summary(folder)["refinement"]["levels"]


@pytest.mark.parametrize("temperature", [0, 0.05])
def test_the_errors_follow_the_tolerance(temperature, decay, tmp_path):
    errors = []
    for tolerance in (1e-2, 1e-4, 1e-5):
        settings = {"refine.tolerance": tolerance, "energy.temperature": temperature}
        solve(decay, tmp_path / "out", settings)
        assert_right(tmp_path / "out", exact(2, temperature), tolerance)
        errors.append(levels(tmp_path / "out")[-1]["error"])
    assert errors[-1] < errors[0]


def test_the_mesh_is_the_first_choice_and_fine_enough_for_a_figure(decay, tmp_path):
    settings = {"energy.temperature": 0, "time.end": 0.2, "refine.tolerance": 0.1}
    result = mirrorflow("run", decay, "-o", tmp_path / "out", settings=settings)
    assert levels(tmp_path / "out")[-1]["method"] == "upwind"
    assert min(summary(tmp_path / "out")["cells"]) >= 64
    assert result.stdout.count("\nmethod ") == 1


@pytest.mark.parametrize(
    "settings", [{"time.end": 12}, {"initial.type": "point", "initial.at": [1.5, -1]}]
)
def test_points_take_over_where_no_mesh_would_do(settings, decay, tmp_path):
    settings = {"energy.temperature": 0, **settings}
    result = mirrorflow("run", decay, "-o", tmp_path / "out", settings=settings)
    assert result.stderr == "" and result.stdout.count("method    characteristics, since") == 1
    assert (tmp_path / "out" / "density.pvd").exists()
    answer = exact(settings.get("time.end", 2), 0)
    assert_right(tmp_path / "out", {name: answer[name] for name in ("mean_1", "mean_2")})
    assert summary(tmp_path / "out")["refinement"]["met"]


def test_points_do_not_pass_through_walls_that_the_case_gives(decay, tmp_path):
    settings = {
        "model.parameters": 1,
        "energy.temperature": 0,
        "energy.weight_decay": 0,
        "energy.confinement": "-theta1",
        "initial.mean": 0,
        "initial.std": 0.1,
        "mesh.lower": -1,
        "mesh.upper": 1,
        "refine.budget": 0.01,
    }
    rows = solve(decay, tmp_path / "out", settings)
    assert rows["mean_1"][-1] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("scheme.order", 2),
        ("scheme.method", "characteristics"),
        ("mesh.coordinates", "primal"),
        ("time.tolerance", 1e-7),
    ],
)
def test_a_key_that_the_case_gives_is_obeyed(key, value, decay, tmp_path):
    settings = {"energy.temperature": 0, "potential.type": "hypentropy", "potential.beta": 1}
    settings |= {"time.end": 0.3, "refine.tolerance": 1e-2, key: value}
    solve(decay, tmp_path / "out", settings)
    found = summary(tmp_path / "out")
    assert json.loads({**found["identity"], **found["stepping"]}[key]) == value
    assert found["refinement"]["met"]


def test_a_case_that_names_its_mesh_is_solved_once(decay, tmp_path):
    settings = {"mesh.cells": 64, "energy.temperature": 0, "time.end": 0.5}
    solve(decay, tmp_path / "out", settings)
    assert [level["cells"] for level in levels(tmp_path / "out")] == [[64, 64]]
    assert not summary(tmp_path / "out")["refinement"]["met"] and codes(tmp_path / "out") == []
    solve(decay, tmp_path / "out", {**settings, "refine.tolerance": 1e-3})
    assert codes(tmp_path / "out") == ["tolerance-missed"]


def test_a_budget_that_runs_out_leaves_honest_errors_and_one_warning(decay, tmp_path):
    settings = {"refine.tolerance": 1e-9, "refine.budget": 0.005, "output.frames": False}
    result = mirrorflow("run", decay, "-o", tmp_path / "out", settings=settings)
    assert codes(tmp_path / "out") == ["tolerance-missed"]
    assert result.stderr.count("warning") == 1 and "refine.budget" in result.stderr
    assert not summary(tmp_path / "out")["refinement"]["met"]
    assert_right(tmp_path / "out", exact(2))


def test_only_the_listed_columns_must_meet_it(decay, tmp_path):
    settings = {"energy.temperature": 0, "scheme.method": "upwind", "time.end": 0.7}
    settings |= {"refine.tolerance": 3e-6}
    solve(decay, tmp_path / "all", settings)
    solve(decay, tmp_path / "one", {**settings, "refine.columns": ["mean_1"]})
    assert summary(tmp_path / "one")["cells"][0] < summary(tmp_path / "all")["cells"][0]
    assert summary(tmp_path / "one")["refinement"]["met"]
    assert_right(tmp_path / "one", exact(0.7, 0))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"refine.columns": ["varr_1"]}, {"key": "refine.columns", "nearest": "var_1"}),
        ({"refine.columns": []}, {"key": "refine.columns", "value": "empty"}),
        ({"refine.tolerance": 0}, {"key": "refine.tolerance"}),
        ({"refine.budget": -1}, {"key": "refine.budget"}),
    ],
)
def test_bad_keys_are_refused_and_lose_nothing(settings, cause, decay, tmp_path):
    solve(decay, tmp_path / "out", {"mesh.cells": 32})
    before = (tmp_path / "out" / "history.csv").read_text()
    line = ("run", decay, "-o", tmp_path / "out", "--overwrite")
    assert has_cause(mirrorflow(*line, "--events", settings=settings, status=2), cause)
    assert (tmp_path / "out" / "history.csv").read_text() == before


@pytest.mark.parametrize("size", [{"mesh.cells": 32}, {"scheme.method": "characteristics"}])
@pytest.mark.parametrize(
    "words",
    [
        ("converge", "--substeps=1,2"),
        ("compare", "--widths=10,20", "--seeds=2"),
        ("sweep", "--vary=initial.std=0.7,0.8"),
    ],
)
def test_a_study_refuses_an_unknown_column_before_it_replaces_results(words, size, decay, tmp_path):
    line = (words[0], decay, *words[1:], "-o", tmp_path / "out", "--overwrite")
    settings = {**size, "scheme.points": 64, "time.end": 0.1, "output.frames": False}
    mirrorflow(*line, settings=settings)
    before = contents(tmp_path / "out")
    result = mirrorflow(
        *line, "--events", settings=settings | {"refine.columns": "varr_1"}, status=2
    )
    assert has_cause(result, {"key": "refine.columns", "nearest": "var_1"})
    assert contents(tmp_path / "out") == before


def test_the_stored_case_repeats_the_result(decay, tmp_path):
    first = solve(decay, tmp_path / "first")
    again = solve(tmp_path / "first" / "case.toml", tmp_path / "again")
    assert len(levels(tmp_path / "first")) > len(levels(tmp_path / "again")) == 1
    np.testing.assert_allclose(again["var_1"], first["var_1"], rtol=1e-12)


def test_without_stated_errors_the_result_is_the_same(decay, tmp_path):
    with_errors = solve(decay, tmp_path / "with")
    without = solve(decay, tmp_path / "without", {"output.errors": False})
    np.testing.assert_array_equal(without["var_1"], with_errors["var_1"])
    assert "errors" not in summary(tmp_path / "without")


def assert_same_result(folder, other):
    found, wanted = summary(folder), summary(other)
    assert found["refinement"]["levels"] == wanted["refinement"]["levels"]
    assert found["errors"] == pytest.approx(wanted["errors"], rel=1e-6)
    np.testing.assert_allclose(history(folder)["var_1"], history(other)["var_1"], rtol=1e-9)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("settings", [{}, {"energy.temperature": 0, "time.end": 6}])
def test_a_stopped_run_resumes_to_the_same_result(settings, ranks, decay, tmp_path):
    settings = {"output.frames": False, **settings}
    solve(decay, tmp_path / "whole", settings)
    line = ("run", decay, "-o", tmp_path / "parts", "--resume")
    for _ in range(3):
        mirrorflow(*line, "--max-wall-time", "1e-9", settings=settings, status=75)
    mirrorflow(*line, settings=settings, ranks=ranks)
    assert_same_result(tmp_path / "parts", tmp_path / "whole")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_killed_after_each_level_resumes_to_the_same_result(how, decay, tmp_path):
    settings = {"output.frames": False, "refine.tolerance": 1e-5, "checkpoint.steps": 5}
    solve(decay, tmp_path / "whole", settings)
    assert len(levels(tmp_path / "whole")) > 1
    for count in range(1, len(levels(tmp_path / "whole"))):
        words = ("run", decay, "-o", tmp_path / str(count), "--resume")
        line = command_line(*words, settings=settings)
        with subprocess.Popen(line, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as process:
            for _ in range(count):
                next(text for text in process.stdout if text.startswith("level"))
            time.sleep(0.02)
            process.send_signal(how)
            process.stdout.read()
        mirrorflow(*words, settings=settings, ranks=2)
        assert_same_result(tmp_path / str(count), tmp_path / "whole")


@pytest.mark.parametrize("size", [{}, {"mesh.cells": 128}], ids=["chosen", "given"])
def test_a_later_end_gets_the_box_that_it_needs_and_keeps_the_frames(size, decay, tmp_path):
    settings = {"energy.weight_decay": 0, "energy.temperature": 1, **size}
    line = ("run", decay, "-o", tmp_path / "out", "--resume")
    mirrorflow(*line, settings={**settings, "time.end": 0.1})
    result = mirrorflow(*line, settings={**settings, "time.end": 3})
    assert result.stderr == ""
    assert_right(tmp_path / "out", {"var_1": 6.64, "mean_1": 1.5})
    assert summary(tmp_path / "out")["errors"]["var_1"] < 0.05
    assert 'timestep="0.1"' in (tmp_path / "out" / "density.pvd").read_text()


def test_a_finished_run_goes_on_to_a_lower_tolerance(decay, tmp_path):
    line = ("run", decay, "-o", tmp_path / "out", "--resume")
    mirrorflow(*line, settings={"refine.tolerance": 1e-2})
    assert "already finished" in mirrorflow(*line, settings={"refine.tolerance": 1e-2}).stdout
    mirrorflow(*line, settings={"refine.tolerance": 1e-5})
    assert_right(tmp_path / "out", exact(2), 1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"time.method": "steady", "time.end": 1},
        {"time.method": "steady", "time.end": 1, "mesh.cells": 512},
        {"time.end": 1e11, "energy.temperature": 0.04},
    ],
)
def test_the_box_finds_the_deeper_well(settings, tmp_path):
    (tmp_path / "wells.toml").write_text(WELLS)
    solve(tmp_path / "wells.toml", tmp_path / "out", settings)
    temperature = settings.get("energy.temperature", 0.02)

    def moment(power):
        def weighted(x):
            return x**power * np.exp(-((x * x - 1) ** 2 + 0.2 * x + 0.2) / temperature)

        return quad(weighted, -3, 3, points=[-1, 1], epsabs=1e-13)[0]

    assert summary(tmp_path / "out")["warnings"] == []
    assert_right(tmp_path / "out", {"mean_1": moment(1) / moment(0)})


def test_the_cells_gather_where_a_cold_density_does(decay, tmp_path):
    settings = {"energy.temperature": 1e-4, "energy.weight_decay": 0, "time.end": 20}
    settings["energy.confinement"] = "((theta1 - 2)^2 + (theta2 + 1)^2)/2"
    solve(decay, tmp_path / "out", settings)
    found = summary(tmp_path / "out")
    assert found["refinement"]["met"] and found["warnings"] == []
    assert_right(tmp_path / "out", {"var_1": 1e-4, "entropy": np.log(2 * np.pi * np.e * 1e-4)})
    assert json.loads(found["identity"]["mesh.focus"]) == pytest.approx([2, -1], abs=0.1)


def test_the_members_of_a_sweep_refine_and_resume(decay, tmp_path):
    line = ("sweep", decay, "--vary", "energy.temperature=0,0.05", "-o", tmp_path / "out")
    settings = {"time.end": 6, "output.frames": False}
    mirrorflow(*line, "--max-wall-time", "1e-9", settings=settings, status=75)
    mirrorflow(*line, "--resume", settings=settings)
    for temperature in (0, 0.05):
        folder = tmp_path / "out" / f"energy.temperature={temperature}"
        assert_right(folder, exact(6, temperature), 1e-3)


def test_an_entropy_without_a_bound_is_left_out_of_the_history(decay, tmp_path):
    """Under p = 4 the density is squeezed without limit as points cross zero."""
    settings = {"energy.temperature": 0, "potential.type": "power", "potential.p": 4}
    settings |= {"energy.confinement": "theta1 - theta2^3 + theta2^4", "time.end": 20}
    settings |= {"scheme.method": "characteristics", "scheme.points": 1024, "time.tolerance": 1e-3}
    rows = solve(decay, tmp_path / "out", settings)
    errors = table(tmp_path / "out" / "errors.csv")
    bounded_until = errors["time"][np.isfinite(errors["entropy"])].max()
    assert 0 <= bounded_until < 20
    np.testing.assert_array_equal(np.isfinite(rows["entropy"]), rows["time"] <= bounded_until)
    assert np.isfinite(rows["var_1"]).all()


@pytest.mark.parametrize(("parameters", "most_meshes"), [(2, 1), (3, 0)])
def test_little_is_spent_on_meshes_across_a_singularity(parameters, most_meshes, decay, tmp_path):
    settings = {
        "model.parameters": parameters,
        "potential.type": "power",
        "potential.p": 1.5,
        "energy.temperature": 0,
        "initial.mean": 0.5,
    }
    solve(decay, tmp_path / "out", settings)
    assert [level["method"] for level in levels(tmp_path / "out")].count("upwind") <= most_meshes

    # With ω = 1.5 √θ, dω/dt = −θ / 2 makes 1 / √θ grow by t / 3.
    def integrand(start):
        density = np.exp(-(((start - 0.5) / 0.8) ** 2) / 2) / (0.8 * np.sqrt(2 * np.pi))
        return density * start / (1 + 2 / 3 * np.sqrt(abs(start))) ** 2

    assert_right(tmp_path / "out", {"mean_1": quad(integrand, -8, 8, points=[0], epsabs=1e-12)[0]})
