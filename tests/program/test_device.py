"""A device that is not there, or too small, is refused before anything is written."""

import pytest

from cards import on_card, stand_in_only
from program import config, mirrorflow

CASE = config("triangles-p2")


def test_an_unknown_device_is_refused(tmp_path):
    result = mirrorflow("run", CASE, "-o", tmp_path / "out", "--device", "gpu", status=2)
    assert '"cpu" or "cuda"' in result.stderr
    assert not (tmp_path / "out").exists()


def test_cuda_is_refused_without_its_library_or_a_card(tmp_path):
    words = ["run", CASE, "-o", tmp_path / "out", "--device", "cuda"]
    result = mirrorflow(*words, status=2, env={"CUDA_VISIBLE_DEVICES": ""})
    assert 'the device "cuda" needs' in result.stderr
    assert not (tmp_path / "out").exists()


@stand_in_only
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_missing_card_is_refused_on_every_rank(tmp_path, ranks):
    words = ["run", CASE, "-o", tmp_path / "out"]
    result = on_card(*words, status=2, ranks=ranks, env={"STAND_IN_CARDS": "0"})
    assert "no CUDA-capable device" in result.stderr
    assert not (tmp_path / "out").exists()
