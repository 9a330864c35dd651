"""The rows that earlier releases stored as CSV files, from which their runs resume."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mirrorflow._tables import Examples


def stored_as_csv(rows: Examples, what: str, folder: Path) -> tuple[Path, dict[str, Any]] | None:
    """The file in the folder that has these rows, if any, and the keys by which it was read."""
    count = rows.X.values.shape[1]
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    ours = [*rows.X.values.T, rows.y, weights]
    for path in folder.glob(f"data/{what}-*.csv"):
        table = pd.read_csv(path, dtype=object, keep_default_na=False)
        names = [*table.columns, None]
        widths = (count + 2,) if rows.weights is not None else (count + 1, count + 2)
        if table.shape[1] in widths and all(map(_same, table.to_numpy(str).T, ours)):
            keys = {"features": names[:count], "label": names[count], "weight": names[count + 1]}
            return path, keys | {"header": True, "decimal": "point", "keep_rows": [len(table) + 1]}
    return None


def _same(texts: NDArray[np.str_], values: NDArray[Any]) -> bool:
    if values.dtype.kind != "f":
        return np.array_equal(texts, np.where(values == "", "NA", values))
    return np.array_equal(texts, np.where(np.isnan(values), "NA", values.astype(str)))
