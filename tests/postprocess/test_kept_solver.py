"""One solver serves many calls, and behaves as if each had started its own."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mirrorflow
import program
from mirrorflow import _process

X = np.random.default_rng(3).normal(size=(6, 2))
ENDLESS = {"time.end": 1000, "time.max_step": 1e-4, "output.interval": 1000}


def case(slope):
    """The unit is linear and the run ends at its start, so h(x) = slope · x₁ + x₂."""
    return {
        "unit": {"type": "ridge", "activation": "linear"},
        "loss.type": "squared",
        "initial": {"type": "point", "at": [slope, 1]},
        "scheme": {"method": "characteristics", "points": 16},
        "output": {"frames": False, "errors": False},
        "time.end": 0,
    }


def solved(slope, output, **options):
    result = mirrorflow.run(case(slope), data=(X, X[:, 0]), output=output, quiet=True, **options)
    assert_allclose(result.predict(X), X @ [slope, 1], atol=1e-12)
    return result


def running(session):
    """The solvers and launchers in a session of processes, but for those that have ended."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, _, rest = path.read_text().partition("(")[2].rpartition(") ")
        except OSError:
            continue
        state, parent, _, its_session, *_ = rest.split()
        if name in ("mirrorflow", "mpirun") and state != "Z" and int(its_session) == session:
            found[int(path.parent.name)] = int(parent)
    return found


def solvers():
    return {pid for pid, parent in running(os.getsid(0)).items() if parent == os.getpid()}


def wait_until(condition):
    deadline = time.monotonic() + program.TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _process.close_idle()


def test_one_solver_serves_calls_on_folders_that_are_replaced():
    first = solved(2, "a")
    (kept,) = solvers()
    solved(3, "b")
    assert_allclose(first.predict(X), X @ [2, 1], atol=1e-12)
    solved(4, "a", overwrite=True)
    assert solvers() == {kept}


def test_a_file_that_changes_between_calls_is_read_again():
    for y in (1, 3):
        Path("d.csv").write_text(f"a,b,y\n0,0,{y}\n")
        keys = {"data": {"file": "d.csv", "label": "y"}}
        assert mirrorflow.run(case(1), keys, quiet=True).history["risk"][0] == y**2 / 2


def test_a_call_has_the_folder_and_the_environment_of_its_moment(tmp_path, monkeypatch):
    solved(2, "a")
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir("inner")
    assert solved(3, "a").folder == tmp_path / "inner/a"
    usual = os.umask(0o077)
    try:
        assert (solved(3, "b").folder / "summary.json").stat().st_mode & 0o777 == 0o600
    finally:
        os.umask(usual)
    solved(3, "c")
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    with pytest.raises(mirrorflow.SolverError, match="Slurm"):
        solved(3, "d")


def test_a_file_of_petscs_options_is_noticed():
    solved(2, "a")
    Path(".petscrc").write_text("-misspelt 1\n")
    with pytest.warns(UserWarning, match="misspelt"):
        solved(2, "b")


def test_a_small_run_does_not_report_an_earlier_ones_memory(linear_case):
    quick = {"time.end": 0, "output.frames": False, "output.errors": False}
    large, small = (
        mirrorflow.run(linear_case, quick | {"mesh.cells": cells}, quiet=True).summary
        for cells in (1500, 64)
    )
    assert small["peak_memory_bytes"] < large["peak_memory_bytes"] - 8 * 1500**2


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM])
def test_a_solver_that_ended_while_idle_is_replaced(end):
    result = solved(2, "a")
    for call in (lambda: result.predict(X), lambda: solved(3, "b")):
        (kept,) = solvers()
        os.kill(kept, end)
        wait_until(lambda: not solvers())
        call()
    assert_allclose(result.predict(X), X @ [2, 1], atol=1e-12)


def test_a_solver_that_is_killed_at_work_is_an_error_and_is_not_run_again(linear_case):
    solved(2, "a")
    (kept,) = solvers()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(mirrorflow.run, linear_case, ENDLESS, output="b", quiet=True)
        wait_until(Path("b/density.pvd").exists)
        os.kill(kept, signal.SIGKILL)
    assert run.exception().status == -signal.SIGKILL
    solved(3, "c")


def test_an_error_has_its_code_and_leaves_the_next_call_alone():
    result = solved(2, "a")
    with pytest.raises(ValueError) as caught:
        result.predict(X[:, :1])
    assert caught.value.code == "size-mismatch"
    with pytest.raises(ValueError, match='^overrides\\["time.edn"\\]') as caught:
        solved(2, "b", overrides={"time.edn": "--overwrite"})
    assert (caught.value.code, caught.value.fields["key"]) == ("unknown-key", "time.edn")
    # What the user typed is no option, however it looks.
    with pytest.raises(ValueError, match='not "--overwrite or -o"'):
        solved(2, "b", overrides={"time.end": "--overwrite or -o"})
    solved(3, "b")


def test_threads_do_not_share_a_solver():
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(solved, range(6), map(str, range(6))))
        found = list(pool.map(lambda result: result.predict(X), 10 * results))
    assert_allclose(found, 10 * [X @ [slope, 1] for slope in range(6)], atol=1e-12)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_leaves_its_parents_solver_alone():
    solved(2, "a")
    kept = solvers()
    child = multiprocessing.get_context("fork").Process(target=lambda: served_anew(3, "b"))
    child.start()
    solved(4, "c")
    child.join()
    assert (child.exitcode, solvers()) == (0, kept)


def served_anew(slope, output):
    solved(slope, output)
    assert len(solvers()) == 1


@pytest.mark.parametrize(("ranks", "busy"), [(1, False), (1, True), (2, True)])
def test_no_solver_outlives_a_python_that_is_killed(linear_case, tmp_path, ranks, busy):
    call = f"run({str(linear_case)!r}, {ENDLESS if busy else {}}, output='a', ranks={ranks})"
    code = f"import sys; sys.path[:] = {sys.path}; import mirrorflow; mirrorflow.{call}\n"
    code += "open('idle', 'w'); input()"
    line = [sys.executable, "-c", code]
    with subprocess.Popen(line, stdin=subprocess.PIPE, start_new_session=True) as python:
        wait_until(Path("a/density.pvd" if busy else "idle").exists)
        assert running(python.pid)
        python.kill()
    wait_until(lambda: not running(python.pid))
    assert program.summary(tmp_path / "a")["status"] == ("stopped" if busy else "finished")


@pytest.mark.parametrize(
    ("precision", "offset", "tolerance"),
    [("auto", 0, 1e-6), ("auto", 1e7, 1e-6), ("double", 0, 1e-13)],
)
def test_many_predictions_have_the_digits_that_are_promised(precision, offset, tolerance):
    """The two large inputs cancel, which single precision could not follow."""
    x = np.random.default_rng(0).normal(size=(40_000, 2)) + offset
    start = {"type": "gaussian", "mean": [1, -1, 1], "std": [1e-9, 1e-9, 1]}
    keys = {"unit": {"type": "two-layer", "activation": "tanh"}, "initial": start}
    keys |= {"output.frames": True, "field.precision": precision}
    result = mirrorflow.train(case(1), keys, data=(X, X[:, 0]), width=1000, quiet=True)
    theta = result.particles[-1].theta
    expected = np.tanh(x[::41] @ theta[:, :2].T) @ theta[:, 2] / 1000
    assert_allclose(result.predict(x)[::41], expected, rtol=0, atol=tolerance)
