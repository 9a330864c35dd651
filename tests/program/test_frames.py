"""The bytes of frames. VTK's own readers are the judge of the format."""

import numpy as np
import pytest

import mirrorflow as package
from program import ROOT, mirrorflow
from run_folder import SMALL, densities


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
