"""Runs commands on the device "cuda".

That is the stand-in of tests/cuda_stand_in, unless MIRRORFLOW_TEST_CARD=1 asks for a real card.
"""

import os

import pytest

from faults import stop_at
from program import BUILD, history, mirrorflow

REAL_CARD = os.environ.get("MIRRORFLOW_TEST_CARD") == "1"
PATHS = [str(BUILD / "lib/stand-in"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
CARD = {} if REAL_CARD else {"LD_LIBRARY_PATH": os.pathsep.join(PATHS)}

stand_in_only = pytest.mark.skipif(REAL_CARD, reason="it sets up or watches the stand-in")


def on_card(*words, env=None, **options):
    return mirrorflow(*words, "--device", "cuda", env={**CARD, **(env or {})}, **options)


def solve_on_card(case, folder, settings=None, **options):
    """As program.solve."""
    settings = {"output.frames": False, **(settings or {})}
    on_card("run", case, "-o", folder, "--overwrite", settings=settings, **options)
    return history(folder)


def bytes_moved(case, folder, settings):
    """The managed memory that the host touched in a run, each time that the card had worked."""
    settings = {"output.frames": False, "output.errors": False, **settings}
    words = ["run", case, "-o", folder, "--overwrite"]
    result = on_card(*words, settings=settings, env={"STAND_IN_TRAFFIC": "1"})
    return int(result.stderr.rpartition("bytes moved to the host:")[2])


def assert_repeats_and_resumes(case, settings, tmp_path, assert_same_rows):
    """A stopped run resumes on either device, and on the card to the bit."""
    whole = solve_on_card(case, tmp_path / "whole", settings)
    commands = {"cuda": on_card, "cpu": mirrorflow}
    for first, then in (("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")):
        folder = tmp_path / f"{first}-{then}"
        stop_at(1, case, folder, "--device", first, settings=settings, env=CARD)
        resumed = commands[then]("run", case, "-o", folder, "--resume", settings=settings)
        assert "resuming" in resumed.stdout
        assert_same_rows(history(folder), whole)
    texts = [(tmp_path / run / "history.csv").read_text() for run in ("cuda-cuda", "whole")]
    assert texts[0] == texts[1]
