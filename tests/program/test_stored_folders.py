"""Folders that the first release of format 1 wrote. They stand for what users have on disk, so they
are never edited or made again."""

import hashlib
import json
import shutil

import numpy as np
import pytest

import mirrorflow as library
from program import ROOT, codes, history, mirrorflow, summary, table
from run_folder import assert_close, contents, read_description, write_description

FIXTURES = ROOT / "tests" / "fixtures"
STORED = FIXTURES / "folders-format-1"
FOLDERS = ["stopped", "noisy", "finished", "study", "sweep", "comparison", "training"]


def copy(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / name)


def resume(folder, *words, command="run", case=None, **options):
    case = case or STORED / folder.name / "case.toml"
    return mirrorflow(command, case, "-o", folder, "--resume", *words, **options)


@pytest.mark.parametrize("folder", sorted(p.name for p in FIXTURES.iterdir() if p.is_dir()))
def test_the_fixtures_are_as_they_were_written(folder):
    lines = (FIXTURES / f"{folder}.sha256").read_text().splitlines()
    found = contents(FIXTURES / folder)
    assert dict(line.split()[::-1] for line in lines) == {
        f"{folder}/{name}": hashlib.sha256(content).hexdigest() for name, content in found.items()
    }


@pytest.mark.parametrize("name", FOLDERS)
def test_they_load_and_plot(name, tmp_path):
    result = library.load(STORED / name)
    for run in [result] if result.command in ("run", "train") else result.runs:
        assert run.history["risk"].iloc[-1] == pytest.approx(run.summary["final"]["risk"])
    library.plot(STORED / name).savefig(tmp_path / "figure.png")
    assert (tmp_path / "figure.png").stat().st_size > 10_000


@pytest.mark.parametrize(("name", "ranks"), [("stopped", 1), ("noisy", 3)])
def test_a_stopped_run_resumes(name, ranks, tmp_path):
    folder = copy(name, tmp_path)
    result = resume(folder, ranks=ranks)
    assert "resuming  at" in result.stdout and summary(folder)["status"] == "finished"
    assert contents(folder)["history.csv"].startswith(contents(STORED / name)["history.csv"])
    assert set(summary(folder)["errors"].values()) == {None}
    assert "begun-without-errors" in codes(folder)
    mirrorflow("run", STORED / name / "case.toml", "-o", tmp_path / "fresh")
    if name == "stopped":
        assert_close(folder, tmp_path / "fresh", 1e-5)
        return
    # The stored steps left the data's drift to the upwind scheme, and today's do not.
    ours, fresh = summary(folder), summary(tmp_path / "fresh")
    assert ours["steps"] == fresh["steps"]
    for column in ("risk", "energy", "entropy", "mean_1", "mean_2", "var_1", "var_2"):
        gap = abs(ours["final"][column] - fresh["final"][column])
        assert gap < min(fresh["errors"][column], 1e-3), column


def test_a_finished_run_is_left_alone_or_continued(tmp_path):
    folder = copy("finished", tmp_path)
    assert "already finished" in resume(folder).stdout
    assert contents(folder) == contents(STORED / "finished")
    resume(folder, settings={"time.end": 1.5})
    assert history(folder)["time"][-1] == 1.5
    assert contents(folder)["history.csv"].startswith(contents(STORED / "finished")["history.csv"])


def test_a_study_gains_a_level(tmp_path):
    folder = copy("study", tmp_path)
    resume(folder, "--cells", "16,24,32,48", command="converge")
    risks = table(folder / "convergence.csv")["risk"]
    assert len(risks) == 4
    np.testing.assert_allclose(risks[:3], table(STORED / "study/convergence.csv")["risk"], 1e-6)


def test_a_comparison_gains_a_width(tmp_path):
    folder = copy("comparison", tmp_path)
    resume(folder, "--widths", "50,100,200", "--seeds", "2", command="compare")
    stored = table(STORED / "comparison" / "members.csv")
    for column in stored.dtype.names:
        np.testing.assert_array_equal(table(folder / "members.csv")[column][:4], stored[column])
    assert len(table(folder / "members.csv")) == 6


def test_a_training_is_repeated_from_its_case(tmp_path):
    mirrorflow("train", STORED / "training/case.toml", "--width", "200", "-o", tmp_path)
    stored, now = history(STORED / "training"), history(tmp_path)
    assert now.dtype.names[: len(stored.dtype.names)] == stored.dtype.names
    for column in stored.dtype.names:
        np.testing.assert_allclose(now[column], stored[column], rtol=0, atol=1e-12)


# Taking something out of a stored folder makes it new to the program, as a later release's is.


def test_a_new_member_of_the_steppers_state_gets_a_default(tmp_path):
    folder = copy("stopped", tmp_path)
    description = read_description(folder / "checkpoint.bin")
    description["clock"]["forgotten"] = description["clock"].pop("corrected")
    write_description(folder / "checkpoint.bin", description)
    assert "step 5 " in resume(folder).stdout
    assert summary(folder)["status"] == "finished"


def test_a_history_without_a_new_column_keeps_its_width(tmp_path):
    folder = copy("stopped", tmp_path)
    rows = [line.split(",") for line in (folder / "history.csv").read_text().splitlines()]
    place = rows[0].index("entropy")
    (folder / "history.csv").write_text(
        "".join(",".join(row[:place] + row[place + 1 :]) + "\n" for row in rows)
    )
    resume(folder)
    whole = copy("stopped", tmp_path / "whole")
    resume(whole)
    assert "entropy" not in history(folder).dtype.names
    for column in history(folder).dtype.names:
        np.testing.assert_array_equal(history(folder)[column], history(whole)[column])


def test_a_finished_run_without_a_new_column_joins_a_sweep(tmp_path):
    folder = copy("sweep", tmp_path)
    member = folder / "potential.p=1.5"
    stored = summary(member)
    del stored["final"]["entropy"]
    (member / "summary.json").write_text(json.dumps(stored))
    resume(folder, "--vary", "potential.p=1.5,2,3", command="sweep", case=member / "case.toml")
    rows = library.load(folder).table
    assert list(rows["entropy"].isna()) == [True, False, False]
    assert rows["risk"][0] == pytest.approx(stored["final"]["risk"], rel=1e-14)
