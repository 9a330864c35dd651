"""A result folder, whichever command wrote it."""

import contextlib
import io
import json
import os
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from mirrorflow._cases import with_paths
from mirrorflow._errors import ResultError
from mirrorflow._migration import migrated_case
from mirrorflow._output.frames import (
    DensityFrame,
    ParticleFrame,
    PredictionFrame,
    Series,
    read_density,
    read_particles,
    read_prediction,
    read_series,
)
from mirrorflow._output.snapshot import Snapshot

FORMAT = 1
MAIN_TABLES = {
    "run": "history.csv",
    "train": "history.csv",
    "converge": "convergence.csv",
    "compare": "comparison.csv",
    "sweep": "sweep.csv",
    "descend": "descent.csv",
}
STUDIES = ("sweep", "converge", "compare")
COUNTS = {"step", "steps", "cells", "points", "width", "seeds", "iteration", "linear_iterations"}
COUNTS |= {"seed", "batch", "data.seed", "data.train_rows", "scheme.seed", "scheme.points"}


class Output:
    """The files of a folder as they were when it was opened, each parsed when it is first used."""

    def __init__(self, files: Snapshot, summary: dict[str, Any]) -> None:
        self.folder, self.summary, self._files = files.folder, summary, files

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Self:
        path = Path(os.path.expanduser(folder)).absolute()
        if not (path / "summary.json").is_file():
            cause = "has no summary.json" if path.exists() else "does not exist"
            raise ResultError(f"{folder} is not a result folder: it {cause}")
        summary = _summary(path, (path / "summary.json").read_bytes())
        return cls(Snapshot.of(path, members=summary["command"] in STUDIES), summary)

    def __repr__(self) -> str:
        return f"Result({self.folder}: {self.command}, {self.summary.get('status')})"

    def __getitem__(self, columns: Any) -> Any:
        """Short for `table[columns]`."""
        return self.table[columns]

    @property
    def command(self) -> str:
        """The command that wrote the folder, such as "run"."""
        return str(self.summary["command"])

    @cached_property
    def case(self) -> dict[str, Any]:
        """The case, with every default and override filled in, and with absolute paths."""
        content = self._read("case.toml")
        try:
            return migrated_case(with_paths("", tomllib.loads(content.decode()), self.folder))
        except ValueError as error:
            raise ResultError(f"{self.folder / 'case.toml'} is damaged: {error}") from error

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row for each step. For a sweep, those of all its runs, each after its varied keys."""
        if self.command != "sweep" or not self.runs:
            return self._table("history.csv")
        keys = self.table.set_index("folder")[list(self.summary["keys"])]
        rows = pd.concat({run.folder.name: run.history for run in self.runs}).droplevel(1)
        # `step` is an option of a training, and also a column of its history.
        rows = rows.rename(columns={key: f"{key}_count" for key in keys})
        keys = keys.loc[rows.index].reset_index(drop=True)
        return pd.concat([keys, rows.reset_index(drop=True)], axis="columns")

    @cached_property
    def dimension(self) -> int:
        """The number of parameters."""
        columns = self.history.columns
        return next(k for k in range(len(columns) + 1) if f"var_{k + 1}" not in columns)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The command's main table, such as convergence.csv. An empty value is NaN."""
        return self._table(MAIN_TABLES[self.command])

    @cached_property
    def members(self) -> pd.DataFrame:
        """A row for each ensemble of a comparison."""
        return self._table("members.csv")

    @cached_property
    def runs(self) -> list[Self]:
        """The finished runs of a sweep, the levels of `converge`, or the PDE's runs of `compare`.

        Any other result is its own.
        """
        if self.command not in STUDIES:
            return [self]
        names = (
            ["pde-coarse", "pde"] if self.command == "compare" else self.summary.get("levels", [])
        )
        if self.command == "sweep":
            names = self.table["folder"]
        members = [self._files.within(name) for name in names]
        return [
            type(self)(files, _summary(files.folder, files.read("summary.json")))
            for files in members
            if files.has("history.csv") and files.has("summary.json")
        ]

    @property
    def errors(self) -> dict[str, float | None]:
        """Bounds on the errors at the end time, by column. None where the run cannot vouch."""
        return dict(self.summary.get("errors") or {})

    @cached_property
    def error_history(self) -> pd.DataFrame:
        """Those bounds at some times: NaN where there is none, and no rows if none are stated."""
        if not self._files.has("errors.csv"):
            return pd.DataFrame({"time": []})
        return self._table("errors.csv")

    @property
    def unresolved_from(self) -> float | None:
        """The time from which the mesh does not resolve the density, if there is one."""
        return self.summary.get("unresolved_from")

    @cached_property
    def examples(self) -> pd.DataFrame:
        """A sample of the data, with the columns x_1, x_2 (for two inputs) and label.

        Several labels are label_NAME, and the classes of the softmax loss are words in `class`.
        """
        return self._table("examples.csv")

    @cached_property
    def frames(self) -> Series[DensityFrame]:
        return read_series(self._files, "density.pvd", self._density)

    @cached_property
    def predictions(self) -> Series[PredictionFrame]:
        return read_series(self._files, "prediction.pvd", read_prediction)

    @cached_property
    def particles(self) -> Series[ParticleFrame]:
        return read_series(self._files, "particles.pvd", self._particles)

    def _density(self, time: float, path: Path) -> DensityFrame:
        return read_density(time, path, self._masses.get(time))

    def _particles(self, time: float, path: Path) -> ParticleFrame:
        return read_particles(time, path, self.dimension)

    @cached_property
    def _masses(self) -> dict[float, float]:
        """The mass on the mesh at each time. A frame made from points may leave some out."""
        if not (self._files.has("history.csv") and self._files.has("case.toml")):
            return {}
        rows = self._table("history.csv")  # the user may have changed `history`
        if "mass" not in rows or self.case["scheme"]["method"] != "upwind":
            return {}
        return dict(zip(rows["time"], rows["mass"], strict=True))

    def _read(self, name: str) -> bytes:
        if not self._files.has(name):
            raise ResultError(f"{self.folder}, written by `{self.command}`, has no {name}")
        return self._files.read(name)

    def _table(self, name: str) -> pd.DataFrame:
        content, path = self._read(name), self.folder / name
        if self.summary.get("status") != "finished":
            content = content[: content.rfind(b"\n") + 1]  # a row may be half written
        try:
            text = pd.read_csv(
                io.BytesIO(content), dtype=object, keep_default_na=False, na_values=[""]
            )
        except ValueError as error:
            raise ResultError(f"{path} is damaged: {error}") from error
        names = ["folder", "label"] if name == "sweep.csv" else ["class"] * (name == "examples.csv")
        table = pd.DataFrame({c: text[c] if c in names else _typed(c, text[c]) for c in text})
        words = table.select_dtypes(exclude="number").columns.difference(names)
        if name != "sweep.csv" and len(words):
            raise ResultError(f'{path} is damaged: "{words[0]}" has a value that is no number')
        return table


def _typed(name: object, words: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers are converted here because pandas before 3.1 would change their last digits."""
    for kind in (int, float) if name in COUNTS else (float,):
        with contextlib.suppress(ValueError):
            return words.astype(kind)
    return words


def _summary(folder: Path, content: bytes) -> dict[str, Any]:
    try:
        summary: dict[str, Any] = json.loads(content.decode())
        known = summary["format"] <= FORMAT and summary["command"] in MAIN_TABLES
    except (ValueError, KeyError, TypeError) as error:
        raise ResultError(
            f"{folder / 'summary.json'} is damaged, or is not mirrorflow's"
        ) from error
    if not known:
        raise ResultError(
            f"{folder} was written by a later version of mirrorflow: upgrade this one"
        )
    return summary
