"""Runs the notebooks, and checks what their texts say."""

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
NETWORK_CLAIMS = """
last = noisy.history.iloc[-1]
assert last["test_accuracy"] > 0.99
others = [last[f"var_{k}"] for k in range(3, 11)]
assert min(last["var_1"], last["var_2"]) > 2 * max(others)
assert np.allclose(others, 0.01 / 0.04, rtol=0.35)
rows = digits.table
assert np.allclose(rows["risk"], 0.1, atol=0.01) and (rows["test_accuracy"] > 0.8).all()
risks = rows.groupby(["width", "potential.p"])["test_risk"].mean()
assert (risks[256] - risks[math.inf]).abs().sum() < (risks[32] - risks[math.inf]).abs().sum()
"""


def outputs_of(notebook, claims, folder):
    notebook.cells.append(nbformat.v4.new_code_cell(claims))
    path = os.pathsep.join([str(PROGRAM.parent), ENVIRONMENT["PATH"]])
    environment = ENVIRONMENT | {"PATH": path, "PYTHONPATH": str(ROOT / "postprocess")}
    environment.pop("MPLBACKEND", None)
    client = NotebookClient(
        notebook, timeout=int(TIMEOUT), resources={"metadata": {"path": folder}}
    )
    client.execute(env=environment)
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_second_notebook_holds_at_a_small_size(tmp_path):
    notebook = nbformat.read(ROOT / "examples/networks.ipynb", as_version=4)
    sizes = notebook.cells[1]
    full = "= 0.03, 500, 5, [1.25, 1.5, 2, 3]"
    assert full in sizes.source
    sizes.source = sizes.source.replace(full, "= 0.1, 120, 2, [1.5, 2]")
    outputs = outputs_of(notebook, NETWORK_CLAIMS, tmp_path)
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2


def test_the_notebook_runs_and_says_what_is_so(tmp_path):
    outputs = outputs_of(nbformat.read(NOTEBOOK, as_version=4), CLAIMS, tmp_path)
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert any("±" in output.get("data", {}).get("text/html", "") for output in outputs)


def test_the_first_plot_takes_ten_lines():
    cells = nbformat.read(NOTEBOOK, as_version=4).cells
    first = next(cell.source for cell in cells if cell.cell_type == "code")
    assert "plot.final" in first
    assert len([line for line in first.splitlines() if line]) <= 10
