"""The program's commands as functions."""

import contextlib
import inspect
import itertools
import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack, cast

import numpy as np

from mirrorflow import _cases, _process
from mirrorflow._cases import Case
from mirrorflow._errors import STOPPED, warn
from mirrorflow._request import Request
from mirrorflow._result import Result, load
from mirrorflow._solver import Listener
from mirrorflow._tables import Data


class Common(TypedDict, total=False):
    """The keywords of `run`, which every command takes."""

    data: Data | None
    test: Data | None
    output: str | os.PathLike[str] | None
    ranks: int
    overwrite: bool
    resume: bool
    quiet: bool
    max_wall_time: float | str | None
    device: str | None


def _default_folder(name: str, fresh: bool) -> Path:
    """results/NAME, then results/NAME@2 and so on: the next of them, or else the last."""
    first = Path("results", name)
    found = (re.fullmatch(re.escape(name) + r"@(\d+)", p.name) for p in first.parent.glob("*@*"))
    last = max((int(each[1]) for each in found if each), default=1)
    for number in itertools.count(last):
        folder = first.with_name(f"{name}@{number}") if number > 1 else first
        if not fresh:
            break
        with contextlib.suppress(FileExistsError):
            folder.mkdir(parents=True)  # which no other process then takes
            break
    return folder


def _flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, Iterable) and not isinstance(value, str):
            words.append(f"{flag}={','.join(map(str, value))}")
        elif value is not None and value is not False:
            words.append(flag if value is True else f"{flag}={value}")
    return words


def _varied(request: Request, vary: Mapping[str, Iterable[object]]) -> list[str]:
    if not isinstance(vary, Mapping) or not vary:
        raise ValueError('vary maps keys to their values, as in {"potential.p": [1.5, 2]}')
    words = []
    for key, values in vary.items():
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise TypeError(f'vary["{key}"] must be a list of values, not {values!r}')
        texts = [request.value_text(key, value) for value in values]
        if not texts:
            raise ValueError(f'vary["{key}"] has no values')
        # A plain word needs no quotes, which would show in the table and in the folder's name.
        plain = r'"(?!true"|false"|inf|nan)([a-z][\w-]*)"'
        bare = (found[1] if (found := re.fullmatch(plain, text)) else text for text in texts)
        words.append(f"--vary={key}={','.join(bare)}")
    return words


def _call(
    command: str, case: Case, overrides: Mapping[str, object] | None, common: Common, **options: Any
) -> Result:
    if unknown := common.keys() - Common.__optional_keys__:
        raise TypeError(f"{command}() got an unexpected keyword argument {unknown.pop()!r}")
    if not isinstance(ranks := common.get("ranks", 1), int | np.integer) or ranks < 1:
        raise ValueError(f"ranks must be a whole number, at least 1, not {ranks!r}")
    request = Request(case, overrides, common.get("data"), common.get("test"))
    switches = {name: bool(common.get(name)) for name in ("overwrite", "resume", "quiet")}
    options |= switches | {name: common.get(name) for name in ("max_wall_time", "device")}
    words = _varied(request, options.pop("vary")) if command == "sweep" else []
    words += _flags(options)
    text = "" if request.path else _cases.document_text(request.document)
    for warning in dict.fromkeys(request.warnings):
        warn(warning)

    name = (request.path.stem if request.path else "case") + f"-{command}" * (command != "run")
    with contextlib.ExitStack() as stack:
        if (output := common.get("output")) is not None:
            folder = Path(os.path.expanduser(output))
        elif switches["overwrite"]:
            folder = Path("results", name)
        elif switches["resume"]:
            folder = _default_folder(name, fresh=False)
        else:
            if not Path("results").exists():
                stack.callback(_remove_if_empty, Path("results"))
            folder = _default_folder(name, fresh=True)
            stack.callback(_remove_if_empty, folder)
        request.place_in(folder, switches["resume"])
        files = {str(p.parent.resolve() / p.name): what for what, p in request.paths.items()}
        if (path := request.path) is None:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "case.toml")
            path.write_text(text, encoding="utf-8")
            files[str(path)] = "case"
        stack.enter_context(request.storing(folder))
        words = [command, str(path.absolute()), f"--output={folder}", *request.words(), *words]
        listener = Listener(files, every_line=command == "run", quiet=switches["quiet"])
        stack.callback(listener.close)
        going_on = f"pass output={str(folder)!r} and resume=True to go on"
        try:
            status, errors = _process.execute(words, listener.read, ranks)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"The solver has stopped: {going_on}")
            raise
    listener.conclude(
        status, f"the run was stopped early: {going_on}" if status == STOPPED else errors
    )
    return load(folder)


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def run(
    case: Case,
    overrides: Mapping[str, object] | None = None,
    *,
    data: Data | None = None,
    test: Data | None = None,
    output: str | os.PathLike[str] | None = None,
    ranks: int = 1,
    overwrite: bool = False,
    resume: bool = False,
    quiet: bool = False,
    max_wall_time: float | str | None = None,
    device: str | None = None,
) -> Result:
    """Solves a case, as `mirrorflow run` does, and opens the results.

    `case` is a file, or a dictionary with the same tables. `overrides` maps keys to values, as in
    {"potential.p": 1.2, "mesh.cells": (97, 61)}. `data` and `test` are (X, y) or (X, y, weights),
    as arrays or pandas objects, or one pandas table with the column `data.label`.

    Without `output`, each call takes a new folder: results/NAME for the case NAME.toml, then
    results/NAME@2, and so on. More than one rank runs under mpirun. The solver's warnings become
    Python warnings, and its failure a SolverError. An interrupt leaves a checkpoint.
    """
    common = {name: value for name, value in locals().items() if name in Common.__optional_keys__}
    return _call("run", case, overrides, cast(Common, common))


def converge(
    case: Case,
    overrides: Mapping[str, object] | None = None,
    *,
    cells: Iterable[int] | None = None,
    substeps: Iterable[int] | None = None,
    points: int | Iterable[int] | None = None,
    target: float | None = None,
    reference: str | None = None,
    successive: bool = False,
    **common: Unpack[Common],
) -> Result:
    """Refines a case, as `mirrorflow converge` does. `.table` has a row for each level.

    The other keywords are those of `run`.
    """
    successive = bool(successive)
    return _call("converge", **locals())


def sweep(
    case: Case,
    overrides: Mapping[str, object] | None = None,
    *,
    vary: Mapping[str, Iterable[object]],
    warm_start: bool = False,
    share_ranks: bool = False,
    training: Mapping[str, object] | None = None,
    **common: Unpack[Common],
) -> Result:
    """Solves a case for every combination of some values, as in {"potential.p": [1.5, 2, 3]}.

    With a "width" each run is a training, and an infinite width is the limit. The options of `train`
    may be varied too, or fixed in `training`, as in {"width": 100, "batch": 8}.

    `.table` has a row for each run, and `.history` one for each run and step. The other keywords
    are those of `run`.
    """
    known = inspect.getfullargspec(train).kwonlyargs
    if unknown := (training or {}).keys() - set(known):
        raise ValueError(f"training takes {', '.join(known)}, not {unknown.pop()!r}")
    options = {"vary": vary, "warm_start": bool(warm_start), "share_ranks": bool(share_ranks)}
    return _call("sweep", case, overrides, common, **options, **(training or {}))


def train(
    case: Case,
    overrides: Mapping[str, object] | None = None,
    *,
    width: int | None = None,
    seed: int | None = None,
    step: float | None = None,
    batch: int | None = None,
    rows: int | None = None,
    optimizer: str | None = None,
    momentum: float | None = None,
    decay: float | None = None,
    damping: float | None = None,
    **common: Unpack[Common],
) -> Result:
    """Trains a finite ensemble, as `mirrorflow train` does, with that command's defaults.

    The other keywords are those of `run`.
    """
    return _call("train", **locals())


def compare(
    case: Case,
    overrides: Mapping[str, object] | None = None,
    *,
    widths: Iterable[int] | None = None,
    seeds: int | None = None,
    seed: int | None = None,
    step: float | None = None,
    batch: int | None = None,
    **common: Unpack[Common],
) -> Result:
    """Measures how finite ensembles approach the limit, as `mirrorflow compare` does.

    `.table` has a row for each width, and `.members` one for each ensemble. The other keywords are
    those of `run`.
    """
    return _call("compare", **locals())
