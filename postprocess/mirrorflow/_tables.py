"""Arrays and pandas objects as the NumPy files that the solver reads."""

import contextlib
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mirrorflow._errors import BAD_INPUT, InputError
from mirrorflow._types import Array

Data: TypeAlias = tuple[Any, Any] | tuple[Any, Any, Any] | pd.DataFrame

STORED_NAME = re.compile(r"(data|test)-[0-9a-f]{12}\.(npz|csv)")


def _listed(names: Sequence[object]) -> str:
    return ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")


def names_of(X: object) -> list[str] | None:
    """The names of a pandas table's columns, of whatever type they are. An array has none."""
    if isinstance(X, pd.Series):
        return None if X.name is None else [str(X.name)]
    return [str(name) for name in X.columns] if isinstance(X, pd.DataFrame) else None


def _checked(values: Array, what: str, gaps: bool, rows: Any, columns: Any = None) -> Array:
    """`rows` and `columns` are the labels by which a message finds a value."""
    if (
        np.isfinite(values).all()
        or not (wrong := np.isinf(values) if gaps else ~np.isfinite(values)).any()
    ):
        return values
    row, column = np.argwhere(wrong)[0]
    place = f"row {rows[row]}" + (f", column {columns[column]!r}" if values.shape[1] > 1 else "")
    at = {"row": int(row), "column": int(column)}
    if np.isinf(values[row, column]):
        raise InputError(f"{what} has an infinite value in {place}", BAD_INPUT, "not-a-number", at)
    advice = '. Fill it in, or set "data.missing" to "drop"'
    message = f"{what} has NaN in {place}{advice * (what != 'X')}"
    raise InputError(message, BAD_INPUT, "missing-value", at)


def _numbers(table: pd.DataFrame, what: str, gaps: bool) -> Array:
    values = np.empty(table.shape, order="F")
    for k, (name, column) in enumerate(table.items()):
        try:
            if column.dtype.kind in "cmM":
                raise TypeError(f"it has the type {column.dtype}")
            values[:, k] = column.to_numpy(float, na_value=np.nan)
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"column {name!r} of {what} does not hold real numbers: {error}"
            ) from error
    return _checked(values, what, gaps, table.index, table.columns.tolist())


def _unmasked(values: Any, what: str) -> Any:
    if hasattr(values, "toarray"):  # one of SciPy's sparse matrices
        return values.toarray()
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(object), np.nan)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"the rows of {what} differ in length") from error


@dataclass(frozen=True, eq=False)
class Inputs:
    """A row of numbers for each example."""

    values: Array
    names: list[str] | None
    rows: Any
    """Their labels, for messages."""


def inputs_of(X: Any, what: str, wanted: Sequence[str] | None = None, gaps: bool = False) -> Inputs:
    """Of a table that has the `wanted` names, only those columns. The solver matches any others."""
    if isinstance(X, pd.Series) and wanted and names_of(X) != list(wanted):
        # An index that has the names makes it a row. Numbers there may just count the rows.
        index = map(str, X.index) if len(X) == len(wanted) else X.index
        X = X.to_frame().T if set(wanted) <= set(index) else X
    names = names_of(X)
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if not isinstance(X, pd.DataFrame):
        array = _unmasked(X, what)
        if array.ndim not in (1, 2):
            raise ValueError(f"{what} must have the shape (rows, features), not {array.shape}")
        if array.dtype.kind in "biuf" and array.size:  # which is much quicker without pandas
            values = np.asarray(array, float, "F").reshape(len(array), -1)
            rows, columns = map(range, values.shape)
            return Inputs(_checked(values, what, gaps, rows, columns), None, rows)
        X, names = pd.DataFrame(array), array.dtype.names and list(array.dtype.names)
    if 0 in X.shape:
        raise ValueError(f"{what} is empty: its shape is {X.shape}")
    if names is not None and len(twice := pd.Index(names)[pd.Index(names).duplicated()]):
        raise ValueError(f"{what} has two columns called {twice[0]!r}")
    if names is None or wanted is None:
        return Inputs(_numbers(X, what, gaps), names, X.index)
    if (places := pd.Index(names).get_indexer(pd.Index(wanted))).min() >= 0:
        return Inputs(_numbers(X.iloc[:, places], what, gaps), list(wanted), X.index)
    # It is not known yet which columns count, and the others may hold anything.
    values = np.full(X.shape, np.nan, order="F")
    for k in range(len(names)):
        with contextlib.suppress(ValueError):
            values[:, [k]] = _numbers(X.iloc[:, [k]], "", gaps=True)
    return Inputs(values, names, X.index)


def _column(values: Any, X: Inputs, what: str) -> "pd.Series[Any]":
    """One value for each row of X."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series):
        array = _unmasked(values, what)
        if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
            raise ValueError(f"{what} must have the shape (rows,), not {array.shape}")
        values = pd.Series(array.ravel())
    if len(values) != len(X.rows):
        raise ValueError(f"{what} has {len(values)} rows, but X has {len(X.rows)}")
    return pd.Series(values.to_numpy(object), X.rows, name=values.name).infer_objects()


def _labels(y: "pd.Series[Any]", what: str, gaps: bool) -> NDArray[Any]:
    """Numbers, or else words, of which a missing one is empty."""
    kind = pd.api.types.infer_dtype(y)
    if kind not in ("string", "boolean", "mixed", "mixed-integer"):
        return _numbers(y.to_frame("y"), what, gaps)[:, 0]
    _checked(np.where(y.isna(), np.nan, 0)[:, None], what, gaps, y.index)
    words = y.map(lambda v: str(v).lower() if kind == "boolean" else str(v), na_action="ignore")
    seen: dict[str, str] = {}
    for word in words.dropna().unique():
        if (other := seen.setdefault(word.strip().lower(), word)) != word:
            raise ValueError(
                f"{what} has the labels {other!r} and {word!r}, which would count as one class"
            )
    return words.fillna("").to_numpy(str)


def _label_table(
    values: Any, X: Inputs, what: str, gaps: bool
) -> tuple[NDArray[Any], str | list[str] | None]:
    """The labels, and data.label if they have names. Several in a row must be numbers."""
    if not isinstance(values, pd.DataFrame | pd.Series):
        values = _unmasked(values, what)
    if values.ndim != 2 or values.shape[1] < 2:
        y = _column(values, X, what)
        return _labels(y, what, gaps), y.name if isinstance(y.name, str) else None
    if len(values) != len(X.rows):
        raise ValueError(f"{what} has {len(values)} rows, but X has {len(X.rows)}")
    several = inputs_of(values, what, gaps=gaps)
    return several.values, several.names


@dataclass(frozen=True, eq=False)
class Examples:
    X: Inputs
    y: NDArray[Any]
    label: str | list[str] | None
    weights: Array | None

    def arrays(self) -> dict[str, Any]:
        names = {} if self.X.names is None else {"names": np.array(self.X.names, dtype=str)}
        weights = {} if self.weights is None else {"weight": self.weights}
        return {"X": self.X.values, **names, "y": self.y, **weights}

    def file_name(self, what: str) -> str:
        """It follows the values, and not how NumPy lays them out."""
        digest = hashlib.sha256()
        for name, array in self.arrays().items():
            digest.update(f"{name} {array.dtype} {array.shape}".encode())
            for rows in np.array_split(array, 1 + array.nbytes // 2**24):
                digest.update(rows.tobytes())
        return f"{what}-{digest.hexdigest()[:12]}.npz"


def _split(table: pd.DataFrame, what: str, keys: Mapping[str, Any]) -> tuple[Any, ...]:
    """The features, labels and weights of one table, as the case's keys name them."""
    if "label" not in keys:
        raise ValueError(f'{what} is one table, so set "data.label". Or else pass {what}=(X, y)')
    parts = [keys[key] for key in ("label", "weight") if key in keys]
    parts = [list(part) if isinstance(part, tuple) else part for part in parts]
    names = [name for part in parts for name in (part if isinstance(part, list) else [part])]
    if missing := [name for name in names if name not in table]:
        raise ValueError(f"{what} has no column {_listed(missing)}, only {_listed([*table])}")
    return table.drop(columns=names), *(table[part] for part in parts)


def examples_of(
    data: Data, what: str, keys: Mapping[str, Any], names: Sequence[str] | None
) -> Examples:
    """`what` is the argument's name, and `keys` the case's [data]."""
    parts = _split(data, what, keys) if isinstance(data, pd.DataFrame) else data
    if not isinstance(parts, tuple | list) or len(parts) not in (2, 3):
        key = "data.file" if what == "data" else "data.test_file"
        raise TypeError(
            f'{what} must be (X, y), (X, y, weights) or a pandas table. A file goes in "{key}"'
        )
    indexes = [part.index for part in parts if isinstance(part, pd.DataFrame | pd.Series)]
    for index in indexes[1:]:
        if not index.equals(indexes[0]) and index.sort_values().equals(indexes[0].sort_values()):
            raise ValueError(
                f"the parts of {what} have the same index in different orders. Align them, or "
                "pass arrays to pair the rows by place"
            )
    gaps = keys.get("missing") == "drop"
    X = inputs_of(parts[0], f"X of {what}", names, gaps)
    y, label = _label_table(parts[1], X, f"y of {what}", gaps)
    weights = None
    if len(parts) == 3 and parts[2] is not None:
        name = f"weights of {what}"
        weights = _numbers(_column(parts[2], X, name).to_frame("w"), name, gaps)[:, 0]
        if (weights < 0).any():
            raise ValueError(f"{name} is negative in row {X.rows[np.nanargmin(weights)]}")
    return Examples(X, y, label, weights)


def with_labels_of(train: Examples, test: Examples) -> Examples:
    """The test rows with several labels in the order of the training rows, if both name them."""
    if not isinstance(train.label, list) or not isinstance(test.label, list):
        return test
    if sorted(train.label) != sorted(test.label):
        raise ValueError(
            f"y of test has the columns {_listed(test.label)}, and y of data {_listed(train.label)}"
        )
    order = [test.label.index(name) for name in train.label]
    return replace(test, y=test.y[:, order], label=train.label)
