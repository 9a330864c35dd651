"""`sweep` runs one case for several values."""

import csv
import shutil
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest

from linear_problem import exact, run, write_case
from program import ENVIRONMENT, command_line, config, history, mirrorflow, solve, summary
from run_folder import contents, error_of, has_cause, is_error

SMALL = {"mesh.cells": 24, "time.end": 1, "output.frames": False}


def sweep(folder, *words, **options):
    case = config("triangles-p2")
    return mirrorflow("sweep", case, "-o", folder, *words, settings=SMALL, **options)


def rows(folder):
    with (folder / "sweep.csv").open() as file:
        return list(csv.DictReader(file))


def test_each_row_is_the_run_with_its_value(tmp_path):
    sweep(tmp_path / "all", "--vary", "potential.p=1.5,2", "--vary", "time.end=1,2", ranks=2)
    found = rows(tmp_path / "all")
    values = [(row["potential.p"], row["time.end"], row["time"]) for row in found]
    assert values == [(p, end, end) for p in ("1.5", "2") for end in "12"]
    settings = {**SMALL, "potential.p": 1.5, "time.end": 2}
    risk = solve(config("triangles-p2"), tmp_path / "one", settings)["risk"][-1]
    assert float(found[1]["risk"]) == pytest.approx(risk, abs=1e-12)
    assert history(tmp_path / "all" / found[1]["folder"])["risk"][-1] == float(found[1]["risk"])


def test_tables_and_formulas_stay_text(tmp_path):
    potentials = ['{type = "power", p = 2}', '{type = "euclidean", scale = 2}']
    vary = ["--vary", "potential=" + ",".join(potentials)]
    sweep(tmp_path, *vary, "--vary", "energy.confinement=-cos(theta1)/9")
    first, second = rows(tmp_path)
    assert [first["potential"], second["potential"]] == potentials
    assert first["energy.confinement"] == '"-cos(theta1)/9"'
    assert float(first["risk"]) == pytest.approx(float(second["risk"]), abs=1e-9)


def test_resume_skips_finished_runs_and_bad_input_loses_nothing(tmp_path):
    sweep(tmp_path, "--vary", "potential.p=2")
    first = tmp_path / rows(tmp_path)[0]["folder"] / "history.csv"
    written = first.stat().st_mtime_ns
    more = ["--vary", "potential.p=2,3", "--resume"]
    sweep(tmp_path, *more, "--max-wall-time", 0, status=75)
    assert (summary(tmp_path)["status"], len(rows(tmp_path))) == ("stopped", 1)
    sweep(tmp_path, *more)
    assert first.stat().st_mtime_ns == written

    for vary, cause in [
        ("potential.p=2,0.5", {"code": "bad-value", "key": "potential.p", "above": 1}),
        ("initial.mean=0,900", {"code": "bad-start", "member": "with initial.mean = 900"}),
    ]:
        result = sweep(tmp_path, "--vary", vary, "--overwrite", "--events", status=2)
        assert has_cause(result, cause)
    changed = sweep(tmp_path, *more, "--set", "initial.std=1", "--events", status=2)
    assert has_cause(changed, {"code": "other-case", "key": "initial.std"})
    assert (summary(tmp_path)["status"], len(rows(tmp_path))) == ("finished", 2)

    sweep(tmp_path, "--vary", "potential.p=3", "--overwrite")
    assert not first.parent.exists()


def test_one_sweep_covers_potentials_samples_widths_and_seeds(tmp_path):
    case, folder = write_case(tmp_path), tmp_path / "all"
    vary = {"potential.p": "1.5,2", "data.train_rows": "8", "data.seed": "1,2"}
    vary |= {"width": "30,inf", "seed": "0,1"}
    words = [f"--vary={key}={values}" for key, values in vary.items()]
    common = {"potential.type": "power", "scheme.method": "characteristics", "scheme.points": 256}
    mirrorflow("sweep", case, "-o", folder, *words, "--batch=2", settings=common, ranks=2)
    finals = pd.read_csv(folder / "sweep.csv", float_precision="round_trip")
    tidy = pd.read_csv(folder / "histories.csv", float_precision="round_trip")
    assert finals["width"].tolist() == [30, 30, np.inf] * 4
    assert finals["test_risk_error"].notna().tolist() == [False, False, True] * 4
    assert finals["test_risk"].nunique() == 12

    one = common | {"potential.p": 2, "data.train_rows": 8, "data.seed": 1}
    for method, options, query in [
        ("train", ["--width=30", "--seed=1", "--batch=2"], "width == 30 and seed == 1"),
        ("characteristics", [], "width > 1e9"),
    ]:
        run(case, tmp_path / method, method, one, *options)
        chosen = tidy.query(f"`potential.p` == 2 and `data.seed` == 1 and {query}")
        for name in ("time", "test_risk", "margin", "wave"):
            assert chosen[name].tolist() == history(tmp_path / method)[name].tolist()

    before = {path: path.stat().st_mtime_ns for path in folder.glob("*/history.csv")}
    mirrorflow("sweep", case, "-o", folder, *words, "--batch=2", "--resume", settings=common)
    assert {path: path.stat().st_mtime_ns for path in before} == before
    other = mirrorflow(
        "sweep", case, "-o", folder, *words, "--resume", "--events", settings=common, status=2
    )
    assert has_cause(other, {"code": "other-case", "key": "--batch"})


def test_small_runs_get_a_rank_each_and_a_failure_spares_the_others(tmp_path):
    vary = ["--vary", "potential.p=1.5,1.8,2"]
    sweep(tmp_path / "apart", *vary, ranks=2)
    sweep(tmp_path / "shared", *vary, "--share-ranks", ranks=2)
    for apart, shared in zip(rows(tmp_path / "apart"), rows(tmp_path / "shared"), strict=True):
        assert float(apart["risk"]) == pytest.approx(float(shared["risk"]), abs=1e-12)
        assert summary(tmp_path / "apart" / apart["folder"])["ranks"] == 1
        assert summary(tmp_path / "shared" / apart["folder"])["ranks"] == 2

    vary = ["--width=20", "--vary", "energy.confinement=0,-exp(theta1^2)*1e3"]
    failed = sweep(tmp_path / "failed", *vary, "--events", ranks=2, status=1)
    assert error_of(failed)["member"].startswith("with energy.confinement = -exp")
    assert summary(tmp_path / "failed")["status"] == "failed"
    assert [row["energy.confinement"] for row in rows(tmp_path / "failed")] == ["0"]


def test_each_rank_checks_its_own_members_before_any_is_written(tmp_path):
    sweep(tmp_path, "--vary", "initial.mean=0,1", ranks=2)
    before = contents(tmp_path)
    failed = sweep(
        tmp_path, "--vary", "initial.mean=0,900", "--overwrite", "--events", ranks=2, status=2
    )
    assert is_error(failed, "bad-start", member="with initial.mean = 900")
    assert contents(tmp_path) == before


DOUBLE_WELL = """
energy = { temperature = 0.2, interaction = "r^2" }
initial = { type = "gaussian", mean = [-1, 0], std = 0.3 }
mesh = { lower = [-2.5, -2], upper = [2.5, 2], cells = [96, 32] }
time.method = "steady"
output.frames = false
"""


def self_consistent_mean(tilt, mean):
    x = np.linspace(-2.5, 2.5, 2001)
    for _ in range(500):
        weights = np.exp(-((x**2 - 1) ** 2 - tilt * x + (x - mean) ** 2) / 0.2)
        mean = x @ weights / weights.sum()
    return mean


def test_a_warm_start_shows_hysteresis_and_resumes(tmp_path):
    (tmp_path / "well.toml").write_text(DOUBLE_WELL)
    tilts = [0, 2, 0, -2, 0]
    wells = ",".join(f"(theta1^2 - 1)^2 + theta2^2 - ({tilt}) * theta1" for tilt in tilts)
    line = ["sweep", tmp_path / "well.toml", "--vary", f"energy.confinement={wells}"]
    twice = mirrorflow(*line, "-o", tmp_path / "a", "--events", status=2)
    assert has_cause(twice, {"code": "bad-option", "repeated": "value"})
    line += ["--warm-start", "--resume", "-o"]
    mirrorflow(*line, tmp_path / "a", "--max-wall-time", 0, status=75)
    mirrorflow(*line, (tmp_path / "a").rename(tmp_path / "b"))
    mirrorflow(*line, tmp_path / "b")
    mean, means = -1, []
    for tilt in tilts:
        means.append(mean := self_consistent_mean(tilt, mean))
    assert np.sign(means).tolist() == [-1, 1, 1, -1, -1]
    assert [float(row["mean_1"]) for row in rows(tmp_path / "b")] == pytest.approx(means, abs=2e-3)


def last_rows(folder):
    return [{name: row[name] for name in row if name != "seconds"} for row in rows(folder)]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_warm_sweep_goes_on_to_a_later_end_and_past_a_lost_member(ranks, tmp_path):
    line = ["sweep", write_case(tmp_path), "--vary=energy.weight_decay=0.1,0.2,0.3", "--warm-start"]

    def warm(name, end, *words, more=None, status=0):
        settings = {"mesh.cells": 24, "time.end": end, "time.max_step": 0.125, **(more or {})}
        words = [*line, "-o", tmp_path / name, *words]
        return mirrorflow(*words, settings=settings, ranks=ranks, status=status)

    warm("a", 0.5)
    before, expected = contents(tmp_path / "a"), last_rows(tmp_path / "a")
    warm("a", 1, "--resume", more={"potential.scale": 2}, status=2)
    assert contents(tmp_path / "a") == before
    shutil.rmtree(tmp_path / "a" / "energy.weight_decay=0.2")
    warm("a", 0.5, "--resume", more={"potential.scale": 2}, status=2)
    assert "run again" not in warm("a", 0.5, "--resume").stdout
    assert last_rows(tmp_path / "a") == expected

    warm("a", 1, "--resume", "--max-wall-time=0", status=75)
    warm("a", 1, "--resume")
    # The members follow each other, as one run would with a decay that rises in steps.
    for k, row in enumerate(rows(tmp_path / "a")):
        true = exact(k + 1, decay=lambda t: 0.1 * np.ceil(t), jumps=(1, 2))
        assert row["time"] == "1"
        assert float(row["mean_1"]) == pytest.approx(true["mean_1"], abs=0.01)
    assert len(rows(tmp_path / "a")) == 3


def test_a_member_that_is_to_follow_another_than_before_is_not_replaced(tmp_path):
    sweep(tmp_path, "--vary=potential.scale=1,3", "--warm-start")
    before = contents(tmp_path)
    sweep(tmp_path, "--vary=potential.scale=1,2,3", "--warm-start", "--resume", status=2)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_edit_does_not_reach_a_sweep_that_has_begun(ranks, tmp_path):
    case = write_case(tmp_path)
    seeds = ",".join(map(str, range(12)))
    words = ["sweep", case, "-o", tmp_path / "a", f"--vary=checkpoint.steps={seeds}", "--resume"]
    line = command_line(*words, settings={"mesh.cells": 24}, ranks=ranks)
    with subprocess.Popen(line, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("run 1 of"))
        (tmp_path / "train.csv").write_text("tall,tiny,y\n1,2,5\n3,1,7\n")
        (tmp_path / "test.csv").unlink()
        case.write_text("not a case")
        process.communicate()
    assert process.returncode == 0
    assert len(rows(tmp_path / "a")) == 12
    assert len({row["risk"] for row in rows(tmp_path / "a")}) == 1
    write_case(tmp_path)
    assert mirrorflow(*words, settings={"mesh.cells": 24}).stdout.count("already finished") == 12


@pytest.mark.parametrize("words", [[], ["--width=20"]], ids=["runs", "trainings"])
def test_a_warm_sweep_makes_good_whatever_is_lost(words, tmp_path):
    words = ["--vary=energy.weight_decay=0,0.1,0.2", "--warm-start", "--resume", *words]
    sweep(tmp_path / "whole", *words)
    first, second = "energy.weight_decay=0", "energy.weight_decay=0.1"
    for k, lost in enumerate(
        [[first], [f"{second}/states"], ["summary.json", f"{second}/summary.json"]]
    ):
        folder = shutil.copytree(tmp_path / "whole", tmp_path / str(k))
        for path in (folder / name for name in lost):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        sweep(folder, *words)
        assert last_rows(folder) == last_rows(tmp_path / "whole")


def test_a_free_rank_takes_the_next_member(tmp_path):
    """The first member does not end by itself, so the other rank must do all the rest."""
    ends = [1e5, *(1 + k / 10 for k in range(6))]
    words = ["sweep", config("rotation"), "--vary", "time.end=" + ",".join(map(str, ends))]
    words += ["-o", tmp_path, "--resume"]
    settings = {"mesh.cells": 24, "output.interval": 1e4, "output.errors": False}
    line = command_line(*words, settings=settings, ranks=2)
    others = [tmp_path / f"time.end={end}" for end in ends[1:]]
    with subprocess.Popen(line, env=ENVIRONMENT, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None and not (others[-1] / "checkpoint.bin").exists():
            time.sleep(0.05)
        job.send_signal(signal.SIGUSR1)
    assert job.returncode == 75
    assert [row["folder"] for row in rows(tmp_path)][:5] == [other.name for other in others[:5]]
    assert not (tmp_path / ".queue").exists()
