"""What earlier releases stored, as it is loaded. No other module knows of them."""

import base64
import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mirrorflow._tables import Examples
from mirrorflow._types import Array

# The attributes that a pickled estimator may lack.
ESTIMATOR_STATE = {"tolerance": 0.02, "_names": None, "_flat": True}
# What the markup of a frame without a checksum must have.
REQUIRED = {
    "VTKFile": {
        "version": r"\d\.\d",
        "byte_order": "(Little|Big)Endian",
        "header_type": "UInt64",
    },
    "DataArray": {"type": "(Float|U?Int)(8|16|32|64)", "format": "binary|appended|ascii"},
}
NEVER_NAN = ("theta", "omega", "weight", "prediction", "mirror_density")


def migrated_case(case: dict[str, Any]) -> dict[str, Any]:
    """The first release had one method, and no key for it."""
    return case | {"scheme": {"method": "upwind"} | case.get("scheme", {})}


def stored_as_csv(rows: Examples, what: str, folder: Path) -> tuple[Path, dict[str, Any]] | None:
    """The CSV file in the folder that has these rows, if any, and the keys by which it was read."""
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


def check_markup(content: bytes, tags: Callable[[str], list[dict[str, str]]]) -> None:
    """Of a frame without a checksum. VTK crashes if it is wrong about the layout of the bytes."""
    for name, attributes in REQUIRED.items():
        for tag in tags(name):
            for key, pattern in attributes.items():
                if not re.fullmatch(pattern, tag.get(key, "")):
                    raise ValueError(f"the {key} of a {name} is missing or unknown")
    if any("compressor" in tag for tag in tags("VTKFile")):
        return
    # In base64, an array starts with its size in 8 bytes. A gained letter would shift the rest.
    for found in re.finditer(rb'format="binary"[^>]*>\s*([^<]*)', content):
        letters = len(found[1].rstrip())
        order: Any = "big" if b"BigEndian" in content[:200] else "little"
        size = int.from_bytes(base64.b64decode(found[1][:12])[:8], order)
        if letters != 4 * -(-(size + 8) // 3):
            raise ValueError("an array has gained or lost some bytes")


def check_ranges(arrays: Iterable[tuple[str, Array]], tags: Iterable[dict[str, str]]) -> None:
    """Of the same. With more than three parameters, two arrays are called "theta"."""
    found = {(name, math.prod(values.shape[1:])): values for name, values in arrays}
    for tag in tags:
        if (key := (tag.get("Name", ""), int(tag.get("NumberOfComponents", 1)))) in found:
            _check_range(found[key], tag)


def _check_range(values: Array, tag: dict[str, str]) -> None:
    """VTK records the least and the greatest value of an array, or length of its vectors."""
    with np.errstate(all="ignore"):
        sizes = values if values.ndim == 1 else np.sqrt((values**2).sum(axis=1))
    known = sizes[~np.isnan(sizes)]
    if len(known) < len(sizes) and tag["Name"].startswith(NEVER_NAN):
        raise ValueError(f'"{tag["Name"]}" has values that are not numbers')
    if "RangeMin" not in tag or not np.isfinite(known).any():
        return
    stated = float(tag["RangeMin"]), float(tag["RangeMax"])
    # The lengths of vectors that are not finite are left out of the range.
    if values.ndim > 1 and math.isfinite(stated[1]):
        known = sizes[np.isfinite(values).all(axis=1)]
    if not np.allclose([known.min(), known.max()], stated, rtol=1e-9, atol=1e-150):
        raise ValueError(
            f'"{tag["Name"]}" runs from {known.min():g} to {known.max():g}, but was written with '
            f"the range {stated[0]:g} to {stated[1]:g}"
        )
