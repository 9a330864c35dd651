"""Bad input gets one message that names the cause, status 2, and leaves earlier results alone."""

import shutil

import pytest

from program import config, mirrorflow
from run_folder import SMALL, contents, error_of, is_error, only_error


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    mirrorflow("run", SMALL, "-o", folder, settings={"time.end": 0.2})
    return folder


def refusal(tmp_path, results, old, new, ranks):
    """The small case with one edit, aimed with --overwrite at earlier results."""
    assert SMALL.read_text().count(old) == 1
    case = tmp_path / "bad.toml"
    case.write_text(SMALL.read_text().replace(old, new))
    folder = shutil.copytree(results, tmp_path / "out")
    result = mirrorflow("run", case, "-o", folder, "--overwrite", "--events", ranks=ranks, status=2)
    assert contents(folder) == contents(results)
    return error_of(result)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("p = 1.5", "p = = 1.5", {"code": "bad-toml", "line": 5}),
        ("cfl = 0.3", "clf = 0.3", {"code": "unknown-key", "line": 32, "key": "scheme.clf"}),
        ("p = 1.5", "p = 1", {"code": "bad-value", "line": 5, "key": "potential.p"}),
        ("std = 0.6", "std = nan", {"code": "bad-value", "line": 24, "key": "initial.std"}),
        (
            "upper = [4, 4]",
            "upper = [4, -4]",
            {"code": "bad-value", "line": 28, "key": "mesh.upper"},
        ),
        ("mean = [0.2, -0.1]", "mean = [900, 0]", {"code": "bad-start"}),
    ],
    ids=["syntax", "unknown-key", "p", "nan", "empty-box", "start-off-the-mesh"],
)
def test_a_bad_case_on_any_ranks(tmp_path, results, old, new, expected, ranks):
    error = refusal(tmp_path, results, old, new, ranks)
    assert error.items() >= expected.items()
    assert "line" not in expected or error["file"] == str(tmp_path / "bad.toml")


@pytest.mark.parametrize(
    ("old", "new", "code", "key"),
    [
        ("[29, 23]", "[2000000, 23]", "bad-value", "mesh.cells"),
        ("[29, 23]", "[1000000, 1000000]", "over-limit", "mesh.cells"),
        ("interval = 1", "interval = 1e-9", "bad-value", "output.interval"),
        ("end = 3", "end = 3\nmax_step = 1e-9", "bad-value", "time.max_step"),
        ("[scheme]", "[field]\nquadrature = 201\n[scheme]", "bad-value", "field.quadrature"),
        ("end = 3", "end = " + "[" * 100_000, "over-limit", None),
        ("end = 3", "end = 3\n#" + "x" * 2**23, "over-limit", None),
    ],
    ids=["side", "cells", "frames", "steps", "quadrature", "nesting", "size"],
)
def test_input_past_a_limit(tmp_path, results, old, new, code, key):
    error = refusal(tmp_path, results, old, new, 1)
    assert (error["code"], error.get("key")) == (code, key)


def test_too_many_ranks(tmp_path, results):
    assert refusal(tmp_path, results, "[29, 23]", "[5, 5]", 3)["code"] == "bad-mesh"
    result = mirrorflow("run", SMALL, "--dry-run", "--ranks", "2000000000", status=2)
    assert "too many ranks" in only_error(result)


def test_a_mesh_that_cannot_fit_in_memory_is_refused_before_it_is_allocated(tmp_path):
    """It would take 3 TB, and yet its indices fit."""
    settings = {"mesh.cells": 46_000, "field.method": "direct", "mesh.coordinates": "mirror"}
    result = mirrorflow(
        "run", SMALL, "-o", tmp_path / "out", "--events", settings=settings, status=2
    )
    assert is_error(result, "over-limit", holder="node")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_folder_that_holds_a_run(results, ranks):
    before = contents(results)
    words = ("run", SMALL, "-o", results)
    error = error_of(mirrorflow(*words, "--events", ranks=ranks, status=2))
    assert (error["code"], error["file"]) == ("folder-taken", str(results))
    assert error["cure"].startswith("use --overwrite")
    assert only_error(mirrorflow(*words, ranks=ranks, status=2)).endswith(error["cure"])
    assert contents(results) == before


def test_a_refused_run_leaves_no_folder_behind(tmp_path):
    mirrorflow("run", SMALL, "-o", tmp_path / "a" / "b", settings={"initial.mean": 900}, status=2)
    assert list(tmp_path.iterdir()) == []


def test_an_output_folder_that_is_a_file(tmp_path):
    (tmp_path / "file").write_text("mine")
    result = mirrorflow("run", SMALL, "-o", tmp_path / "file", "--overwrite", "--events", status=2)
    assert is_error(result, "unwritable", file=str(tmp_path / "file"))
    assert contents(tmp_path) == {"file": b"mine"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], "no command was given"),
        (["rnu"], 'did you mean "run"'),
        (["run"], "CASE is missing"),
        (["run", "absent.toml"], "absent.toml: No such file"),
        (["run", SMALL, "extra"], "one argument too many"),
        (["run", SMALL, "--overwrit"], "unrecognised option '--overwrit'"),
        (["run", SMALL, "--resume", "--overwrite"], "exclude each other"),
        (["run", SMALL, "--max-wall-time", "soon"], "--max-wall-time takes a time"),
        (["run", SMALL, "--set", "mesh.cells"], "write KEY=VALUE"),
        (["run", SMALL, "--set", "time.ned=1"], '"time.end"'),
        (["run", SMALL, "--", "-options_file", "absent"], "absent"),
    ],
)
def test_the_words_for_a_bad_command_line(tmp_path, words, expected):
    assert expected in only_error(mirrorflow(*words, cwd=tmp_path, status=2))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("case", "settings", "cause", "advice"),
    [
        (
            config("shannon"),
            {"initial.mean": [-1, 1]},
            "outside the potential's domain (theta1 > 0",
            "Move it inside",
        ),
        (
            config("shannon"),
            {"mesh.coordinates": "primal", "mesh.lower": 0, "mesh.upper": 5},
            "outside the potential's domain (theta1 > 0",
            "Move the box",
        ),
        (
            SMALL,
            {"loss.type": "logistic", "data.components[1].label": 0},
            "data.components[1].label",
            "-1",
        ),
        (
            config("csv-classes"),
            {"data.positive": "oats"},
            "data.positive",
            "rye",
        ),
    ],
    ids=["start", "box", "labels", "class"],
)
def test_the_words_for_a_model_that_does_not_fit_together(tmp_path, case, settings, cause, advice):
    error = only_error(mirrorflow("run", case, "-o", tmp_path, settings=settings, status=2))
    assert cause in error and advice in error
