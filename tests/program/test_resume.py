"""A run that is stopped and resumed gives what an unbroken one gives."""

import shutil

import numpy as np
import pytest

from faults import stop_at
from program import config, history, mirrorflow, summary
from run_folder import (
    SMALL,
    assert_close,
    assert_identical,
    contents,
    diagnostics_of,
    has_cause,
    listed,
)

STOP = 7


def run(folder, *words, case=SMALL, **options):
    return mirrorflow("run", case, "-o", folder, *words, **options)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    run(folder)
    assert summary(folder)["steps"] > 2 * STOP
    return folder


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stopped")
    stop_at(STOP, SMALL, folder)
    return folder


def copy_of(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


@pytest.mark.parametrize(("order", "signal"), [(1, "TERM"), (2, "INT"), (4, "USR1")])
def test_every_order_resumes_on_the_same_ranks_and_on_others(tmp_path, order, signal):
    settings = {"scheme.order": order}
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    run(whole, settings=settings, ranks=2)
    stop_at(3, SMALL, broken, signal=signal, settings=settings, ranks=2)
    assert (summary(broken)["status"], summary(broken)["steps"]) == ("stopped", 3)
    for ranks in (2, 3, 1):
        folder = shutil.copytree(broken, tmp_path / f"on-{ranks}")
        assert "resuming" in run(folder, "--resume", settings=settings, ranks=ranks).stdout
        if ranks == 2:
            assert_identical(folder, whole)
        assert_close(folder, whole, 1e-12)


def test_diffusion_resumes_to_the_linear_solvers_tolerance(tmp_path):
    """Each solve stops at a residual of 1e-12, and there are under a hundred of them."""
    settings = {"energy.temperature": 0.05, "energy.weight_decay": 0.2, "time.end": 2}
    settings |= {"scheme.order": 2}
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    run(whole, settings=settings, ranks=2)
    assert history(whole)["linear_iterations"][-1] > 0
    stop_at(3, SMALL, broken, settings=settings, ranks=2)
    for ranks in (2, 3, 1):
        folder = shutil.copytree(broken, tmp_path / f"on-{ranks}")
        run(folder, "--resume", settings=settings, ranks=ranks)
        assert_close(folder, whole, 1e-10)


@pytest.mark.parametrize(
    ("case", "settings"),
    [
        (SMALL, {"mesh.coordinates": "mirror", "mesh.lower": -9, "mesh.upper": 9}),
        (SMALL, {"time.method": "picard", "time.end": 1}),
        (SMALL, {"energy.interaction": "exp(-r^2)"}),
        (config("swirl"), {"mesh.cells": 16}),
        (SMALL, {"scheme.integrator": "runge-kutta"}),
    ],
    ids=["mirror", "picard", "interaction", "unsteady-flow", "runge-kutta"],
)
def test_other_kinds_of_run_resume_exactly(tmp_path, case, settings):
    run(tmp_path / "whole", case=case, settings=settings)
    stop_at(3, case, tmp_path / "broken", settings=settings)
    run(tmp_path / "broken", "--resume", case=case, settings=settings)
    assert_identical(tmp_path / "broken", tmp_path / "whole")


def test_a_stop_does_not_wait_for_picards_iteration(tmp_path):
    settings = {"time.method": "picard", "time.end": 1}
    result = run(tmp_path, "--max-wall-time", "0", settings=settings, status=75)
    assert "sweep" not in result.stdout
    assert summary(tmp_path)["status"] == "stopped"
    run(tmp_path, "--resume", settings=settings)
    assert history(tmp_path)["time"][-1] == 1


def test_one_command_can_be_resubmitted_until_it_is_done(tmp_path):
    settings = {"time.end": 0.4}
    run(tmp_path / "whole", settings=settings)
    steps = summary(tmp_path / "whole")["steps"]
    assert steps >= 3
    job = (tmp_path / "job", "--resume", "--max-wall-time", "00:00:00")
    # The job that takes the last step has no time left for the errors.
    for step in range(1, steps + 1):
        assert "--resume" in run(*job, settings=settings, status=75).stdout
        assert summary(job[0])["steps"] == step
    run(*job, settings=settings)
    assert_identical(job[0], tmp_path / "whole")

    before = contents(job[0])
    assert "already finished" in run(*job, settings=settings).stdout
    assert contents(job[0]) == before


def test_a_finished_run_continues_to_a_later_end(tmp_path, unbroken):
    run(tmp_path, settings={"time.end": 1})
    run(tmp_path, "--resume")
    assert [time for time, _ in listed(tmp_path / "density.pvd")] == [0, 1, 2, 3]
    assert_identical(tmp_path, unbroken)
    result = run(tmp_path, "--resume", "--events", settings={"time.end": 2}, status=2)
    assert has_cause(result, {"code": "past-the-end", "key": "time.end"})


def test_the_resolved_case_resumes_the_run(tmp_path, stopped, unbroken):
    folder = copy_of(stopped, tmp_path)
    run(folder, "--resume", case=folder / "case.toml")
    assert_identical(folder, unbroken)


@pytest.mark.parametrize(
    ("key", "value", "named"),
    [
        ("potential.p", 1.6, {"key": "potential.p", "from": "1.5", "to": "1.6"}),
        ("potential.type", "euclidean", {"key": "potential.type"}),
        ("data.components[1].std", 0.2, {"key": "data.components"}),
        ("mesh.cells", 30, {"key": "mesh.cells"}),
        ("scheme.order", 1, {"key": "scheme.order", "from": "2", "to": "1"}),
    ],
)
def test_a_changed_case_is_refused(tmp_path, stopped, key, value, named):
    folder = copy_of(stopped, tmp_path)
    result = run(folder, "--resume", "--events", settings={key: value}, status=2)
    assert has_cause(result, {"code": "other-case", **named})
    assert contents(folder) == contents(stopped)


def test_a_data_file_may_move_but_not_change(tmp_path):
    case, folder = config("csv-classes"), tmp_path / "out"
    run(folder, "--max-wall-time", "0", case=case, settings={"mesh.cells": 16}, status=75)
    original = case.with_name("seeds.csv").read_bytes()
    moved = tmp_path / "moved.csv"
    settings = {"mesh.cells": 16, "data.file": str(moved)}
    moved.write_bytes(original + original.splitlines(keepends=True)[-1])
    result = run(folder, "--resume", "--events", case=case, settings=settings, status=2)
    assert has_cause(result, {"code": "other-case", "key": "data.file"})
    moved.write_bytes(original)
    assert "resuming" in run(folder, "--resume", case=case, settings=settings).stdout


def test_another_step_size_is_allowed_and_recorded(tmp_path, stopped):
    folder = copy_of(stopped, tmp_path)
    run(folder, "--resume", settings={"scheme.cfl": 0.6})
    (warning,) = diagnostics_of(folder)
    assert warning.pop("time") >= 0
    change = {"key": "scheme.cfl", "from": "0.3", "to": "0.6", "shown": 1}
    assert warning == {"code": "stepping-changed", **change}
    back = {"code": "change-not-applied", **change, "from": "0.6", "to": "0.3"}
    assert diagnostics_of(run(folder, "--resume", "--events")) == [back]


def test_warnings_outlive_a_stop(tmp_path):
    settings = {"mesh.lower": -1.5, "mesh.upper": 1.5, "time.end": 1}
    run(tmp_path / "whole", settings=settings)
    stop_at(2, SMALL, tmp_path / "broken", settings=settings)
    run(tmp_path / "broken", "--resume", settings=settings)
    assert len(summary(tmp_path / "whole")["warnings"]) == 2
    assert summary(tmp_path / "broken")["warnings"] == summary(tmp_path / "whole")["warnings"]


def test_a_chosen_box_is_kept_for_a_later_end(tmp_path):
    case = tmp_path / "no-box.toml"
    lines = SMALL.read_text().splitlines(keepends=True)
    case.write_text("".join(line for line in lines if not line.startswith(("lower", "upper"))))
    folder = tmp_path / "out"
    run(folder, case=case, settings={"time.end": 1})
    first, box = history(folder), summary(folder)["identity"]["mesh.upper"]
    assert "resuming" in run(folder, "--resume", case=case).stdout
    assert summary(folder)["identity"]["mesh.upper"] == box
    assert np.array_equal(history(folder)[: len(first)], first)
