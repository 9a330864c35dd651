"""Cases and overrides as Python values, and as the TOML that the solver reads."""

import json
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

Case: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Table: TypeAlias = dict[str, Any]

PATH_KEYS = ("file", "test_file", "folder")


def _key(name: object) -> str:
    return name if isinstance(name, str) and re.fullmatch(r"[\w-]+", name, re.ASCII) else toml(name)


def toml(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        return toml(value.tolist())
    if isinstance(value, str | os.PathLike | bool):
        return json.dumps(value, ensure_ascii=False, default=os.fspath)
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, Mapping):
        pairs = (f"{_key(k)} = {toml(v)}" for k, v in value.items() if v is not None)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, Iterable):
        return "[" + ", ".join(map(toml, value)) + "]"
    raise TypeError(f"a case file cannot hold the value {value!r}")


def with_paths(key: str, value: Any, base: Path | None = None) -> Any:
    """Expands ~ in the paths among a key's value, and with a `base` makes them absolute.

    A result stands for its folder.
    """
    if isinstance(value, Mapping) and not str(key).endswith("observe"):  # its keys are the user's
        return {name: with_paths(name, part, base) for name, part in value.items()}
    if str(key).rpartition(".")[2] in PATH_KEYS:
        value = getattr(value, "folder", value)
        if isinstance(value, str | os.PathLike):
            path = os.path.expanduser(value)
            return path if base is None else str(base / path)
    return value


def assign(table: Table, key: str, value: object) -> None:
    """Sets a dotted key, as far as it leads through tables. The solver judges the others."""
    *outer, last = key.split(".")
    if "[" in key:
        return
    for name in outer:
        if not isinstance(inner := table.get(name, {}), Mapping):
            return
        table[name] = table = dict(inner)
    table[last] = value


def _nested(case: Mapping[str, Any], whole: Table, prefix: str = "") -> Table:
    """{"time.end": 4} means {"time": {"end": 4}}, as it would in a file, and None means no key."""
    for key, value in case.items():
        if not isinstance(key, str) or "[" in key:
            raise ValueError(f"a case's keys are names such as 'time' or 'time.end', not {key!r}")
        if isinstance(value, Mapping) and value:
            _nested(value, whole, f"{prefix}{key}.")
        elif value is not None:
            if lookup(whole, prefix + key) is not None:
                raise ValueError(f"the case sets {prefix}{key} twice")
            assign(whole, prefix + key, value)
            if lookup(whole, prefix + key) is not value:
                raise ValueError(f"the case sets {prefix}{key} within a value that is no table")
    return whole


def lookup(table: Any, key: str) -> Any:
    for name in key.split("."):
        table = table.get(name) if isinstance(table, Mapping) else None
    return table


def document(case: Case) -> Table:
    """The case's tables. A faulty file gives none, and the solver will say what is wrong."""
    if isinstance(case, Mapping):
        return dict(with_paths("", _nested(case, {}), Path.cwd()))
    path = Path(os.path.expanduser(case))
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except (OSError, ValueError, RecursionError):
        return {}


def document_text(tables: Table) -> str:
    return "".join(f"{toml(key)} = {toml(value)}\n" for key, value in tables.items())


def dropped_keys(tables: Table, key: str, value: object) -> str | None:
    """A warning if a dictionary replaces a table where it was probably meant to change it."""
    old = lookup(tables, key)
    if not isinstance(value, Mapping) or not isinstance(old, Mapping):
        return None
    lost = [f"{key}.{name}" for name in old if name not in value]
    if not lost or value.get("type", old.get("type")) != old.get("type"):
        return None
    example = f"{key}.{next(iter(value), 'KEY')}"
    return (
        f'the dictionary for "{key}" replaces that whole table, and so drops {", ".join(lost)}. '
        f'To change only some keys, name them as in "{example}". To drop one, give it as None'
    )
