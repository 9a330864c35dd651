"""The result that users get: a folder's output, which can also draw itself and predict."""

import os
from typing import TYPE_CHECKING

import pandas as pd
from numpy.typing import ArrayLike

from mirrorflow._display import summary_html
from mirrorflow._output.folder import Output
from mirrorflow._predict import predict
from mirrorflow._types import Array

if TYPE_CHECKING:
    from mirrorflow._figures.accessor import Plots


class Result(Output):
    """What `load` and the commands return: a folder as it was at that moment.

    It keeps its tables even if the folder is then overwritten. Frames are read when they are
    needed, and one that has been replaced by then raises ResultError.
    """

    def _repr_html_(self) -> str:
        return summary_html(self)

    @property
    def plot(self) -> "Plots":
        """`plot()` draws the whole figure, and `plot.density(ax=...)` and the like one panel."""
        from mirrorflow._figures.accessor import (
            Plots,  # only those who draw wait for Matplotlib to load
        )

        return Plots(self)

    def predict(self, X: ArrayLike | pd.DataFrame, time: float | None = None) -> Array:
        """h(x) for each row of X, in the data's own units, at an output time (the last).

        The columns of a pandas table are found by their names, and those of an array by place.
        With several classes or labels, the result has a column for each.
        """
        self._files.unchanged("summary.json")
        return predict(self, X, time)


def load(folder: str | os.PathLike[str]) -> Result:
    """Opens a result folder, whatever the command, the mesh and the number of ranks."""
    return Result.open(folder)
