"""Runs the mirrorflow solver, and reads and draws its results."""

from mirrorflow import panels
from mirrorflow._errors import ResultError, SolverError
from mirrorflow._frames import DensityFrame, ParticleFrame, PredictionFrame, Series
from mirrorflow._plot import animate, plot
from mirrorflow._result import Result, load
from mirrorflow._solver import run

__all__ = [
    "DensityFrame",
    "ParticleFrame",
    "PredictionFrame",
    "Result",
    "ResultError",
    "Series",
    "SolverError",
    "animate",
    "load",
    "panels",
    "plot",
    "run",
]
