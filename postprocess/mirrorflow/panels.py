"""The panels that figures are made of.

Each draws on the Matplotlib axes `ax`, or on the current ones, and returns what it drew. The first
argument is a result or its folder. Where a sweep will do, so will a list of runs.
`result.plot.NAME(...)` is short for `NAME(result, ...)`.

Times default to the last frame. Keywords such as `limits`, `clim` and `coordinates` mean what the
options of `mirrorflow-plot` do. `final` and `heatmap` also know the columns `steps` and `seconds`.
"""

from mirrorflow._figures.panels.density import density, particles
from mirrorflow._figures.panels.final import final, heatmap
from mirrorflow._figures.panels.history import history, widths
from mirrorflow._figures.panels.marginal import marginal
from mirrorflow._figures.panels.prediction import data, prediction
from mirrorflow._figures.panels.space_time import space_time
from mirrorflow._figures.panels.studies import comparison, convergence, descent, extrapolation

__all__ = [
    "comparison",
    "convergence",
    "data",
    "density",
    "descent",
    "extrapolation",
    "final",
    "heatmap",
    "history",
    "marginal",
    "particles",
    "prediction",
    "space_time",
    "widths",
]
