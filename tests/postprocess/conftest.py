import os

import matplotlib
import pytest
from matplotlib import pyplot

import program

matplotlib.use("agg")

# With a linear unit h(x) = x · Eθ. Nothing here is symmetric, so a swap of axes shows.
LINEAR_CASE = """
[unit]
type = "ridge"
activation = "linear"
[loss]
type = "squared"
[data]
type = "gaussian-mixture"
components = [
  { label = 1, mean = [1, 0.4], std = 0.2 },
  { label = -1, mean = [-0.3, 0.9], std = 0.2 },
]
[initial]
type = "gaussian"
mean = [0.5, -0.25]
std = [0.5, 0.3]
[mesh]
lower = [-3, -3]
upper = [5, 2]
cells = [53, 41]
[time]
end = 0.5
[output]
interval = 0.25
"""


@pytest.fixture(autouse=True)
def surroundings(monkeypatch):
    for name, value in program.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", str(program.PROGRAM.parent), prepend=os.pathsep)
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def linear_case(tmp_path_factory):
    path = tmp_path_factory.mktemp("case") / "linear.toml"
    path.write_text(LINEAR_CASE)
    return path


@pytest.fixture(scope="session")
def linear_run(linear_case, tmp_path_factory):
    folder = tmp_path_factory.mktemp("linear")
    program.mirrorflow("run", linear_case, "-o", folder, ranks=3)
    return folder


@pytest.fixture(scope="session")
def mirror_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mirror")
    settings = {"mesh.cells": [31, 24], "time.end": 1, "output.times": [0, 1]}
    case = program.config("simplex-regression")
    program.mirrorflow("run", case, "-o", folder, settings=settings, ranks=2)
    return folder
