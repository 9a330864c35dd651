import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
import warnings

import numpy as np
import pytest

import mirrorflow
import program
from mirrorflow import _solver
from mirrorflow._display import with_error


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
    cause = refusal.partition("--set time.edn=1: ")[2].strip()
    assert "time.edn" in cause
    assert str(caught.value) == f'overrides["time.edn"]: {cause}'
    assert caught.value.status == 2


def test_results_are_kept_unless_overwritten(linear_case, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert mirrorflow.run(linear_case, quiet=True).folder == tmp_path / "results/linear"
    assert capsys.readouterr().out == ""
    with pytest.raises(mirrorflow.SolverError, match="already holds a run: use overwrite=True"):
        mirrorflow.run(linear_case, output="results/linear")
    with pytest.warns(UserWarning, match="mass"):
        result = mirrorflow.run(linear_case, {"mesh.upper": 1}, overwrite=True)
    assert result.case["mesh"]["upper"] == [1, 1]


@pytest.fixture
def case(linear_case):
    return tomllib.loads(linear_case.read_text())


def test_a_dictionary_is_the_same_case_as_its_file(case, linear_run, tmp_path):
    case["time.end"] = np.float32(case.pop("time")["end"])
    case["energy"] = None
    result = mirrorflow.run(case, output=tmp_path / "a")
    expected = program.history(linear_run)["risk"]
    np.testing.assert_allclose(result.history["risk"], expected, rtol=1e-12)
    again = mirrorflow.run(result.case, output=tmp_path / "b")
    assert again.history.equals(result.history)


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"time.edn": 1}, mirrorflow.SolverError, r'^case: .*"time.edn"'),
        ({"time.end": 1}, ValueError, "time.end twice"),
        ({"time.end.x": 1}, ValueError, "no table"),
        ({"potential": {"p": object()}}, TypeError, "cannot hold"),
        ({3: 1}, ValueError, "keys are names"),
    ],
)
def test_a_faulty_dictionary_leaves_no_folder(case, tmp_path, monkeypatch, change, error, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=cause):
        mirrorflow.run(case | change)
    assert list(tmp_path.glob("results/*")) == []


def test_repeating_a_call_takes_a_new_folder(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = [mirrorflow.run(case, {"time.end": end}) for end in (0.1, 0.2, 0.3)]
    assert [result.folder.name for result in results] == ["case", "case@2", "case@3"]
    assert [result.frames[-1].time for result in results] == [0.1, 0.2, 0.3]
    longer = mirrorflow.run(case, {"time.end": 0.4}, resume=True)
    assert (longer.folder.name, longer.frames[-1].time) == ("case@3", 0.4)


def test_a_result_never_turns_into_another_runs(case, tmp_path):
    ends = [0.1, 0.2, 0.3]
    results = [mirrorflow.run(case, {"time.end": t}, output=tmp_path, overwrite=True) for t in ends]
    assert [result.history["time"].iloc[-1] for result in results] == ends
    assert [result.case["time"]["end"] for result in results] == ends
    assert [result.frames.times[-1] for result in results] == ends
    assert results[2].frames[-1].time == 0.3
    for read in (
        lambda: results[0].frames[1],
        lambda: results[1].predictions[0],
        lambda: results[1].predict([[0, 1]]),
    ):
        with pytest.raises(mirrorflow.ResultError, match="has been replaced"):
            read()


def test_the_runs_of_an_overwritten_sweep_stay_its_own(case, tmp_path):
    options = {"vary": {"potential.scale": [1, 2]}, "output": tmp_path, "overwrite": True}
    first, _ = (mirrorflow.sweep(case, {"time.end": end}, **options) for end in (0.1, 0.2))
    assert [run.history["time"].iloc[-1] for run in first.runs] == [0.1, 0.1]


def test_a_tilde_is_the_home_folder(linear_case, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "home").mkdir()
    shutil.copy(program.config("two-layer"), "home/a.toml")
    shutil.copy(program.config("wave").with_suffix(".csv"), "home/b.csv")
    overrides = {"data.file": "~/b.csv", "mesh.cells": 16, "time.end": 0.1}
    result = mirrorflow.run("~/a.toml", overrides, output="~/out")
    assert result.case["data"]["file"] == str(tmp_path / "home/b.csv")
    assert mirrorflow.load("~/out").folder == result.folder == tmp_path / "home/out"
    assert mirrorflow.animate("~/out", "~/a.gif", dpi=20, times=[0], streamlines=False).exists()
    assert os.listdir(tmp_path) == ["home"]


def test_an_override_that_drops_keys_warns(linear_case, tmp_path):
    def messages(overrides):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            mirrorflow.run(linear_case, overrides, output=tmp_path, overwrite=True)
        return [(each.filename, str(each.message)) for each in caught if "drops" in str(each)]

    ((file, text),) = messages({"mesh": {"cells": 16}})
    assert file == __file__
    assert "drops mesh.lower, mesh.upper" in text
    assert '"mesh.cells"' in text
    on_purpose = {"mesh": {"cells": 16, "lower": None, "upper": None}}
    assert not messages(on_purpose | {"initial": {"type": "uniform", "radius": 1}})


def test_the_studies_return_the_programs_tables(case, linear_case, tmp_path):
    calls = {
        "converge": ({"cells": np.array([12, 16, 24])}, ["--cells=12,16,24"]),
        "train": (
            {"width": 30, "seed": 2, "optimizer": "adam", "step": 0.5},
            ["--width=30", "--seed=2", "--optimizer=adam", "--step=0.5"],
        ),
        "compare": ({"widths": (10, 20), "seeds": 2}, ["--widths=10,20", "--seeds=2"]),
        "sweep": ({"vary": {"potential.scale": [1, 2]}}, ["--vary=potential.scale=1,2"]),
    }
    for name, (options, flags) in calls.items():
        result = getattr(mirrorflow, name)(case, output=tmp_path / name, **options)
        program.mirrorflow(name, linear_case, *flags, "-o", tmp_path / "shell", "--overwrite")
        expected = mirrorflow.load(tmp_path / "shell").table
        column = "risk_error" if name == "compare" else "risk"
        assert (result.command, result[column].tolist()) == (name, expected[column].tolist())
        assert "<table" in result._repr_html_()


def test_a_sweep_has_a_tidy_history(case, tmp_path):
    vary = {"scheme.limiter": ["mc", "van-leer"], "initial.mean": [(0, 0), (0.5, 0)]}
    study = mirrorflow.sweep(case, vary=vary, output=tmp_path)
    assert study["scheme.limiter"].tolist() == ["mc", "mc", "van-leer", "van-leer"]
    assert list(study.history.columns[:3]) == [*vary, "time"]
    groups = study.history.groupby(list(vary), sort=False)
    assert groups["risk"].last().tolist() == study["risk"].tolist()
    assert groups.size().tolist() == [len(run.history) for run in study.runs]


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("converge", {"cells": [8, 8]}, "^cells takes two or more"),
        ("converge", {"cells": [8, 16], "substeps": [1, 2]}, "cells or substeps, and not both"),
        ("train", {"width": 0}, "^width must be"),
        ("train", {"optimizer": "adagrad", "momentum": 0.5}, '^momentum .* optimizer="adagrad"'),
        ("compare", {"max_wall_time": "soon"}, "^max_wall_time "),
        ("sweep", {"vary": {"time.end": [1, 1]}}, r'^vary\["time.end"\]: .*twice'),
    ],
)
def test_messages_name_pythons_arguments(case, tmp_path, command, options, cause):
    with pytest.raises(mirrorflow.SolverError, match=cause) as caught:
        getattr(mirrorflow, command)(case, output=tmp_path, **options)
    assert "--" not in str(caught.value)


def test_long_work_has_a_bar(case, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(_solver, "BAR_DELAY", 0)
    mirrorflow.sweep(case, vary={"potential.scale": [1, 2]}, output=tmp_path / "a")
    bars = capsys.readouterr().err.split("\r")
    shares = [int(bar.partition("%")[0]) for bar in bars if "%|" in bar]
    assert shares == sorted(shares)
    assert shares[0] == 0
    assert 50 < shares[-1] <= 100
    assert any(bar.startswith(" 50%") and "run 2 of 2" in bar for bar in bars)
    mirrorflow.run(case, output=tmp_path / "b", quiet=True)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_interrupt_leaves_a_checkpoint(linear_case, tmp_path, ranks):
    """As from a terminal or a notebook, the signal goes to the whole group of processes."""
    overrides = {"time.end": 1000, "time.max_step": 1e-4, "output.interval": 1000}
    call = f"run({str(linear_case)!r}, {overrides}, output={str(tmp_path)!r}, ranks={ranks})"
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    code += f"import sys; sys.path[:] = {sys.path}; import mirrorflow; mirrorflow.{call}"
    with subprocess.Popen(
        [sys.executable, "-c", code], stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as python:
        deadline = time.monotonic() + program.TIMEOUT
        while not (tmp_path / "density.pvd").exists():
            assert python.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        os.killpg(python.pid, signal.SIGINT)
        message = python.communicate(timeout=program.TIMEOUT)[1]
    assert f"KeyboardInterrupt\nThe solver has stopped: pass output={str(tmp_path)!r}" in message
    stopped = mirrorflow.load(tmp_path)
    assert stopped.summary["status"] == "stopped"
    with pytest.raises(mirrorflow.SolverError, match="resume=True"):
        mirrorflow.run(linear_case, overrides, output=tmp_path, resume=True, max_wall_time=0.001)
    resumed = mirrorflow.load(tmp_path).history
    assert len(resumed) > len(stopped.history)
    assert resumed[: len(stopped.history)].equals(stopped.history)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.4136022, 3.2e-5, "0.41360 ± 0.00004"),
        (-0.0004, 0.01, "0.00 ± 0.01"),
        (3.1e-7, 8e-6, "3e-07 ± 8e-06"),
        (1.2347e-5, 2.5e-8, "1.235e-05 ± 3e-08"),
        (0.4136024, 9.5e-8, "0.4136024 ± 0.0000001"),
        (12345.6, 210, "12300 ± 300"),
        (0.25, None, "0.25, with no error bound"),
    ],
)
def test_a_value_is_shown_to_the_place_of_its_error(value, error, text):
    assert with_error(value, error) == text


def test_a_notebook_shows_the_last_values_as_text(case, tmp_path):
    result = mirrorflow.run(case, output=tmp_path / "<b>")
    page = result._repr_html_()
    assert "&lt;b&gt;" in page
    assert f"<td>{result.history['risk'].iloc[-1]:.6f}"[:8] in page
    assert len(page) < 1500
