"""A refusal leaves every byte as it was, and nothing is lost through a link."""

import fcntl
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from program import ENVIRONMENT, TIMEOUT, command_line, config, history, mirrorflow, summary
from run_folder import SMALL, contents, error_of, is_error

QUICK = {"mesh.cells": 16, "time.end": 0.5, "field.quadrature": 3, "output.errors": False}
COMMANDS = {
    "run": [SMALL],
    "converge": [SMALL, "--cells", "12,16"],
    "sweep": [SMALL, "--vary", "potential.p=1.5,2"],
    "train": [SMALL, "--width", "20"],
    "compare": [SMALL, "--widths", "10,20", "--seeds", "2"],
    "descend": [config("descend/blend")],
}
RESUMABLE = ["run", "converge", "sweep", "train", "compare"]
LAST_MEMBER = {"converge": "cells-16", "sweep": "potential.p=2", "compare": "pde-coarse"}
# Not finite in a strip that holds a quadrature point of a fine mesh, and none of a coarse one.
BAD_WHEN_FINE = {
    "initial.type": "formula",
    "initial.density": "abs(theta1 - 0.0085) < 0.001 ? sqrt(-1) : exp(-theta1^2 - theta2^2)",
}


def call(command, folder, *words, arguments=None, settings=None, **options):
    settings = {**({} if command == "descend" else QUICK), **(settings or {})}
    arguments = arguments or COMMANDS[command]
    return mirrorflow(command, *arguments, "-o", folder, *words, settings=settings, **options)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    root = tmp_path_factory.mktemp("originals")
    for command in COMMANDS:
        call(command, root / command)
    return root


@pytest.fixture
def full(originals, tmp_path):
    """Makes a full folder of a command's results."""
    return lambda command: shutil.copytree(originals / command, tmp_path / command)


def everything(root):
    return contents(root), sorted(root.rglob("*"))


def refused(code, command, folder, *words, key=None, **options):
    before = everything(folder.parent)
    error = error_of(call(command, folder, "--events", *words, status=2, **options))
    assert error["code"] == code and key in (None, error.get("key")), error
    assert everything(folder.parent) == before, error


@contextmanager
def in_use(folder):
    with open(folder / "manifest.txt") as manifest:
        fcntl.flock(manifest, fcntl.LOCK_EX)
        yield


@pytest.mark.parametrize("command", COMMANDS)
def test_every_refusal_of_a_command_leaves_a_full_folder_as_it_was(command, full, tmp_path):
    folder = full(command)
    with open(folder / "manifest.txt", "a") as manifest:
        manifest.write("frames/cut-sho")
    refused("folder-taken", command, folder)
    refused("bad-usage", command, folder, "--overwrite", "--nonsense")
    refused("unknown-key", command, folder, "--overwrite", settings={"nonsense": 1})
    refused("bad-usage", command, folder, "--overwrite", petsc=["stray"])
    with in_use(folder):
        refused("folder-in-use", command, folder, "--overwrite")

    name = "problem.toml" if command == "descend" else "case.toml"
    own = folder / LAST_MEMBER.get(command, "") / name
    own.write_text("# my notes\n" + own.read_text())
    refused(
        "input-at-risk", command, folder, "--overwrite", arguments=[own, *COMMANDS[command][1:]]
    )

    if command not in ("train", "descend"):
        refused("bad-start", command, folder, "--overwrite", settings={"initial.mean": 900})
    if command != "descend":
        refused(
            "other-case",
            command,
            folder,
            "--resume",
            settings={"initial.std": 1},
            key="initial.std",
        )
        refused("option-conflict", command, folder, "--resume", "--overwrite")
        code = "other-case" if command == "compare" else "past-the-end"
        refused(code, command, folder, "--resume", settings={"time.end": 0.25}, key="time.end")
    others = [other for other in RESUMABLE if other != command]
    refused("other-case", others[0], folder, "--resume")

    if member := LAST_MEMBER.get(command):
        with in_use(folder / member):
            refused("folder-in-use", command, folder, "--overwrite")
            refused("folder-in-use", command, folder, "--resume")
        (folder / member).rename(tmp_path / "moved")
        (folder / member).symlink_to(tmp_path / "moved")
        refused("through-link", command, folder, "--overwrite")
        (folder / member).unlink()
        (tmp_path / "moved").rename(folder / member)
    if command in RESUMABLE:
        run = folder / LAST_MEMBER.get(command, "")
        (run / "summary.json").unlink()
        for checkpoint in run.glob("checkpoint*"):
            checkpoint.write_bytes(b"x" + checkpoint.read_bytes()[1:])
        refused("damaged-file", command, folder, "--resume")

    (folder / "summary.json").write_text("{ cut sho")
    refused("other-case", others[-1], folder, "--resume")


@pytest.mark.parametrize(
    ("command", "more"),
    [("converge", ["--cells", "20,24"]), ("sweep", ["--vary", "potential.p=1.7"])],
)
def test_a_study_takes_new_members_only_of_its_own_case(command, more, full):
    folder = full(command)
    other = {"arguments": [SMALL, *more], "settings": {"initial.std": 1}}
    refused("other-case", command, folder, "--resume", key="initial.std", **other)
    (folder / "summary.json").unlink()
    refused("other-case", command, folder, "--resume", key="initial.std", **other)
    call(command, folder, "--resume", arguments=[SMALL, *more])


@pytest.mark.parametrize(
    ("command", "option"), [("converge", "--cells={}"), ("sweep", "--vary=mesh.cells={}")]
)
def test_a_start_that_is_bad_only_on_a_fine_mesh_costs_nothing(command, option, full, tmp_path):
    coarse, fine = ([SMALL, option.format(cells)] for cells in ("12,16", "12,160"))
    call(command, tmp_path / "coarse", arguments=coarse, settings=BAD_WHEN_FINE)
    refused(
        "bad-start", command, full(command), "--overwrite", arguments=fine, settings=BAD_WHEN_FINE
    )


@pytest.mark.parametrize("command", ["converge", "sweep"])
@pytest.mark.parametrize("text", [None, "", "{}", '{"format": 1, "comm'])
def test_finished_members_outlive_the_loss_of_the_summary(command, text, full):
    folder = full(command)
    member = contents(folder / LAST_MEMBER[command])
    (folder / "summary.json").unlink()
    if text is not None:
        (folder / "summary.json").write_text(text)
    call(command, folder, "--resume")
    assert contents(folder / LAST_MEMBER[command]) == member
    assert summary(folder)["status"] == "finished"


def test_results_that_nothing_vouches_for_are_not_replaced_by_resume(full):
    folder = full("run")
    for name in ("summary.json", "checkpoint.bin"):
        (folder / name).unlink()
    refused("damaged-file", "run", folder, "--resume")
    folder = full("compare")
    (folder / "summary.json").unlink()
    refused("damaged-file", "compare", folder, "--resume")


def test_a_study_leaves_alone_what_others_put_in_a_members_place(full, tmp_path):
    folder = tmp_path / "new"
    folder.mkdir()
    full("run").rename(folder / "cells-16")
    refused("in-the-way", "converge", folder)
    (folder / "cells-16" / "manifest.txt").unlink()
    refused("in-the-way", "converge", folder)


def test_a_study_and_a_run_in_one_of_its_members_exclude_each_other(full):
    folder = full("sweep")
    member = folder / "potential.p=1.5"
    with in_use(folder):
        refused("folder-in-use", "run", member, "--overwrite")
    endless = {**QUICK, "time.end": 1e3, "time.max_step": 1e-4, "output.frames": False}
    line = command_line("run", SMALL, "-o", member, "--resume", settings=endless)
    with subprocess.Popen(line, env=ENVIRONMENT, stdout=subprocess.PIPE) as run:
        try:
            assert run.stdout.readline()  # by when it has the folder
            rival = call("sweep", folder, "--overwrite", "--events", status=2)
            assert is_error(rival, "folder-in-use")
            run.terminate()
            run.communicate(timeout=TIMEOUT)
        finally:
            run.kill()
    assert (folder / "potential.p=2" / "history.csv").exists()


def test_overwrite_removes_neither_its_data_nor_what_is_behind_a_link(full, tmp_path):
    folder = full("run")
    (folder / "examples.csv").write_text("a,b,y\n1,2,1\n2,1,-1\n0,1,1\n")
    (tmp_path / "alias.csv").symlink_to(folder / "examples.csv")
    for table in (folder / "examples.csv", tmp_path / "alias.csv"):
        data = ["--set", f'data={{type="csv", file="{table}", features=["a","b"], label="y"}}']
        refused("input-at-risk", "run", folder, "--overwrite", *data)
    (folder / "frames").rename(tmp_path / "frames")
    (folder / "frames").symlink_to(tmp_path / "frames")
    refused("through-link", "run", folder, "--overwrite")


def test_the_resolved_case_can_repeat_its_run_in_place(full):
    folder = full("run")
    before = (folder / "history.csv").read_bytes()
    call("run", folder, "--overwrite", arguments=[folder / "case.toml"])
    assert (folder / "history.csv").read_bytes() == before


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("option", ["--resume", "--overwrite"])
@pytest.mark.parametrize("command", ["run", "sweep"])
def test_work_in_a_linked_copy_leaves_the_original(command, option, link, full, tmp_path):
    original = full(command)
    before = contents(original)
    copy = shutil.copytree(original, tmp_path / "copy", copy_function=link)
    call(command, copy, option, settings={"time.end": 1.5})
    assert history(copy / LAST_MEMBER.get(command, ""))["time"][-1] == 1.5
    assert contents(original) == before
