"""The velocity's default tolerance, and the set-up that the runs of a study share."""

import numpy as np
import pytest

from program import ROOT, history, mirrorflow, summary
from run_folder import assert_identical

TRIANGLES = ROOT / "configs" / "triangles-p2.toml"
BRIEF = {"output.frames": False, "time.end": 1, "output.times": [0]}


def test_the_default_tolerance_adds_little_to_the_meshs_error_and_is_stated(tmp_path):
    """The velocity of the second run is good to 10⁻⁶, by the direct sum."""
    settings = {**BRIEF, "mesh.cells": 128}
    mirrorflow("run", TRIANGLES, "-o", tmp_path / "a", settings=settings)
    settings |= {"field.method": "direct", "field.quadrature": 12, "output.errors": False}
    mirrorflow("run", TRIANGLES, "-o", tmp_path / "b", settings=settings)
    loose, tight = summary(tmp_path / "a"), summary(tmp_path / "b")
    assert loose["field"]["tolerance"] == 6e-4
    for name in ("risk", "var_1", "mean_2", "entropy"):
        change, sources = loose["final"][name] - tight["final"][name], loose["error_sources"][name]
        assert abs(change) < min(sources["velocity"], sources["mesh_and_step"] / 10), name


@pytest.mark.parametrize(("words", "tolerance"), [([], 6e-5), (["--target", "0.1"], 1e-6)])
def test_all_levels_have_the_tolerance_that_the_finest_needs(tmp_path, words, tolerance):
    mirrorflow("converge", TRIANGLES, "--cells=32,64,128", *words, "-o", tmp_path, settings=BRIEF)
    levels = [summary(folder)["field"]["tolerance"] for folder in tmp_path.glob("cells-*")]
    assert levels == [tolerance] * 3


@pytest.mark.parametrize(
    ("varied", "ranks"),
    [
        ("initial.std=1.5,1.51,0.7", 1),
        ("unit.activation=erf,tanh", 1),
        ("unit.scale=1,1.01", 1),
        ("loss.type=squared,logistic", 1),
        ("mesh.upper=10,10.1", 1),
        ("mesh.cells=32,34", 1),
        ("potential.p=2,1.9", 2),
    ],
)
def test_what_a_sweep_shares_changes_no_bit_of_a_member(tmp_path, varied, ranks):
    settings = {**BRIEF, "mesh.cells": 32, "output.errors": False, "mesh.coordinates": "mirror"}
    words = ["--vary", varied, "--share-ranks", "-o", tmp_path / "sweep"]
    mirrorflow("sweep", TRIANGLES, *words, settings=settings, ranks=ranks)
    members = [path for path in (tmp_path / "sweep").iterdir() if path.is_dir()]
    assert len(members) == varied.count(",") + 1
    for member in members:
        alone = tmp_path / member.name
        mirrorflow("run", member / "case.toml", "-o", alone, ranks=ranks)
        assert summary(alone)["field"]["modes"] > 0
        assert_identical(member, alone)


def test_relu_on_a_mixture_states_the_small_effect_of_its_quadrature(tmp_path):
    """Against a rule with six times the points, on the same mesh."""
    settings = {**BRIEF, "time.end": 4, "mesh.cells": 128, "unit.activation": "relu"}
    mirrorflow("run", TRIANGLES, "-o", tmp_path / "a", settings=settings)
    settings |= {"field.quadrature": 200, "output.errors": False}
    mirrorflow("run", TRIANGLES, "-o", tmp_path / "b", settings=settings)
    usual, fine = summary(tmp_path / "a"), summary(tmp_path / "b")
    for name in ("risk", "var_1", "var_2", "mean_2"):
        change, sources = usual["final"][name] - fine["final"][name], usual["error_sources"][name]
        assert abs(change) < sources["velocity"] < sources["mesh_and_step"], name
    assert fine["field"]["quadrature_error"] > 1e-5


def test_many_rows_with_three_parameters_go_through_a_lattice_of_the_inputs(tmp_path):
    """These units are too sharp for a few modes."""
    random = np.random.default_rng(0)
    x = random.normal(size=(12_000, 2))
    np.savez(tmp_path / "d.npz", X=x, y=np.sign(np.sin(2 * x[:, 0]) + x[:, 1] ** 2 - 1))
    (tmp_path / "case.toml").write_text(
        """
        unit = { type = "affine", activation = "tanh" }
        loss.type = "logistic"
        data.file = "d.npz"
        initial = { type = "gaussian", mean = [0.5, 0, 0.3] }
        mesh = { lower = -5, upper = 5, cells = 12 }
        time.end = 0.5
        output = { frames = false, errors = false }
        """
    )
    runs = {"grid": ({}, 1), "ranks": ({}, 2), "direct": ({"field.method": "direct"}, 1)}
    for name, (settings, ranks) in runs.items():
        case = tmp_path / "case.toml"
        mirrorflow("run", case, "-o", tmp_path / name, settings=settings, ranks=ranks)
    field = summary(tmp_path / "grid")["field"]
    assert 1024 < field["modes"] < 6000
    grid, ranks, direct = (history(tmp_path / name)[-1] for name in runs)
    for column in ("risk", "dissipation", "mean_1", "mean_3", "var_2", "accuracy"):
        assert grid[column] == pytest.approx(direct[column], rel=field["tolerance"]), column
        assert grid[column] == pytest.approx(ranks[column], rel=1e-11), column
