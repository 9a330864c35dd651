"""Runs the mirrorflow solver, and reads and draws its results."""

from typing import TYPE_CHECKING

from mirrorflow import panels
from mirrorflow._commands import compare, converge, run, sweep, train
from mirrorflow._errors import ResultError, SolverError
from mirrorflow._frames import DensityFrame, ParticleFrame, PredictionFrame, Series
from mirrorflow._plot import animate, plot
from mirrorflow._result import Result, load

if TYPE_CHECKING:
    from mirrorflow.estimators import MirrorFlowClassifier as MirrorFlowClassifier
    from mirrorflow.estimators import MirrorFlowRegressor as MirrorFlowRegressor
else:

    def __getattr__(name: str) -> type:
        """The estimators need scikit-learn, which is optional."""
        if name not in ("MirrorFlowClassifier", "MirrorFlowRegressor"):
            raise AttributeError(f"module 'mirrorflow' has no attribute {name!r}")
        from mirrorflow import estimators

        return getattr(estimators, name)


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
