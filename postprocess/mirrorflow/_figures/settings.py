"""The settings of runs and trainings, and those that tell some of them apart."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from mirrorflow._output.folder import Output
from mirrorflow._tables import STORED_NAME

Settings = dict[str, Any]

TRAINING_OPTIONS = ("width", "step", "batch", "optimizer", "seed")
SEEDS = ("seed", "data.seed", "scheme.seed")
# These say how a case is solved, and not which case it is. The program may choose the later ones.
NUMERICS = (
    "scheme.method",
    "mesh.cells",
    "mesh.coordinates",
    "scheme.",
    "time.",
    "mesh.",
    "field.",
)
PHYSICS = ("mesh.boundary", "time.learning_rate")
# What a resolved case means by leaving these out, so that it is no other than one that has them.
IMPLIED = {"unit.scale": 1, "unit.bias": False, "unit.amplitude": False, "model.parameters": 2}


def _flattened(value: Any, key: str) -> Settings:
    if isinstance(value, Mapping):
        parts = {f"{key}.{name}".lstrip("."): part for name, part in value.items()}
    elif isinstance(value, list) and value and isinstance(value[0], Mapping):
        parts = {f"{key}[{k}]": part for k, part in enumerate(value)}
    elif isinstance(value, list) and value and all(part == value[0] for part in value):
        return {key: value[0]}  # as in a case file, one number stands for all
    else:
        return {key: value}
    return {k: v for name, part in parts.items() for k, v in _flattened(part, name).items()}


def settings_of(result: Output) -> Settings:
    """The case by the keys of --set, and the options of a training."""
    settings = IMPLIED | _flattened(result.case, "")
    for key, value in settings.items():
        # Each folder has its own copy of the arrays that it was given, named by their content.
        if key.endswith("file") and STORED_NAME.fullmatch(name := PurePath(str(value)).name):
            settings[key] = name
    if result.command == "train":
        settings |= {key: result.summary[key] for key in TRAINING_OPTIONS if key in result.summary}
    return settings


def is_steady(result: Output) -> bool:
    """Whether the run solved for the steady state directly, so that its time means nothing."""
    return bool(result.case["time"].get("method") == "steady")


def _differing(cases: Sequence[Settings]) -> list[str]:
    keys = dict.fromkeys(key for case in cases for key in case)
    return [
        key
        for key in keys
        if not key.startswith(("output.", "checkpoint.", "format"))
        and any(case.get(key) != cases[0].get(key) for case in cases)
    ]


def model_differences(cases: Sequence[Settings]) -> list[str]:
    """The keys by which these are different cases, and not one case solved in several ways."""
    return [
        key
        for key in _differing(cases)
        if key in PHYSICS or not (key.startswith(NUMERICS) or key in TRAINING_OPTIONS)
    ]


def distinguishing_keys(cases: Sequence[Settings], known: Sequence[str] = ()) -> list[str]:
    """Every difference of the model, and as many others as it takes to tell the runs apart."""

    def kinds(keys: Sequence[str]) -> int:
        return len({repr([case.get(key) for key in [*known, *keys]]) for case in cases})

    keys, differing = model_differences(cases), _differing(cases)
    for prefix in (*TRAINING_OPTIONS, *NUMERICS):
        for key in differing:
            if key.startswith(prefix) and kinds([*keys, key]) > kinds(keys):
                keys.append(key)
    return keys
