"""The bytes of frames. VTK's own readers are the judge of the format."""

import numpy as np
import pytest
import pyvista

import mirrorflow as package
from program import ROOT, mirrorflow
from run_folder import SMALL, cell_values, densities, listed, read_grid


def test_arrays_of_several_blocks_hold_the_checkpoints_masses(tmp_path):
    """512 x 256 doubles fill a block exactly, and 512 x 300 leave a part of a second."""
    for rows in (256, 300):
        settings = {"mesh.cells": [512, rows], "time.end": 0, "output.errors": False}
        settings |= {"mesh.lower": [-8, -rows / 32], "mesh.upper": [8, rows / 32]}
        settings |= {"scheme.order": 2}  # whose checkpoint holds the masses of cells
        case = ROOT / "configs" / "gaussian-decay.toml"
        mirrorflow("run", case, "-o", tmp_path, "--overwrite", settings=settings)
        masses = np.fromfile(tmp_path / "checkpoint.bin", ">f8", 512 * rows)
        assert densities(tmp_path)[0] == pytest.approx(masses * 512, rel=1e-12, abs=0)


def test_any_changed_byte_of_a_piece_is_found(tmp_path):
    mirrorflow("run", SMALL, "-o", tmp_path, settings={"time.end": 0})
    piece = tmp_path / "frames" / "density_000000_0.vtr"
    content = piece.read_bytes()
    for at in np.linspace(0, content.rindex(b"<!--") - 1, 60).astype(int):
        piece.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        with pytest.raises(package.ResultError, match="is damaged"):
            package.load(tmp_path).frames[0]


def test_single_precision_is_only_for_what_the_velocitys_error_outweighs(tmp_path):
    """With ψ = |θ|², det H is 4, and the density is the mass over a cell's area."""
    case = ROOT / "configs" / "triangles-p2.toml"
    for tolerance, kind, rounding in [(1e-3, np.float32, 6e-8), (1e-8, np.float64, 1e-14)]:
        settings = {"mesh.cells": 20, "time.end": 0.5, "field.tolerance": tolerance}
        settings |= {"output.errors": False, "output.times": [0.5]}
        mirrorflow("run", case, "-o", tmp_path, "--overwrite", settings=settings, ranks=2)
        grid = read_grid(listed(tmp_path / "density.pvd")[-1][1])
        masses = np.fromfile(tmp_path / "checkpoint.bin", ">f8", 400)
        assert np.array_equal(cell_values(grid, "density"), masses)
        for name, factor in [("mirror_density", 4), ("riemannian_density", 2)]:
            found = cell_values(grid, name).astype(float)
            assert found == pytest.approx(masses / factor, rel=rounding, abs=1e-37)
        assert cell_values(grid, "velocity").dtype == kind


@pytest.mark.parametrize("kind", ["primal", "mirror", "points"])
def test_pyvista_opens_every_series(kind, tmp_path):
    """The run is resumed on other ranks, so its frames have different numbers of pieces."""
    settings = {"output.times": [0.25], "output.errors": False, "mesh.cells": [24, 20]}
    if kind == "points":
        settings |= {"scheme.method": "characteristics", "scheme.points": 512}
    else:
        settings |= {"mesh.coordinates": kind}
    for end, ranks, words in [(0.25, 3, ()), (0.5, 1, ("--resume",))]:
        settings["time.end"] = end
        mirrorflow("run", SMALL, "-o", tmp_path, *words, settings=settings, ranks=ranks)
    series = sorted(tmp_path.glob("*.pvd"))
    assert len(series) == (3 if kind == "points" else 2)
    for path in series:
        reader = pyvista.get_reader(path)
        assert reader.time_values == [0, 0.25, 0.5]
        for time in reader.time_values:
            reader.set_active_time_value(time)
            whole = reader.read().combine()
            if path.stem == "density":
                ours = package.load(tmp_path).frames.at(time)["density"]
                assert np.array_equal(np.sort(whole["density"]), np.sort(ours, axis=None))
            elif path.stem == "particles":
                assert (whole.n_points, whole["weight"].sum()) == (512, pytest.approx(1))
            else:
                assert np.isfinite(whole["prediction"]).all()
    result = package.load(tmp_path)
    assert [frame.time for frame in result.frames] == [0, 0.25, 0.5]
