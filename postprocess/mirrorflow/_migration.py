"""The rows that earlier releases stored as CSV files, from which their runs resume."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mirrorflow._tables import Examples


def stored_as_csv(rows: Examples, what: str, folder: Path) -> tuple[Path, dict[str, Any]] | None:
    """The file in the folder that has these rows, if any, and the keys by which it was read."""
    count = rows.X.table.shape[1]
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    for path in folder.glob(f"data/{what}-*.csv"):
        table = pd.read_csv(path, float_precision="round_trip", dtype={count: rows.y.dtype})
        ours = [*rows.X.table.to_numpy().T, rows.y, weights]
        if table.shape[1] - count in (1, 2) and all(
            pd.Index(table[name].to_numpy(object)).equals(pd.Index(np.asarray(values, object)))
            for name, values in zip(table, ours, strict=False)
        ):
            names = [*table.columns, None]
            if names[count + 1] is None and rows.weights is not None:
                continue
            keys = {"features": names[:count], "label": names[count], "weight": names[count + 1]}
            return path, keys | {"header": True, "decimal": "point", "keep_rows": [len(table) + 1]}
    return None
