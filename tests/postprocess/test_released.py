"""The calls and options of release cd3780e, on the folders that it wrote."""

import numpy as np
import pytest
from PIL import Image

import drawn
import mirrorflow
import program
from mirrorflow._plot_command import main

STORED = program.ROOT / "tests/fixtures/folders-format-1"
pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("names", "options"),
    [
        ("finished", {"field": "velocity", "scale": "linear"}),
        ("finished", {"kind": "density", "field": "first_variation", "limits": (-2, 2, -1, 3)}),
        ("noisy", {"kind": "density", "field": "riemannian_density", "scale": "log"}),
        ("noisy", {"kind": "history"}),
        ("stopped", {"kind": "overview", "times": np.zeros(1), "field": "mirror_density"}),
        ("stopped", {"kind": "prediction"}),
        ("training", {"limits": [-5, 5, -5, 5]}),
        ("training", {"kind": "data"}),
        ("finished training", {"times": [0]}),
        ("finished noisy", {"times": [0]}),
        ("finished noisy", {"kind": "overview", "times": [0]}),
        ("finished noisy training", {"kind": "history"}),
        ("finished training", {"kind": "prediction", "times": [0]}),
        ("finished noisy", {"kind": "data"}),
        ("sweep", {"times": [0], "scale": "log", "limits": (-4, 4, -4, 4)}),
        ("study", {"scale": "linear"}),
        ("comparison", {}),
    ],
    ids=str,
)
def test_released_figures(names, options):
    first, *others = (STORED / name for name in names.split())
    figure = mirrorflow.plot(mirrorflow.load(first), *others, streamlines=False, **options)
    assert drawn.text_faults(figure) == []
    panels = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    assert panels
    assert all(drawn.lit(axes).any() for axes in panels)


def test_released_files(tmp_path):
    files = [tmp_path / f"a.{suffix}" for suffix in ("png", "pdf", "svg", "gif")]
    folder = STORED / "finished"
    assert main([str(folder), *(f"--output={file}" for file in files), "--dpi=30", "--fps=4"]) == 0
    starts = [file.read_bytes()[:4] for file in files]
    assert starts == [b"\x89PNG", b"%PDF", b"<?xm", b"GIF8"]
    movie = Image.open(files[-1])
    assert (movie.n_frames, movie.info["duration"]) == (len(mirrorflow.load(folder).frames), 250)
