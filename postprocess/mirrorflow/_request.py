"""What a call asks of the solver: its case, overrides and data, as files and words."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mirrorflow import _cases, _tables
from mirrorflow._cases import Case, toml
from mirrorflow._migration import stored_as_csv
from mirrorflow._tables import Data, Examples

# The keys of [data] that say what to do with the rows, and not how to find them in a file.
ROW_KEYS = (
    "positive",
    "negative",
    "standardize",
    "standardize_label",
    "missing",
    "test_fraction",
    "seed",
    "train_rows",
)
COLUMN_KEYS = ("features", "label", "weight")


def _feature_names(keys: Mapping[str, Any]) -> list[str] | None:
    names = keys.get("features")
    names = [names] if isinstance(names, str) else names
    if names is not None and not all(isinstance(name, str) for name in names):
        raise ValueError('with arrays or pandas objects, "data.features" takes names, not places')
    return None if names is None else list(names)


class Request:
    """Checks all that it is given before anything is written."""

    def __init__(
        self,
        case: Case,
        overrides: Mapping[str, object] | None,
        data: Data | None,
        test: Data | None,
    ) -> None:
        if not isinstance(case, Mapping | str | os.PathLike):
            raise TypeError(
                f"case is a file or a dictionary, such as a result's .case, not {type(case).__name__}"
            )
        if not isinstance(overrides, Mapping | None):
            raise TypeError('overrides is a dictionary, such as {"time.end": 4}')
        self.path = None if isinstance(case, Mapping) else Path(os.path.expanduser(case))
        self.document = _cases.document(case)
        self.warnings: list[str] = []
        self._tables = dict(self.document)
        if data is not None:
            self._forget_source(isinstance(data, pd.DataFrame))
        self._overrides = []
        for key, value in (overrides or {}).items():
            text = self.value_text(key, value)
            _cases.assign(self._tables, key, value)
            if data is None or not key.startswith("data."):  # which go with the data
                self._overrides.append(f"--set={key}={text}")
        self._rows: dict[str, Examples] = {}
        self._data_keys: dict[str, Any] = {}
        self.paths: dict[str, Path] = {}
        """Where the arguments `data` and `test` are kept, so that the run can be repeated."""
        if data is not None:
            self._take_data(data, test)
        elif test is not None:
            self._take_test(test)

    def value_text(self, key: str, value: object) -> str:
        if (warning := _cases.dropped_keys(self._tables, key, value)) is not None:
            self.warnings.append(warning)
        return toml(_cases.with_paths(key, value))

    def _keys(self) -> dict[str, Any]:
        table = self._tables.get("data")
        return dict(table) if isinstance(table, Mapping) else {}

    def _forget_source(self, whole_table: bool) -> None:
        """Drops the keys that describe the file or the distribution that the data replace."""
        keys = self._keys()
        if keys.get("type", "csv") != "csv":
            self._tables["data"] = {}
        elif "file" in keys:
            kept = ROW_KEYS + COLUMN_KEYS * whole_table
            self._tables["data"] = {key: keys[key] for key in kept if key in keys}

    def _take_data(self, data: Data, test: Data | None) -> None:
        keys = self._keys()
        for key, name in [("file", "data")] + [("test_file", "test")] * (test is not None):
            if key in keys:
                raise ValueError(f'give either the argument {name} or "data.{key}", not both')
        if "weight" in keys and isinstance(data, tuple | list) and len(data) == 2:
            raise ValueError('"data.weight" names no column of (X, y): pass data=(X, y, weights)')
        wanted = _feature_names(keys)
        train = _tables.examples_of(data, "data", keys, wanted)
        if wanted and train.X.names is None:
            if train.X.values.shape[1] != len(wanted):
                raise ValueError(f'"data.features" must name each column of X, and not {wanted}')
            train = replace(train, X=replace(train.X, names=wanted))
        self._rows["data"] = train
        if test is not None:
            tested = _tables.examples_of(test, "test", keys, wanted or train.X.names)
            self._rows["test"] = _tables.with_labels_of(train, tested)
            keys.pop("test_fraction", None)
        if isinstance(keys.get("positive"), bool):
            keys["positive"] = toml(keys["positive"])
        self._data_keys = _cases.with_paths("", keys, Path.cwd()) | {
            "type": "csv",
            "features": None if train.X.names == wanted else wanted,
            "label": train.label or None,
        }

    def _take_test(self, test: Data) -> None:
        if "file" not in (keys := self._keys()):
            raise ValueError("test without data needs a case that reads its data from a file")
        features = keys.get("features", [])
        named = isinstance(features, list) and all(isinstance(name, str) for name in features)
        self._rows["test"] = _tables.examples_of(test, "test", keys, named and features or None)

    def place_in(self, folder: Path, resume: bool) -> None:
        for what, rows in self._rows.items():
            self.paths[what] = folder.absolute() / "data" / rows.file_name(what)
            if resume and (earlier := stored_as_csv(rows, what, folder.absolute())):
                self.paths[what] = earlier[0]
                self._data_keys |= earlier[1] if what == "data" else {}

    def words(self) -> list[str]:
        if "data" in self.paths:
            keys = self._data_keys | {"file": self.paths["data"]}
            keys |= {"test_file": self.paths["test"]} if "test" in self.paths else {}
            return [*self._overrides, f"--set=data={toml(keys)}"]
        return self._overrides + [f"--set=data.test_file={toml(p)}" for p in self.paths.values()]

    @contextlib.contextmanager
    def storing(self, folder: Path) -> Iterator[None]:
        """Writes the tables. Afterwards only those that a case in the folder names are left."""
        place = folder.absolute() / "data"
        made = [each for each in (place, *place.parents) if not each.exists()]
        earlier = {p for p in place.glob("*") if _tables.STORED_NAME.fullmatch(p.name)}
        paths, before = self.paths, _cases_in(folder) if earlier else ""
        try:
            for what, path in paths.items():
                if path not in earlier:
                    place.mkdir(parents=True, exist_ok=True)
                    np.savez(path, **self._rows[what].arrays())
            yield
        finally:
            ours = {*paths.values()} - earlier | {p for p in earlier if p.name in before}
            after = _cases_in(folder) if ours else ""
            for path in ours:
                if path.name not in after:
                    path.unlink(missing_ok=True)
            for each in dict.fromkeys([place, *made]) if ours else ():
                with contextlib.suppress(OSError):
                    each.rmdir()


def _cases_in(folder: Path) -> str:
    paths = [*folder.glob("case.toml"), *folder.glob("*/case.toml")]
    return "".join(path.read_text("utf-8", errors="replace") for path in paths)
