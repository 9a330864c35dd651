"""A training that is stopped or killed, and resumed, equals an unbroken one."""

import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

import mirrorflow as package
from program import ENVIRONMENT, command_line, config, history, mirrorflow, summary
from run_folder import contents, has_cause

CASE = config("triangles-p1.5")
EVERY_TERM = {
    "energy.temperature": "0.05 + t / 10",
    "energy.confinement": "theta1^4 / 9",
    "energy.interaction": "exp(-r^2)",
    "time.learning_rate": "1 / (1 + t)",
    "time.stop_risk": 0.01,
}


def train(folder, *words, case=CASE, **options):
    return mirrorflow("train", case, "-o", folder, *words, **options)


def results(folder):
    files = contents(folder)
    for name in ("summary.json", "manifest.txt", "checkpoint.bin", "checkpoint.previous.bin"):
        files.pop(name, None)
    found = summary(folder)
    return files | {key: found[key] for key in ("status", "steps", "final", "warnings")}


def assert_same(folder, reference):
    ours, theirs = results(folder), results(reference)
    assert [name for name in ours | theirs if ours.get(name) != theirs.get(name)] == []


def assert_near(folder, reference, tolerance):
    ours, theirs = history(folder), history(reference)
    for name in theirs.dtype.names:
        assert ours[name] == pytest.approx(theirs[name], abs=tolerance), name
    units = [package.load(each).particles[-1].theta for each in (folder, reference)]
    assert units[0] == pytest.approx(units[1], abs=tolerance)


@pytest.mark.parametrize(
    ("optimizer", "settings"),
    [
        ("mirror", EVERY_TERM),
        ("nesterov", {}),
        ("adam", {}),
        ("natural-gradient", {"unit.type": "affine", "mesh": {}, "initial.mean": 0}),
        ("lbfgs", {"field.quadrature": 4, "energy.weight_decay": 0.01}),
    ],
)
def test_every_optimizer_goes_on_from_a_checkpoint_on_any_ranks(optimizer, settings, tmp_path):
    """The last but one checkpoint is that of update 13, which lies between two rows."""
    settings = settings | {"time.end": 1, "output.times": [0.5], "checkpoint.steps": 13}
    words = ("--width", 20, "--rows", 4, "--optimizer", optimizer)
    train(tmp_path / "whole", *words, settings=settings)
    for ranks in (1, 3):
        folder = shutil.copytree(tmp_path / "whole", tmp_path / f"on-{ranks}")
        (folder / "checkpoint.previous.bin").replace(folder / "checkpoint.bin")
        (folder / "summary.json").unlink()
        assert "step 13" in train(folder, *words, "--resume", settings=settings, ranks=ranks).stdout
    assert_same(tmp_path / "on-1", tmp_path / "whole")
    assert_near(tmp_path / "on-3", tmp_path / "whole", 1e-9)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 75)])
def test_a_training_that_is_killed_resumes(number, status, tmp_path):
    words = ("--width", 500, "--step", 0.02, "--rows", 7)
    settings = {"time.end": 4, "output.times": [2], "checkpoint.steps": 9000}
    train(tmp_path / "whole", *words, settings=settings)
    line = command_line("train", CASE, "-o", tmp_path / "a", *words, settings=settings)
    with subprocess.Popen(line, env=ENVIRONMENT, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (tmp_path / "a/checkpoint.bin").exists():
            time.sleep(0.001)
        process.send_signal(number)
        assert process.wait(timeout=120) == status
    assert "resuming" in train(tmp_path / "a", *words, "--resume", settings=settings).stdout
    assert_same(tmp_path / "a", tmp_path / "whole")


def test_jobs_with_no_time_get_through_output_times_that_share_an_update(tmp_path):
    settings = {"time.end": 1, "output.times": [0.1, 0.3, 0.4]}
    train(tmp_path / "whole", "--width", 4, settings=settings)
    assert list(history(tmp_path / "whole")["step"]) == [0, 0, 1, 1, 2, 3, 4]
    for status in (75, 75, 75, 0):
        words = ("--width", 4, "--resume", "--max-wall-time", 0)
        train(tmp_path / "a", *words, settings=settings, status=status)
    assert_same(tmp_path / "a", tmp_path / "whole")


def test_a_finished_training_goes_on_to_a_lower_risk_and_not_to_a_higher_one(tmp_path):
    def to(risk, folder, *words, **options):
        return train(folder, "--width", 200, *words, settings={"time.stop_risk": risk}, **options)

    to(0.47, tmp_path / "a")
    before = contents(tmp_path / "a")
    again = to(0.47, tmp_path / "a", "--resume", "--set", "scheme.cfl=0.5")
    assert "already finished" in again.stdout and again.stderr == ""
    higher = to(0.48, tmp_path / "a", "--resume", "--events", status=2)
    assert has_cause(higher, {"code": "past-the-end", "key": "time.stop_risk"})
    other = to(0.47, tmp_path / "a", "--resume", "--seed", 1, "--events", status=2)
    assert has_cause(other, {"code": "other-case", "key": "--seed"})
    assert contents(tmp_path / "a") == before
    to(0.46, tmp_path / "a", "--resume")
    to(0.46, tmp_path / "whole")
    assert summary(tmp_path / "a")["steps"] == summary(tmp_path / "whole")["steps"]
    assert summary(tmp_path / "a")["final"]["mean_1"] == history(tmp_path / "whole")["mean_1"][-1]


def test_python_stops_resumes_and_goes_on_to_a_later_end(tmp_path):
    def to(end, folder, **options):
        return package.train(CASE, {"time.end": end}, width=50, output=folder, **options)

    with pytest.raises(package.SolverError, match="resume=True"):
        to(1, tmp_path / "a", max_wall_time=0)
    to(1, tmp_path / "a", resume=True)
    later, whole = to(2, tmp_path / "a", resume=True), to(2, tmp_path / "whole")
    assert np.array_equal(later.particles[-1].theta, whole.particles[-1].theta)


def test_a_sweep_stops_within_a_training(tmp_path):
    words = ("sweep", CASE, "--vary", "seed=1,2", "--width", 30, "--set", "time.end=1")
    mirrorflow(*words, "-o", tmp_path / "whole")
    mirrorflow(*words, "-o", tmp_path / "a", "--max-wall-time", 0, status=75)
    assert summary(tmp_path / "a/seed=1")["status"] == "stopped"
    mirrorflow(*words, "-o", tmp_path / "a", "--resume")
    for member in ("seed=1", "seed=2"):
        assert_same(tmp_path / "a" / member, tmp_path / "whole" / member)
