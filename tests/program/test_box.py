"""The box that the program chooses when a case leaves it out."""

import json
import re
import tomllib

import pytest

from program import ROOT, config, history, mirrorflow, solve
from run_folder import has_cause


def without_box(name, folder):
    case = folder / "open.toml"
    case.write_text(re.sub(r"(?m)^(lower|upper) = .*\n", "", config(name).read_text()))
    return case


def box(folder):
    mesh = tomllib.loads((folder / "case.toml").read_text())["mesh"]
    return mesh["lower"], mesh["upper"]


def test_a_chosen_box_gives_the_reference_values(tmp_path):
    rows = solve(without_box("shannon", tmp_path), tmp_path / "out", {"mesh.cells": 128})
    expected = json.loads((ROOT / "tests/reference/shannon.expected.json").read_text())["rows"][-1]
    assert rows["time"][-1] == expected["time"]
    assert rows["risk"][-1] == pytest.approx(expected["risk"], abs=2e-4)
    assert rows["var_2"][-1] == pytest.approx(expected["var_2"], rel=0.02)
    assert rows["boundary_mass"].max() < 1e-6


def test_the_box_is_printed_and_survives_other_ranks_and_a_resume(tmp_path):
    case = without_box("shannon", tmp_path)
    short = {"mesh.cells": 24, "time.end": 0.5, "output.frames": False}
    printed = mirrorflow("run", case, "-o", tmp_path / "one", settings=short).stdout
    lower, upper = box(tmp_path / "one")
    assert f"lower = {lower}, upper = {upper}" in printed

    mirrorflow("run", case, "-o", tmp_path / "three", settings=short, ranks=3)
    assert box(tmp_path / "three") == (lower, upper)

    longer = {**short, "time.end": 3}
    mirrorflow("run", case, "-o", tmp_path / "one", "--resume", settings=longer)
    assert history(tmp_path / "one")["time"][-1] == 3
    assert box(tmp_path / "one") == (lower, upper)
    mirrorflow("run", case, "-o", tmp_path / "fresh", settings=longer)
    assert box(tmp_path / "fresh") != (lower, upper)


def test_a_resumed_study_keeps_its_box_and_names_the_real_change(tmp_path):
    words = ["converge", without_box("shannon", tmp_path), "--cells", "16,24", "--resume"]
    words += ["-o", tmp_path / "study"]
    short = {"time.end": 0.5, "output.frames": False}
    mirrorflow(*words, settings=short)
    chosen = box(tmp_path / "study")
    refused = mirrorflow(*words, "--events", settings={**short, "initial.std": 0.1}, status=2)
    assert has_cause(refused, {"code": "other-case", "key": "initial.std"})
    mirrorflow(*words, settings={**short, "time.end": 3})
    assert history(tmp_path / "study" / "cells-24")["time"][-1] == 3
    assert box(tmp_path / "study") == chosen
