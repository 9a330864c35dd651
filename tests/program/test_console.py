"""What the command line accepts, and what the user sees while a run goes on."""

import contextlib
import os
import pty
import re
import subprocess
import termios

import pytest

from program import ENVIRONMENT, command_line, history, mirrorflow, summary
from run_folder import SMALL, messages


def test_help_and_version_are_printed_once():
    assert re.fullmatch(r"mirrorflow \d+\.\d+\.\d+\n", mirrorflow("--version", ranks=2).stdout)
    assert "d(rho)/dt + div(rho H^-1 v) = 0" in mirrorflow("--help").stdout
    text = mirrorflow("run", "--help").stdout
    for option in ("output", "set", "overwrite", "quiet", "dry-run", "resume", "max-wall-time"):
        assert f"--{option}" in text


def test_overrides_apply_in_order_and_quiet_is_silent(tmp_path):
    overrides = ["mesh.cells=8", "mesh.cells=60,48", "scheme.limiter=minmod", "time.end=.5"]
    words = [word for override in overrides for word in ("--set", override)]
    result = mirrorflow("run", SMALL, "--quiet", *words, cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("", "")
    folder = tmp_path / "results" / "small"
    assert summary(folder)["cells"] == [60, 48] and history(folder)["time"][-1] == 0.5
    assert 'limiter = "minmod"' in (folder / "case.toml").read_text()


def test_a_dry_run_prints_the_decomposition_and_writes_nothing(tmp_path):
    text = mirrorflow("run", SMALL, "--dry-run", ranks=3, cwd=tmp_path).stdout
    assert text.count("3 as 3 x 1, with up to 10 x 23 cells each") == 1
    planned = ("run", SMALL, "--dry-run", "--ranks", "1024")
    text = mirrorflow(*planned, settings={"mesh.cells": 32768}, cwd=tmp_path).stdout
    assert "1024 as 32 x 32, with up to 1024 x 1024 cells each" in text
    mirrorflow("run", SMALL, "--dry-run", settings={"initial.mean": 900}, cwd=tmp_path, status=2)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer needs memory of its own")
def test_a_dry_runs_memory_is_a_fair_bound(tmp_path):
    settings = {"mesh.cells": 2048, "time.end": 0.001, "output.fields": ["density", "velocity"]}
    text = mirrorflow("run", SMALL, "--dry-run", settings=settings).stdout
    estimate = 1e6 * float(re.search(r"about (\d+) MB a rank", text)[1])
    mirrorflow("run", SMALL, "-o", tmp_path, settings={**settings, "output.frames": False})
    assert estimate / 3 < summary(tmp_path)["peak_memory_bytes"] < estimate


def test_arguments_after_two_dashes_go_to_petsc(tmp_path):
    result = mirrorflow("run", SMALL, "-o", tmp_path, petsc=["-log_view", "-log_veiw"], ranks=2)
    assert result.stdout.count("PETSc Performance Summary") == 1
    assert re.search(r"^\S*sweep +\d+", result.stdout, re.MULTILINE | re.IGNORECASE)
    assert messages(result) == ["mirrorflow: warning: the PETSc option -log_veiw was not used"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_log_gets_plain_lines(tmp_path, ranks):
    text = mirrorflow("run", SMALL, "-o", tmp_path, ranks=ranks).stdout
    assert "\033" not in text
    shares = re.findall(r"^ *(\d+)%  .* left  t = .*risk 0\.\d+$", text, re.MULTILINE)
    assert {int(share) // 10 for share in shares} >= {2, 5, 8}
    assert text.count("finished  t = 3 ") == 1


def test_a_terminal_gets_a_bar_with_the_time_left(tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    line = command_line("run", SMALL, "-o", tmp_path)
    shown = b""
    with subprocess.Popen(line, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=terminal) as run:
        os.close(terminal)
        with contextlib.suppress(OSError):  # which is how a terminal says that it has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert run.returncode == 0
    drawn = shown.decode().split("\r\033[K")
    bars = [text for text in drawn if text.startswith("[")]
    assert bars and all(re.match(r"\[[#.]{16}\] +\d+%  .* left", bar) for bar in bars)
    assert all(len(bar) < 80 for bar in bars)
    assert drawn[-1].startswith("finished")


def test_mass_that_the_mesh_cuts_off_or_holds_back_is_warned_of_once(tmp_path):
    """The wall at theta1 = 1.4 lies two deviations above the mean, which leaves 2.275 % out."""
    result = mirrorflow("run", SMALL, "-o", tmp_path, "-q", "--set", "mesh.upper=1.4,4", ranks=3)
    cut, piled = messages(result)
    assert re.search(r"cuts off 2\.2[78] % of the initial mass", cut) and "Widen mesh.lower" in cut
    assert "lies against the closed walls" in piled and "Widen mesh.lower" in piled
    assert [f"mirrorflow: warning: {text}" for text in summary(tmp_path)["warnings"]] == [
        cut,
        piled,
    ]


def test_a_rank_starts_no_threads_for_linear_algebra(tmp_path):
    """They are counted while the program waits for its case, which comes through a pipe."""
    pipe = tmp_path / "case.toml"
    os.mkfifo(pipe)
    plain = {key: value for key, value in ENVIRONMENT.items() if not key.endswith("_NUM_THREADS")}

    def threads(**wishes):
        line = command_line("run", pipe, "--dry-run", "--quiet")
        with subprocess.Popen(line, env={**plain, **wishes}) as run, open(pipe, "w") as case:
            count = len(os.listdir(f"/proc/{run.pid}/task"))
            case.write(SMALL.read_text())
        assert run.returncode == 0
        return count

    assert threads() == threads(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer needs memory of its own")
def test_the_peak_memory_is_not_that_of_the_program_that_started_the_run(tmp_path):
    held = b"x" * 400_000_000
    mirrorflow("run", SMALL, "-o", tmp_path)
    assert 1e7 < summary(tmp_path)["peak_memory_bytes"] < len(held) / 2
