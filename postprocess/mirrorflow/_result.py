"""The result that users get: a folder's output, which can also draw itself and predict."""

import os
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mirrorflow import _process, _tables
from mirrorflow._display import summary_html
from mirrorflow._errors import ResultError
from mirrorflow._output.folder import STUDIES, Output
from mirrorflow._solver import Listener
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
        version = self._files.version("summary.json")
        if self.command not in ("run", "train"):
            raise ResultError(
                f"only a run or a training predicts, and not `{self.command}`"
                + ": take one of its .runs" * (self.command in STUDIES)
            )
        if "data" not in self.case:
            raise ResultError(f"the case in {self.folder} has no data, and so no prediction")
        inputs = _tables.inputs_of(X, "X", self.summary.get("data", {}).get("feature_names"))
        moment = "" if time is None else repr(float(time))
        words = [*map(str, ("outputs", self.folder, version, moment, *inputs.values.shape))]
        words += inputs.names or []
        columns = np.ascontiguousarray(inputs.values.T)
        listener = Listener({}, every_line=False, quiet=True)
        listener.conclude(*_process.ask(words, listener.read, columns.data.cast("B")))
        h = listener.outputs.reshape(len(inputs.values), -1)
        return h[:, 0] if h.shape[1] == 1 else h


def load(folder: str | os.PathLike[str]) -> Result:
    """Opens a result folder, whatever the command, the mesh and the number of ranks."""
    return Result.open(folder)
