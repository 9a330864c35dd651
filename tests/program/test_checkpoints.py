"""Kills and damaged files lose nothing."""

import random
import re
import shutil
import signal
import subprocess

import numpy as np
import pytest

from faults import calls_in, fault, run_under, stop_at, strace
from program import codes, mirrorflow, summary
from run_folder import (
    SMALL,
    assert_identical,
    contents,
    densities,
    has_cause,
    listed,
    read_description,
    read_grid,
)

SETTINGS = {"checkpoint.steps": 4}
CHANGING_CALLS = "write,writev,pwrite64,fsync,fallocate,ftruncate,?rename,?renameat,renameat2"


def resume(folder, *words, **options):
    return mirrorflow("run", SMALL, "-o", folder, "--resume", *words, settings=SETTINGS, **options)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    resume(folder)
    return folder


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """With checkpoints of steps 8 and 10."""
    folder = tmp_path_factory.mktemp("stopped")
    stop_at(10, SMALL, folder, settings=SETTINGS)
    return folder


def files_like(reference, folder):
    return [folder / (name + end) for name in contents(reference) for end in ("", ".draft")]


@pytest.fixture(scope="module")
def moments(tmp_path_factory, unbroken):
    """Twenty of the calls with which a run changes its folder, each as a name and a count."""
    folder = tmp_path_factory.mktemp("traced")
    log = tmp_path_factory.mktemp("log") / "calls"
    prefix = strace(CHANGING_CALLS, files_like(unbroken, folder), log)
    run_under(prefix, "run", SMALL, "-o", folder, settings=SETTINGS, status=0)
    calls = calls_in(log)
    names = [name for name, _ in calls]
    left = list(range(len(calls)))
    random.Random(1).shuffle(left)
    chosen = []
    # The kinds of file and call that matter most are drawn first, and the rest from all calls.
    wanted = [
        ("fsync", "checkpoint.bin.draft"),
        ("write", "checkpoint.bin.draft"),
        ("rename", "checkpoint.previous.bin"),
        ("rename", 'checkpoint.bin.draft", '),
        ("write", ".vtr"),
        ("write", ".pvtr"),
        ("write", ".vti"),
        ("write", "density.pvd.draft"),
        ("rename", "prediction.pvd"),
        ("write", "history.csv"),
        ("write", "manifest.txt"),
        ("rename", "summary.json"),
    ]
    for name, file in wanted + [("", "")] * (20 - len(wanted)):
        k = next(k for k in left if names[k].startswith(name) and file in calls[k][1])
        left.remove(k)
        chosen.append((names[k], names[: k + 1].count(names[k])))
    return chosen


def assert_series_are_readable(folder):
    for series in folder.glob("*.pvd"):
        for _, path in listed(series):
            read_grid(path)


@pytest.mark.parametrize("moment", range(20))
def test_a_killed_run_resumes_to_the_same_result(tmp_path, unbroken, moments, moment):
    call, count = moments[moment]
    kill = fault(call, files_like(unbroken, tmp_path), "signal=KILL", count)
    run_under(kill, "run", SMALL, "-o", tmp_path, settings=SETTINGS, status=-signal.SIGKILL)
    assert_series_are_readable(tmp_path)
    assert resume(tmp_path).stderr == ""
    assert_identical(tmp_path, unbroken)


def test_a_rank_killed_as_it_writes_loses_nothing(tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    resume(whole, ranks=3)
    for victim, call, file, count in [
        (2, "fsync", "checkpoint.bin.draft", 2),
        (1, "write", "frames/density_000002_1.vtr", 2),
    ]:
        kill = fault(call, [broken / file], "signal=KILL", count)
        words = ("run", SMALL, "-o", broken, "--resume")
        run_under(kill, *words, settings=SETTINGS, ranks=3, victim=victim, status=128 + 9)
        assert_series_are_readable(broken)
    assert "resuming" in resume(broken, ranks=3).stdout
    assert_identical(broken, whole)


def test_a_kill_while_overwriting_leaves_no_run_that_looks_finished(tmp_path, unbroken):
    folder = shutil.copytree(unbroken, tmp_path / "out")
    kill = fault("?unlink,unlinkat", [folder / "history.csv"], "signal=KILL")
    run_under(kill, "run", SMALL, "-o", folder, "--overwrite", status=-signal.SIGKILL)
    resume(folder)
    assert_identical(folder, unbroken)


def test_lines_that_were_cut_short_are_dropped(tmp_path, stopped, unbroken):
    folder = shutil.copytree(stopped, tmp_path / "out")
    for name, stump in [("history.csv", "1.5,1"), ("manifest.txt", "frames/dens")]:
        with open(folder / name, "a") as file:
            file.write(stump)
    resume(folder)
    assert_identical(folder, unbroken)
    assert (folder / "manifest.txt").read_text() == (unbroken / "manifest.txt").read_text()


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


DAMAGE = {
    "empty": lambda content: b"",
    "half": lambda content: content[: len(content) // 2],
    "last-byte-lost": lambda content: content[:-1],
    "last-bit-of-a-mass": lambda content: flipped(content, 8 * 300 + 7),
    "masses-swapped": lambda content: content[8:16] + content[:8] + content[16:],
    "description": lambda content: content.replace(b'"step": 10', b'"step": 11'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_gives_way_to_the_previous_one(tmp_path, stopped, unbroken, damage):
    folder = shutil.copytree(stopped, tmp_path / "out")
    newest = folder / "checkpoint.bin"
    newest.write_bytes(DAMAGE[damage](newest.read_bytes()))
    result = resume(folder)
    assert codes(folder).count("checkpoint-damaged") == 1 and result.stderr
    assert "step 8 " in next(line for line in result.stdout.splitlines() if "resuming" in line)
    assert codes(folder)[0] == "checkpoint-damaged"
    assert_identical(folder, unbroken)


def test_with_every_checkpoint_damaged_nothing_is_discarded(tmp_path, stopped):
    folder = shutil.copytree(stopped, tmp_path / "out")
    for checkpoint in folder.glob("checkpoint*"):
        checkpoint.write_bytes(flipped(checkpoint.read_bytes(), 100))
    before = contents(folder)
    assert has_cause(
        resume(folder, "--events", ranks=3, status=2), {"code": "damaged-file", "file": str(folder)}
    )
    assert contents(folder) == before


def test_a_checkpoint_is_laid_out_as_documented(unbroken):
    described = read_description(unbroken / "checkpoint.bin")
    assert (described["format"], described["cells"]) == (1, [29, 23])
    assert described["case"] == (unbroken / "case.toml").read_text()
    assert described["clock"]["step"] == summary(unbroken)["steps"]
    masses = np.fromfile(unbroken / "checkpoint.bin", ">f8", 29 * 23)
    np.testing.assert_allclose(masses, densities(unbroken)[-1] * 64 / (29 * 23), rtol=1e-13)


def test_checkpoints_follow_the_wall_clock_or_are_off(tmp_path):
    mirrorflow("run", SMALL, "-o", tmp_path, settings={"checkpoint.wall_seconds": 1e-9})
    previous = read_description(tmp_path / "checkpoint.previous.bin")
    assert previous["clock"]["step"] == summary(tmp_path)["steps"] - 1
    mirrorflow("run", SMALL, "-o", tmp_path, "--overwrite", settings={"checkpoint.wall_seconds": 0})
    assert list(tmp_path.glob("checkpoint*")) == []


def test_runs_on_one_node_share_no_lock_and_no_scratch_folder(tmp_path):
    log = tmp_path / "calls"
    run_under(strace("%file", [], log), "run", SMALL, "-o", tmp_path / "out", status=0)
    text = log.read_text(errors="replace")
    assert "checkpoint.bin.draft" in text
    assert "sem.OMPIO" not in text and ".locktest" not in text
    # Open MPI 5 makes its scratch folder whatever it is told.
    if "(Open MPI) 4." in subprocess.check_output(["mpirun", "--version"], text=True):
        assert not re.search(r"mkdir.*/ompi\.[^/]*\.\d+/jf\.0", text)


@pytest.mark.parametrize("error", ["ENOLCK", "ENOSYS"])
def test_a_file_system_without_locks_stops_and_resumes(error, tmp_path):
    """Lustre and NFS are often mounted so."""
    folder, log = tmp_path / "out", tmp_path / "calls"
    names = ["manifest.txt", "checkpoint.bin", "checkpoint.bin.draft"]
    traced = strace("flock,fcntl", [folder / name for name in names], log)
    lockless = [*traced, f"--inject=flock,fcntl:error={error}"]
    line = ["run", SMALL, "-o", folder, "--resume"]
    run_under(lockless, *line, "--max-wall-time", 0, status=75, ranks=2)
    assert f"{error} " in log.read_text()
    run_under(lockless, *line, status=0, ranks=2, victim=1)
    run_under(lockless, *line, "--set", "time.end=4", status=0, ranks=2)
    mirrorflow("run", SMALL, "-o", tmp_path / "whole", "--set", "time.end=4", ranks=2)
    assert summary(folder)["final"] == summary(tmp_path / "whole")["final"]
