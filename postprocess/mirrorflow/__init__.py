"""Runs the mirrorflow solver, and reads and draws its results."""

from importlib import import_module
from typing import TYPE_CHECKING

from mirrorflow._commands import compare, converge, run, sweep, train
from mirrorflow._errors import ResultError, SolverError
from mirrorflow._output.frames import DensityFrame, ParticleFrame, PredictionFrame, Series
from mirrorflow._result import Result, load

# These load when they are first used: Matplotlib is slow to import, and scikit-learn is optional.
_LAZY = {
    "animate": "_figures.plot",
    "plot": "_figures.plot",
    "panels": "panels",
    "MirrorFlowClassifier": "estimators",
    "MirrorFlowRegressor": "estimators",
}

if TYPE_CHECKING:
    from mirrorflow import panels
    from mirrorflow._figures.plot import animate, plot
    from mirrorflow.estimators import MirrorFlowClassifier as MirrorFlowClassifier
    from mirrorflow.estimators import MirrorFlowRegressor as MirrorFlowRegressor
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'mirrorflow' has no attribute {name!r}")
        module = import_module(f"mirrorflow.{_LAZY[name]}")
        return module if name == "panels" else getattr(module, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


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
