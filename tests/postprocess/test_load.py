import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import mirrorflow
import program


def assert_close(actual, expected, atol):
    assert_allclose(actual, expected, rtol=0, atol=atol, equal_nan=False)


def test_three_pieces_make_the_gaussian_in_its_place(linear_run):
    frame = mirrorflow.load(linear_run).frames[0]
    x, y = np.linspace(-3, 5, 54), np.linspace(-3, 2, 42)
    assert_close(frame.vertices, np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1), 1e-14)
    masses = np.outer(np.diff(norm.cdf(x, 0.5, 0.5)), np.diff(norm.cdf(y, -0.25, 0.3)))
    assert_close(frame["density"] * frame.areas, masses, 1e-5)


def test_velocity_has_its_components_in_order(linear_run):
    means = np.array([[1, 0.4], [-0.3, 0.9]])
    second_moment = means.T @ means / 2 + 0.04 * np.eye(2)
    expected = (means[0] - means[1]) / 2 - second_moment @ [0.5, -0.25]
    velocity = mirrorflow.load(linear_run).frames[0]["velocity"]
    assert_close(velocity, np.broadcast_to(expected, (53, 41, 2)), 1e-4)


def test_prediction_lies_over_its_inputs(linear_run):
    frame = mirrorflow.load(linear_run).predictions.at(0)
    assert_close(frame.values, np.add.outer(0.5 * frame.axes[0], -0.25 * frame.axes[1]), 1e-4)


def test_mirror_mesh_has_both_coordinates(mirror_run):
    frame = mirrorflow.load(mirror_run).frames[-1]
    assert_close(frame.mirror_vertices[:, 0, 0], np.linspace(-3.5, 4.5, 32), 1e-14)
    weights = np.exp(frame.mirror_vertices)
    assert_close(frame.vertices, weights / (1 + weights.sum(axis=-1, keepdims=True)), 1e-14)
    assert (frame["density"] * frame.areas).sum() == pytest.approx(1, abs=1e-12)


def test_history_keeps_every_digit(linear_run):
    history = mirrorflow.load(linear_run).history
    expected = program.history(linear_run)
    assert tuple(history.columns) == expected.dtype.names
    assert_array_equal(history["risk"], expected["risk"])


def test_frames_are_found_by_place_and_by_time(linear_run):
    frames = mirrorflow.load(linear_run).frames
    assert [frame.time for frame in frames] == [0, 0.25, 0.5]
    assert frames.at(0.25).time == frames[1:][0].time == 0.25
    with pytest.raises(mirrorflow.ResultError, match=r"t = 0\.3.*0, 0\.25, 0\.5"):
        frames.at(0.3)


@pytest.mark.parametrize("damage", ["missing", "cut short"])
def test_a_damaged_piece_is_an_error(linear_run, tmp_path, damage):
    folder = shutil.copytree(linear_run, tmp_path / "copy")
    piece = folder / "frames/density_000002_1.vtr"
    if damage == "missing":
        piece.unlink()
    else:
        piece.write_bytes(piece.read_bytes()[:9000])
    frames = mirrorflow.load(folder).frames
    assert frames[1].time == 0.25
    with pytest.raises(mirrorflow.ResultError, match=f"{piece.name} is {damage}"):
        frames[2]


@pytest.mark.parametrize(
    ("summary", "message"),
    [
        (None, "no summary.json"),
        ("{", "damaged"),
        (json.dumps({"format": 2, "command": "run"}), "later version"),
    ],
)
def test_other_folders_are_refused(tmp_path, summary, message):
    if summary is not None:
        (tmp_path / "summary.json").write_text(summary)
    with pytest.raises(mirrorflow.ResultError, match=message):
        mirrorflow.load(tmp_path)
