"""A failure ends every rank, with one message, and what was saved can still be resumed.

These tests are also of the words of that message, which must give the place and the reason.
"""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from faults import fault, run_under
from program import ENVIRONMENT, ROOT, TIMEOUT, command_line, config, history, mirrorflow, summary
from run_folder import SMALL, assert_identical, contents, is_error, listed, only_error, read_grid

SETTINGS = {"checkpoint.steps": 4, "time.end": 2}
WRITES = "write,writev,pwrite64"


def run(folder, *words, prefix=(), status=0, settings=SETTINGS, **options):
    words = ("run", SMALL, "-o", folder, *words)
    return run_under(prefix, *words, status=status, settings=settings, **options)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    run(folder)
    return folder


@pytest.mark.parametrize(
    ("file", "calls", "when"),
    [
        ("manifest.txt", WRITES, "3+"),
        ("case.toml.draft", WRITES, "1+"),
        ("history.csv", WRITES, "9+"),
        ("summary.json.draft", WRITES, "2+"),
        ("density.pvd.draft", WRITES, "3+"),
        ("frames/density_000001_0.vtr", WRITES, "2+"),
        ("frames/density_000001_0.vtr", "fsync", "1+"),
        ("frames/density_000001.pvtr", WRITES, "1+"),
        ("frames/prediction_000001.vti", WRITES, "1+"),
        ("checkpoint.bin.draft", "fsync", "3+"),
        ("checkpoint.bin.draft", "write", "4+"),
        ("checkpoint.bin.draft", "write", "3+"),
    ],
)
def test_a_full_disk_is_reported_wherever_it_strikes(tmp_path, unbroken, file, calls, when):
    full = fault(calls, [tmp_path / file], "error=ENOSPC", when)
    error = only_error(run(tmp_path, prefix=full, status=1))
    assert f"cannot write {tmp_path / file}: " in error and "No space left on device" in error
    for series in tmp_path.glob("*.pvd"):
        for _, path in listed(series):
            read_grid(path)
    run(tmp_path, "--resume")
    assert_identical(tmp_path, unbroken)


def test_a_file_system_need_not_reserve_room(tmp_path, unbroken):
    """Older Lustre clients answer fallocate with 524, which is no error that the C library knows."""
    run(tmp_path, prefix=fault("fallocate", [], "error=524", "1+"))
    assert_identical(tmp_path, unbroken)


def test_a_quota_that_cuts_off_only_the_end_of_a_frame_is_noticed(tmp_path):
    settings = {"mesh.cells": 384, "time.end": 0, "checkpoint.wall_seconds": 0}
    run(tmp_path, settings=settings)
    piece = tmp_path / "frames" / "density_000000_0.vtr"
    quota = ["prlimit", f"--fsize={piece.stat().st_size - 3}"]
    error = only_error(run(tmp_path, "--overwrite", prefix=quota, settings=settings, status=1))
    assert f"cannot write {piece}: File too large" in error
    assert listed(tmp_path / "density.pvd") == []
    assert summary(tmp_path)["status"] == "failed" and summary(tmp_path)["error"] in error


@pytest.mark.parametrize(
    ("victim", "file", "calls", "code", "reason"),
    [
        (2, "frames/density_000001_2.vtr", WRITES, "ENOSPC", "No space left on device"),
        (1, "checkpoint.bin.draft", "openat", "EIO", "Input/output error"),
        (0, "checkpoint.bin.draft", WRITES, "ENOSPC", "No space left on device"),
    ],
)
def test_a_failed_write_on_one_rank_ends_them_all(tmp_path, victim, file, calls, code, reason):
    broken = fault(calls, [tmp_path / file], f"error={code}", "1+")
    error = only_error(run(tmp_path, prefix=broken, ranks=3, victim=victim, status=1))
    assert f"cannot write {tmp_path / file}: " in error and reason in error


def test_a_file_that_one_rank_cannot_read_ends_them_all(tmp_path):
    grid = ROOT / "meshes" / "sinh.vtr"
    for path, victim in ((SMALL, 0), (grid, 2)):
        options = {"prefix": fault("openat", [path], "error=ENOENT"), "ranks": 3, "victim": victim}
        refused = run(
            tmp_path / "out", "--events", settings={"mesh.file": str(grid)}, status=2, **options
        )
        assert is_error(refused, "unreadable-file", file=str(path))
        assert not (tmp_path / "out").exists()


def test_a_rank_that_fails_while_the_others_wait_for_it_ends_them_all(tmp_path):
    """Only one rank is given an option that PETSc rejects, in the midst of a collective set-up."""
    wrong = ["sh", "-c", 'exec "$@" -- -ksp_rtol nonsense', "sh"]
    settings = {"energy.temperature": 0.1, "scheme.order": 2}
    error = only_error(run(tmp_path, prefix=wrong, ranks=3, victim=1, settings=settings, status=1))
    assert "nonsense" in error and error.endswith("(on rank 1)")


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_unwritable_folder_is_refused(tmp_path, ranks):
    tmp_path.chmod(0o555)
    powerless = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    error = only_error(run(tmp_path / "out", prefix=powerless, ranks=ranks, status=2))
    assert f"cannot write in the output folder {tmp_path / 'out'}: Permission denied" in error


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_value_that_is_not_finite_stops_the_run_and_keeps_the_last_good_state(tmp_path, ranks):
    settings = {
        "velocity.type": "formula",
        "velocity.v1": "t > 0.9 && theta1 > 0.8 && theta2 > 0.8 ? sqrt(-1) : 0.1",
        "velocity.v2": "0",
        "mesh.cells": 16,
        "time.max_step": 0.0625,
    }
    words = ("run", config("rotation"), "-o", tmp_path)
    error = only_error(mirrorflow(*words, settings=settings, ranks=ranks, status=1))
    assert "not finite at theta = (0.8" in error and "t = 0.875" in error
    assert f"The last good state is in {tmp_path / 'checkpoint.bin'}" in error
    rows = history(tmp_path)
    assert rows["time"][-1] == 0.875 and np.isfinite(rows.tolist()).all()
    assert summary(tmp_path)["status"] == "failed"
    assert abs(np.fromfile(tmp_path / "checkpoint.bin", ">f8", 256).sum() - 1) < 1e-13


def test_a_collapsing_step_is_diagnosed(tmp_path):
    settings = {
        "velocity.type": "formula",
        "velocity.v1": "theta1^8 * exp(-theta2) / abs(0.77 - t)^3",
        "velocity.v2": "0",
        "mesh.cells": 8,
        "time.end": 10_000,
        "time.max_step": 0.01,
    }
    words = ("run", config("rotation"), "-o", tmp_path)
    error = only_error(mirrorflow(*words, settings=settings, status=1))
    assert "the time step has collapsed" in error and re.search(r"at t = 0\.[67]", error)
    assert "fastest at theta = (0.9" in error


def test_two_runs_cannot_share_a_folder(tmp_path):
    endless = {"time.end": 1e3, "time.max_step": 1e-4, "output.frames": False}
    line = command_line("run", SMALL, "-o", tmp_path, settings=endless)
    with subprocess.Popen(line, env=ENVIRONMENT, stdout=subprocess.PIPE) as first:
        try:
            assert first.stdout.readline().startswith(b"mesh")  # by when it has the folder
            for option in ("--overwrite", "--resume"):
                refused = run(tmp_path, option, "--events", settings=endless, status=2)
                assert is_error(refused, "folder-in-use")
            first.stdout.close()  # as when a log's reader goes away
            first.terminate()
            assert first.wait(timeout=TIMEOUT) == 75
        finally:
            first.kill()
    assert summary(tmp_path)["status"] == "stopped"


def test_overwrite_removes_only_the_programs_own_files(tmp_path, unbroken):
    folder = shutil.copytree(unbroken, tmp_path / "out")
    mine = ["notes.txt", "figure.pvd", "frames/density_000099_0.vtr"]
    for name in mine:
        (folder / name).write_text(name)
    run(folder, "--overwrite", settings={"output.frames": False, "time.end": 0.2})
    after = contents(folder)
    results = ["case.toml", "checkpoint.bin", "history.csv", "manifest.txt", "summary.json"]
    results += ["errors.csv", f"states/{summary(folder)['steps']:012}.bin"]
    assert sorted(after) == sorted(mine + results)
    assert all(after[name] == name.encode() for name in mine)


@pytest.mark.parametrize("name", ["history.csv", "manifest.txt"])
def test_a_users_file_with_the_name_of_a_result_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine\n")
    assert str(tmp_path / name) in only_error(run(tmp_path, "--overwrite", status=2))
    assert contents(tmp_path) == {name: b"mine\n"}
