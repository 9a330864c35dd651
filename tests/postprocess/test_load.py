import json
import re
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import mirrorflow
import program

RELEASED = program.ROOT / "tests/fixtures/run-format-1"


def assert_close(actual, expected, atol):
    assert_allclose(actual, expected, rtol=0, atol=atol, equal_nan=False)


def test_three_pieces_make_the_gaussian_in_its_place(linear_run):
    frame = mirrorflow.load(linear_run).frames[0]
    x, y = np.linspace(-3, 5, 54), np.linspace(-3, 2, 42)
    assert_close(frame.vertices, np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1), 1e-14)
    masses = np.outer(np.diff(norm.cdf(x, 0.5, 0.5)), np.diff(norm.cdf(y, -0.25, 0.3)))
    assert_close(frame["density"] * frame.volumes, masses, 1e-5)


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
    assert (frame["density"] * frame.volumes).sum() == pytest.approx(1, abs=1e-12)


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


def arrays(folder):
    result = mirrorflow.load(folder)
    frame, prediction = result.frames[-1], result.predictions[-1]
    return {"vertices": frame.vertices, "prediction": prediction.values, **frame.fields}


@pytest.mark.parametrize("run", ["linear_run", "mirror_run", "released"])
def test_damage_to_a_frame_is_refused_or_stays_within_its_values(run, request, tmp_path):
    """Without a checksum, a change between an array's extremes shows only in the mass."""
    source = RELEASED if run == "released" else request.getfixturevalue(run)
    folder = shutil.copytree(source, tmp_path / "copy")
    whole, random, refused = arrays(folder), np.random.default_rng(0), 0
    last = len(mirrorflow.load(folder).frames) - 1
    files = sorted(folder.glob(f"frames/[dp]*_{last:06}*.*vt?"))
    for trial in range(90):
        path = files[random.integers(len(files))]
        content = path.read_bytes()
        at, count = random.integers(len(content)), random.choice([1, 1, 3, 40, 512])
        letters = random.choice(list(b"ABCf/+z9"), count).astype(np.uint8).tobytes()
        new, skipped = [(letters, count), (letters, 0), (b"", count), (bytes(count), count)][
            trial % 4
        ]
        path.write_bytes(content[:at] + new + content[at + skipped :])
        try:
            found = arrays(folder)
        except mirrorflow.ResultError:
            refused += 1
        else:
            for name, values in found.items():
                assert values.shape == whole[name].shape, (path, at)
                assert np.abs(values).max() <= 1.5 * np.abs(whole[name]).max(), (path, at, name)
        path.write_bytes(content)
    assert refused > 60


def test_a_changed_density_is_found_by_its_mass(linear_run, tmp_path):
    folder = shutil.copytree(linear_run, tmp_path / "copy")
    shutil.copy(folder / "frames/density_000000_1.vtr", folder / "frames/density_000002_1.vtr")
    with pytest.raises(mirrorflow.ResultError, match="holds the mass"):
        mirrorflow.load(folder).frames[2]


@pytest.mark.parametrize("damage", ["piece of another rank", "piece left out", "array left out"])
def test_pieces_must_make_the_whole_frame(linear_run, tmp_path, damage):
    frames = shutil.copytree(linear_run, tmp_path / "copy") / "frames"
    index, piece = frames / "density_000002.pvtr", frames / "density_000002_1.vtr"
    if damage == "piece of another rank":
        shutil.copy(frames / "density_000002_0.vtr", piece)
    elif damage == "piece left out":
        index.write_text(re.sub(r"<Piece .*_1.vtr.*", "", index.read_text()))
    else:
        piece.write_bytes(piece.read_bytes().replace(b'Name="velocity"', b'Name="velocitx"'))
    with pytest.raises(mirrorflow.ResultError, match="is damaged"):
        mirrorflow.load(frames.parent).frames[2]


def test_a_half_written_row_is_left_out_and_a_damaged_one_refused(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "copy")
    rows = (folder / "history.csv").read_text()
    (folder / "history.csv").write_text(rows + "9,99,0.4")
    assert mirrorflow.load(folder).history.equals(mirrorflow.load(RELEASED).history)
    (folder / "history.csv").write_text(rows + "9,99,0.4x\n")
    with pytest.raises(mirrorflow.ResultError, match='"risk" has a value that is no number'):
        _ = mirrorflow.load(folder).history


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
