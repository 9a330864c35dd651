"""Runs the tutorial notebook, and checks what its text says."""

import os

import nbformat
from nbclient import NotebookClient

from program import ENVIRONMENT, PROGRAM, ROOT, TIMEOUT

NOTEBOOK = ROOT / "examples/cancer.ipynb"
CLAIMS = """
import numpy as np

assert np.allclose(powers["risk"], 0.08, atol=1e-4)
assert all(0 < run.errors["test_risk"] < 0.02 for run in powers.runs)
assert (powers["test_accuracy"] > 0.9).all()
risks = widths.table.set_index("width")["test_risk"]
misses = ((risks - risks[math.inf]) ** 2).groupby("width").mean()
assert misses[256] < misses[16] / 2
rich, _, lazy = (np.abs(run.particles[-1].theta - run.particles[0].theta).mean() for run in runs)
assert lazy < rich / 2
"""


def test_the_notebook_runs_and_says_what_is_so(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS))
    path = os.pathsep.join([str(PROGRAM.parent), ENVIRONMENT["PATH"]])
    environment = ENVIRONMENT | {"PATH": path, "PYTHONPATH": str(ROOT / "postprocess")}
    environment.pop("MPLBACKEND", None)
    client = NotebookClient(
        notebook, timeout=int(TIMEOUT), resources={"metadata": {"path": tmp_path}}
    )
    client.execute(env=environment)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert any("±" in output.get("data", {}).get("text/html", "") for output in outputs)


def test_the_first_plot_takes_ten_lines():
    cells = nbformat.read(NOTEBOOK, as_version=4).cells
    first = next(cell.source for cell in cells if cell.cell_type == "code")
    assert "plot.final" in first
    assert len([line for line in first.splitlines() if line]) <= 10
