"""The velocity's default tolerance, and the set-up that the runs of a study share."""

import pytest

from program import ROOT, mirrorflow, summary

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
