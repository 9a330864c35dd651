"""`sweep` runs one case for several values."""

import csv

import pytest

from program import config, history, mirrorflow, solve, summary

SMALL = {"mesh.cells": 24, "time.end": 1, "output.frames": False}


def sweep(folder, *words, **options):
    case = config("triangles-p2")
    return mirrorflow("sweep", case, "-o", folder, *words, settings=SMALL, **options)


def rows(folder):
    with (folder / "sweep.csv").open() as file:
        return list(csv.DictReader(file))


def test_each_row_is_the_run_with_its_value(tmp_path):
    sweep(tmp_path / "all", "--vary", "potential.p=1.5,2", "--vary", "time.end=1,2", ranks=2)
    found = rows(tmp_path / "all")
    values = [(row["potential.p"], row["time.end"], row["time"]) for row in found]
    assert values == [(p, end, end) for p in ("1.5", "2") for end in "12"]
    settings = {**SMALL, "potential.p": 1.5, "time.end": 2}
    risk = solve(config("triangles-p2"), tmp_path / "one", settings)["risk"][-1]
    assert float(found[1]["risk"]) == pytest.approx(risk, abs=1e-12)
    assert history(tmp_path / "all" / found[1]["folder"])["risk"][-1] == float(found[1]["risk"])


def test_tables_and_formulas_stay_text(tmp_path):
    potentials = ['{type = "power", p = 2}', '{type = "euclidean", scale = 2}']
    vary = ["--vary", "potential=" + ",".join(potentials)]
    sweep(tmp_path, *vary, "--vary", "energy.confinement=-cos(theta1)/9")
    first, second = rows(tmp_path)
    assert [first["potential"], second["potential"]] == potentials
    assert first["energy.confinement"] == '"-cos(theta1)/9"'
    assert float(first["risk"]) == pytest.approx(float(second["risk"]), abs=1e-9)


def test_resume_skips_finished_runs_and_bad_input_loses_nothing(tmp_path):
    sweep(tmp_path, "--vary", "potential.p=2")
    first = tmp_path / rows(tmp_path)[0]["folder"] / "history.csv"
    written = first.stat().st_mtime_ns
    more = ["--vary", "potential.p=2,3", "--resume"]
    sweep(tmp_path, *more, "--max-wall-time", 0, status=75)
    assert (summary(tmp_path)["status"], len(rows(tmp_path))) == ("stopped", 1)
    sweep(tmp_path, *more)
    assert first.stat().st_mtime_ns == written

    for vary, cause in [
        ("potential.p=2,0.5", "greater than 1"),
        ("initial.mean=0,900", "no finite"),
    ]:
        result = sweep(tmp_path, "--vary", vary, "--overwrite", status=2)
        assert cause in result.stderr
    assert "has changed" in sweep(tmp_path, *more, "--set", "initial.std=1", status=2).stderr
    assert (summary(tmp_path)["status"], len(rows(tmp_path))) == ("finished", 2)

    sweep(tmp_path, "--vary", "potential.p=3", "--overwrite")
    assert not first.parent.exists()
