"""The folders that earlier releases wrote can still be drawn."""

import pytest

import drawn
import mirrorflow
import program

STORED = program.ROOT / "tests/fixtures/folders-format-1"
pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "name", ["finished", "noisy", "stopped", "training", "sweep", "study", "comparison"]
)
def test_a_stored_folder_is_drawn(name):
    figure = mirrorflow.plot(STORED / name, streamlines=False)
    assert drawn.text_faults(figure) == []
    panels = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    assert panels
    assert all(drawn.lit(axes).any() for axes in panels)
