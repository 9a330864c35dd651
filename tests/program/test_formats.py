"""Every later release must open what format 1 stored. Never make the fixture again: add another.

It is the folder of a run on two ranks that was stopped at step 6, with a checkpoint of step 4 too.
"""

import json
import shutil

import pytest

from program import ROOT, codes, mirrorflow, summary
from run_folder import assert_close, contents, is_error, read_description, write_description

FIXTURE = ROOT / "tests" / "fixtures" / "run-format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "stored")


def run(folder, *words, **options):
    return mirrorflow("run", FIXTURE / "case.toml", "-o", folder, *words, **options)


def test_a_format_1_run_resumes(tmp_path, folder):
    result = run(folder, "--resume")
    assert "resuming  at t = 0.1875  step 6 " in result.stdout
    assert len(result.stderr.splitlines()) == 2
    assert codes(folder) == ["thin", "begun-without-errors"]
    assert summary(folder)["status"] == "finished"
    stored, now = contents(FIXTURE), contents(folder)
    assert now["history.csv"].startswith(stored["history.csv"])
    assert all(now[name] == stored[name] for name in stored if name.startswith("frames/"))
    # Another release may approximate the velocity otherwise, within field.tolerance = 1e-6.
    run(tmp_path / "fresh")
    assert_close(folder, tmp_path / "fresh", 1e-5)


def test_a_format_1_run_is_overwritten_whole(folder):
    run(folder, "--overwrite", settings={"output.frames": False, "time.end": 0})
    results = ["case.toml", "checkpoint.bin", "history.csv", "manifest.txt", "summary.json"]
    results += ["errors.csv", "states/000000000000.bin"]
    assert sorted(contents(folder)) == sorted(results)


def raise_checkpoint_format(path):
    write_description(path, {**read_description(path), "format": 99})


def raise_summary_format(path):
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": 99}))


@pytest.mark.parametrize(
    ("name", "change"),
    [("checkpoint.bin", raise_checkpoint_format), ("summary.json", raise_summary_format)],
)
def test_a_later_format_is_refused_and_left_alone(folder, name, change):
    change(folder / name)
    before = contents(folder)
    assert is_error(run(folder, "--resume", "--events", status=2), "later-format")
    assert contents(folder) == before
