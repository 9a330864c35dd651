"""`Result.plot`."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar

from matplotlib.figure import Figure

from mirrorflow import panels
from mirrorflow._figures import plot
from mirrorflow._output.folder import Output

Arguments = ParamSpec("Arguments")
Drawn = TypeVar("Drawn")


def _method(
    draw: Callable[Concatenate[Output, Arguments], Drawn],
) -> Callable[Concatenate["Plots", Arguments], Drawn]:
    @functools.wraps(draw)
    def method(self: "Plots", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawn:
        return draw(self.result, *args, **kwargs)

    return method


@dataclass(frozen=True)
class Plots:
    """The functions of `mirrorflow.panels`, and `plot` and `animate`, for one result."""

    result: Output

    def __call__(self, **options: Any) -> Figure:
        """The whole figure, with the options of `mirrorflow.plot`."""
        return plot.plot(self.result, **options)

    animate = _method(plot.animate)
    comparison = _method(panels.comparison)
    convergence = _method(panels.convergence)
    data = _method(panels.data)
    density = _method(panels.density)
    descent = _method(panels.descent)
    extrapolation = _method(panels.extrapolation)
    final = _method(panels.final)
    heatmap = _method(panels.heatmap)
    history = _method(panels.history)
    marginal = _method(panels.marginal)
    particles = _method(panels.particles)
    prediction = _method(panels.prediction)
    space_time = _method(panels.space_time)
    widths = _method(panels.widths)
