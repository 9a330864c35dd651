"""Runs the mirrorflow solver, and reads and draws its results."""

from mirrorflow import panels
from mirrorflow._commands import compare, converge, run, sweep, train
from mirrorflow._errors import ResultError, SolverError
from mirrorflow._frames import DensityFrame, ParticleFrame, PredictionFrame, Series
from mirrorflow._plot import animate, plot
from mirrorflow._result import Result, load

__all__ = [
    "DensityFrame",
    "ParticleFrame",
    "PredictionFrame",
    "Result",
    "ResultError",
    "Series",
    "SolverError",
    "animate",
    "compare",
    "converge",
    "load",
    "panels",
    "plot",
    "run",
    "sweep",
    "train",
]
