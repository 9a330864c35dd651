"""The bytes of frames. VTK's own readers are the judge of the format."""

import numpy as np
import pytest

import mirrorflow as package
from program import ROOT, mirrorflow
from run_folder import SMALL, cell_values, densities, listed, read_grid


def test_arrays_of_several_blocks_hold_the_checkpoints_masses(tmp_path):
    """512 x 256 doubles fill a block exactly, and 512 x 300 leave a part of a second."""
    for rows in (256, 300):
        settings = {"mesh.cells": [512, rows], "time.end": 0, "output.errors": False}
        settings |= {"mesh.lower": [-8, -rows / 32], "mesh.upper": [8, rows / 32]}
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
