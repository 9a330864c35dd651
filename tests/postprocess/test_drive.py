import shutil

import numpy as np
import pytest

import mirrorflow
import program


def test_overrides_of_every_type_reach_the_solver(tmp_path, capsys):
    data = shutil.copy(program.config("wave").with_suffix(".csv"), tmp_path / 'a "b" $c\\é.csv')
    overrides = {
        "mesh.cells": np.array([24, 16]),
        "time.end": np.float64(0.125),
        "initial.mean": (0.25, 0),
        "output.frames": False,
        "scheme.limiter": "koren",
        "data.file": data,
    }
    result = mirrorflow.run(program.config("two-layer"), overrides, output=tmp_path / "a", ranks=2)
    assert result.summary["ranks"] == 2
    assert result.summary["cells"] == [24, 16]
    assert result.history["time"].iloc[-1] == 0.125
    assert result.case["initial"]["mean"] == [0.25, 0]
    assert result.case["scheme"]["limiter"] == "koren"
    assert result.case["data"]["file"] == str(data)
    assert len(result.frames) == 0
    assert "t = 0.125" in capsys.readouterr().out


@pytest.mark.parametrize("ranks", [1, 2])
def test_failure_raises_the_solvers_own_message(linear_case, tmp_path, ranks):
    refusal = program.mirrorflow("run", linear_case, settings={"time.edn": 1}, status=2).stderr
    with pytest.raises(mirrorflow.SolverError) as caught:
        mirrorflow.run(linear_case, {"time.edn": 1}, output=tmp_path, ranks=ranks)
    assert refusal == f"mirrorflow: error: {caught.value}\n"
    assert caught.value.status == 2


def test_results_are_kept_unless_overwritten(linear_case, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert mirrorflow.run(linear_case, quiet=True).folder == tmp_path / "results/linear"
    assert capsys.readouterr().out == ""
    with pytest.raises(mirrorflow.SolverError, match="already holds a run"):
        mirrorflow.run(linear_case)
    with pytest.warns(UserWarning, match="mass"):
        result = mirrorflow.run(linear_case, {"mesh.upper": 1}, overwrite=True)
    assert result.case["mesh"]["upper"] == [1, 1]
