"""A result folder, whichever command wrote it."""

import json
import os
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mirrorflow._errors import ResultError
from mirrorflow._frames import (
    DensityFrame,
    ParticleFrame,
    PredictionFrame,
    Series,
    read_density,
    read_particles,
    read_prediction,
    read_series,
)

if TYPE_CHECKING:
    from mirrorflow._accessor import Plots

FORMAT = 1
MAIN_TABLES = {
    "run": "history.csv",
    "train": "history.csv",
    "converge": "convergence.csv",
    "compare": "comparison.csv",
    "sweep": "sweep.csv",
    "descend": "descent.csv",
}
COUNTS = {"step", "steps", "cells", "width", "seeds", "iteration", "linear_iterations"}


@dataclass(frozen=True, eq=False)
class Result:
    """What `load` and `run` return. A file is read when it is first needed."""

    folder: Path
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"Result({self.folder}: {self.command}, {self.summary.get('status')})"

    @property
    def command(self) -> str:
        """The command that wrote the folder, such as "run"."""
        return str(self.summary["command"])

    @cached_property
    def case(self) -> dict[str, Any]:
        """The case, with every default and override filled in."""
        path = self._file("case.toml")
        try:
            return tomllib.loads(path.read_text(encoding="utf-8"))
        except ValueError as error:
            raise ResultError(f"{path} is damaged: {error}") from error

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row for each step of a run or of a training."""
        return self._table("history.csv")

    @cached_property
    def table(self) -> pd.DataFrame:
        """The command's main table, such as convergence.csv. An empty value is NaN."""
        return self._table(MAIN_TABLES[self.command])

    @cached_property
    def members(self) -> pd.DataFrame:
        """A row for each ensemble of a comparison."""
        return self._table("members.csv")

    @cached_property
    def runs(self) -> list["Result"]:
        """The finished runs of a sweep, in the order of its table. Any other result is its own."""
        if self.command != "sweep":
            return [self]
        folders = [self.folder / name for name in self.table["folder"]]
        return [load(folder) for folder in folders if (folder / "history.csv").exists()]

    @property
    def errors(self) -> dict[str, float | None]:
        """Bounds on the errors at the end time, by column. None where the run cannot vouch."""
        return dict(self.summary.get("errors") or {})

    @cached_property
    def error_history(self) -> pd.DataFrame:
        """Those bounds at some times: NaN where there is none, and no rows if none are stated."""
        if not (self.folder / "errors.csv").exists():
            return pd.DataFrame({"time": []})
        return self._table("errors.csv")

    @property
    def unresolved_from(self) -> float | None:
        """The time from which the mesh does not resolve the density, if there is one."""
        return self.summary.get("unresolved_from")

    @property
    def plot(self) -> "Plots":
        """`plot()` draws the whole figure, and `plot.density(ax=...)` and the like one panel."""
        from mirrorflow._accessor import Plots  # the figures import this module

        return Plots(self)

    @cached_property
    def examples(self) -> pd.DataFrame:
        """A sample of the data, with the columns x_1, x_2 (for two inputs) and label."""
        return self._table("examples.csv")

    @cached_property
    def frames(self) -> Series[DensityFrame]:
        return read_series(self.folder / "density.pvd", read_density)

    @cached_property
    def predictions(self) -> Series[PredictionFrame]:
        return read_series(self.folder / "prediction.pvd", read_prediction)

    @cached_property
    def particles(self) -> Series[ParticleFrame]:
        return read_series(self.folder / "particles.pvd", read_particles)

    def _file(self, name: str) -> Path:
        if not (self.folder / name).is_file():
            raise ResultError(f"{self.folder}, written by `{self.command}`, has no {name}")
        return self.folder / name

    def _table(self, name: str) -> pd.DataFrame:
        path = self._file(name)
        try:
            text = pd.read_csv(path, dtype=object, keep_default_na=False, na_values=[""])
        except ValueError as error:
            raise ResultError(f"{path} is damaged: {error}") from error
        names = ["folder", "label"] if self.command == "sweep" else []
        return text.assign(**{c: _typed(c, text[c]) for c in text.columns if c not in names})


def _typed(name: str, words: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers are converted here because pandas before 3.1 would change their last digits."""
    try:
        return words.astype(int if name in COUNTS else float)
    except ValueError:
        return words


def load(folder: str | os.PathLike[str]) -> Result:
    """Opens a result folder, whatever the command, the mesh and the number of ranks."""
    path = Path(folder).absolute() / "summary.json"
    if not path.is_file():
        cause = "has no summary.json" if path.parent.exists() else "does not exist"
        raise ResultError(f"{folder} is not a result folder: it {cause}")
    try:
        summary = json.loads(path.read_text(encoding="utf-8"))
        known = summary["format"] <= FORMAT and summary["command"] in MAIN_TABLES
    except (ValueError, KeyError, TypeError) as error:
        raise ResultError(f"{path} is damaged, or is not mirrorflow's") from error
    if not known:
        raise ResultError(
            f"{folder} was written by a later version of mirrorflow: upgrade this one"
        )
    return Result(path.parent, summary)
