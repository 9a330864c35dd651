"""What a call asks of the solver: its case, overrides and data, as files and words."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mirrorflow import _cases, _tables
from mirrorflow._cases import Case, toml
from mirrorflow._tables import Data

# The keys of [data] that say what to do with the rows, and not how to find them in a file.
ROW_KEYS = ("positive", "standardize", "missing", "test_fraction", "seed", "train_rows")
COLUMN_KEYS = ("features", "label", "weight")


def _free_name(wanted: object, default: str, taken: Iterable[str]) -> str:
    """The solver matches names whatever their case, spaces, hyphens and underscores."""

    def folded(name: str) -> str:
        return re.sub(r"[\s_-]", "", name).lower()

    used = {folded(name) for name in taken}
    first = [wanted] if isinstance(wanted, str) and folded(wanted) else []
    names = itertools.chain(first, [default], (f"{default} {k}" for k in itertools.count(2)))
    return next(name for name in names if folded(name) not in used)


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
            self._overrides.append(f"--set={key}={self.value_text(key, value)}")
            _cases.assign(self._tables, key, value)
        self._contents: dict[str, bytes] = {}
        self._data_keys: dict[str, Any] = {}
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
        columns = train.X.table.columns
        if wanted and train.X.names not in (None, wanted):
            absent = next(name for name in wanted if name not in columns)
            raise ValueError(f'X of data has no column {absent!r}, which "data.features" names')
        names = wanted or train.X.names
        # Only strings go in the header. "data.names" has any others, or says that there are none.
        strings = wanted or (names and all(isinstance(name, str) for name in columns))
        features = names if names and strings else _tables.numbered(len(columns))
        parts, headers = {"data": train}, {"data": features}
        if test is not None:
            parts["test"] = _tables.examples_of(test, "test", keys, names)
            headers["test"] = (parts["test"].X.names or names) if names else features
            margin = _cases.lookup(self._tables, "loss.type") in ("logistic", "exponential")
            _tables.require_known_labels(train, parts["test"], margin or "positive" in keys)
            keys.pop("test_fraction", None)
        label, weight = _free_name(train.y.name, "y", [*features, *(names or ())]), None
        if any(part.weights is not None for part in parts.values()):
            weight = _free_name(None, "weight", [*features, *(names or ()), label])
        self._contents = {
            what: part.text(what, headers[what], label, weight) for what, part in parts.items()
        }
        if isinstance(keys.get("positive"), bool):
            keys["positive"] = toml(keys["positive"])
        # The last keys settle what a file from elsewhere might leave in doubt.
        self._data_keys = _cases.with_paths("", keys, Path.cwd()) | {
            "type": "csv",
            "features": features,
            "names": None if strings else names or [],
            "label": label,
            "weight": weight,
            "header": True,
            "decimal": "point",
            "keep_rows": sorted({len(part.y) + 1 for part in parts.values()}),
        }

    def _take_test(self, test: Data) -> None:
        """Test rows for the case's own file, under the names that the case gives."""
        keys = self._keys()
        names = _feature_names(keys)
        inputs = test[0] if isinstance(test, tuple | list) and test else test
        named = all(isinstance(keys.get(key, ""), str) for key in ("label", "weight"))
        if not ("label" in keys and named and (names or _tables.names_of(inputs))):
            raise ValueError(
                "test without data needs a case that reads a file by the names of its columns, and "
                'either "data.features" or a pandas table with those names'
            )
        part = _tables.examples_of(test, "test", keys, names)
        header = part.X.names or names or []
        self._contents = {"test": part.text("test", header, keys["label"], keys.get("weight"))}

    def stored(self, folder: Path) -> dict[str, Path]:
        """Where the arguments `data` and `test` are kept, so that the run can be repeated."""
        return {
            what: folder.absolute() / "data" / _tables.stored_name(what, content)
            for what, content in self._contents.items()
        }

    def words(self, folder: Path) -> list[str]:
        paths = self.stored(folder)
        if "data" in paths:
            keys = self._data_keys | {"file": paths["data"]}
            keys |= {"test_file": paths["test"]} if "test" in paths else {}
            return [*self._overrides, f"--set=data={toml(keys)}"]
        return self._overrides + [f"--set=data.test_file={toml(path)}" for path in paths.values()]

    @contextlib.contextmanager
    def storing(self, folder: Path) -> Iterator[None]:
        """Writes the tables. Afterwards only those that a case in the folder names are left."""
        place = folder.absolute() / "data"
        made = [each for each in (place, *place.parents) if not each.exists()]
        earlier = {p for p in place.glob("*.csv") if _tables.STORED_NAME.fullmatch(p.name)}
        paths, before = self.stored(folder), _cases_in(folder) if earlier else ""
        try:
            for what, path in paths.items():
                if path not in earlier:
                    place.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(self._contents[what])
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
