"""The words on a figure."""

import contextlib
import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from mirrorflow._display import with_error
from mirrorflow._figures import settings
from mirrorflow._figures.settings import Settings, settings_of
from mirrorflow._output.folder import Output

QUANTITIES = {
    "density": r"density $\rho$",
    "mirror_density": r"mirror density $\pi$",
    "riemannian_density": "Riemannian density",
    "velocity": r"speed $|H^{-1}v|$",
    "first_variation": r"first variation $\Phi$",
    "energy": "free energy",
    "test_risk": "test risk",
    "test_accuracy": "test accuracy",
    "generalisation_gap": "test risk less training risk",
    "min_density": "least density",
    "boundary_mass": "mass at the walls",
    "potential": r"mean potential $\psi$",
}
# The keys that have a symbol in the manual's formulas. The others go by their names in a case file.
SYMBOLS = {
    "potential.p": "p",
    "potential.beta": "β",
    "loss.delta": "δ",
    "energy.weight_decay": "λ",
    "energy.temperature": "τ",
}
MARGINAL = "marginal density"
LONGEST_NAME = 80


def literal(text: object) -> str:
    """The user's text, which Matplotlib must not take for mathematics."""
    return str(text).replace("$", r"\$")


def joined(*parts: str | None) -> str:
    return ", ".join(filter(None, parts))


def symbol(key: str) -> str:
    return SYMBOLS.get(key, literal(key))


def quantity(name: str) -> str:
    if found := re.fullmatch(r"(mean|var)_(\d+)", name):
        return f"{'mean' if found[1] == 'mean' else 'variance'} of {coordinate(int(found[2]))}"
    return QUANTITIES.get(name, literal(name))


def coordinate(number: int, mirror: bool = False) -> str:
    index = str(number) if number < 10 else f"{{{number}}}"
    return rf"$\omega_{index}$" if mirror else rf"$\theta_{index}$"


def time_label(result: Output, time: float) -> str:
    if settings.is_steady(result):
        return "steady state" if time > 0 else "start"
    return f"$t$ = {time:g}"


def titled(name: str, result: Output, time: float) -> str:
    return f"{name}\n{time_label(result, time)}".lstrip()


def risk_at(result: Output, time: float) -> str:
    """With its stated error. Between two rows of errors.csv that is the larger of theirs."""
    risk = float(np.interp(time, result.history["time"], result.history["risk"]))
    bounds = result.error_history
    if "risk" not in bounds or bounds.empty:
        return f"risk {risk:#.4g}"
    times = bounds["time"].to_numpy()
    first, last = np.searchsorted(times, time, "right") - 1, np.searchsorted(times, time)
    error = bounds["risk"].to_numpy(float)[np.clip([first, last], 0, len(times) - 1)].max()
    if np.isnan(error):
        return f"risk {risk:#.4g} (no bound)"
    return f"risk {with_error(risk, error)}"


def value_text(key: str, value: object) -> str:
    """A table reads as "power (p = 3)", for {type = "power", p = 3}."""
    if isinstance(value, str) and value.startswith("{"):  # a sweep's table holds it as TOML
        with contextlib.suppress(tomllib.TOMLDecodeError):
            value = tomllib.loads(f"table = {value}")["table"]
    if isinstance(value, Mapping):
        keys = dict(value)
        name = keys.pop("type", "")
        name = literal(keys.pop("formula", name) if name == "formula" else name)
        rest = ", ".join(setting(*each) for each in keys.items())
        return f"{name} ({rest})".lstrip() if rest else name
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    return literal(PurePath(str(value)).name if key.endswith("file") else value)


def setting(key: str, value: object) -> str:
    if key == "width" and value in (None, math.inf):
        return "limit"
    return f"no {literal(key)}" if value is None else f"{symbol(key)} = {value_text(key, value)}"


def _described(case: Settings, keys: Sequence[str]) -> str:
    """Where a table's type differs its other keys follow that: "potential = power (p = 3)"."""
    parts: dict[str, Any] = {}
    for key in filter(case.__contains__, keys):
        table, _, name = key.partition(".")
        if f"{table}.type" in keys and f"{table}.type" in case:
            parts.setdefault(table, {})[name] = case[key]
        else:
            parts[key] = case[key]
    return ", ".join(setting(key, value) for key, value in parts.items())


def _sections(keys: Sequence[str]) -> str:
    return literal(", ".join(dict.fromkeys(key.split(".")[0] for key in keys)))


def difference(result: Output, other: Output) -> str:
    """What makes `result` another case than `other`: nothing if it is the same."""
    case = settings_of(result)
    keys = settings.model_differences([case, settings_of(other)])
    text = ", ".join(setting(key, case.get(key)) for key in keys)
    return text if len(text) <= LONGEST_NAME else f"another {_sections(keys)}"


def names(results: Sequence[Output], pooled: bool = False) -> list[str]:
    """What tells the results apart: the settings that differ, or else their folders.

    A name always says so if the cases differ. `pooled` results stand for all their seeds.
    """
    same_seeds = dict.fromkeys(settings.SEEDS if pooled else (), 0)
    cases = [settings_of(result) | same_seeds for result in results]
    keys, model = settings.distinguishing_keys(cases), settings.model_differences(cases)
    depth = 1 if len({result.folder.name for result in results}) == len(results) else 2
    folders = [literal("/".join(result.folder.parts[-depth:])) for result in results]
    trainings = sum("width" in case for case in cases)
    if trainings and (pooled or trainings < len(cases)) and "width" not in keys:
        keys.append("width")
    texts = [_described(case, keys) for case in cases]
    if max(map(len, texts)) > LONGEST_NAME:
        note = f" (cases differ in {_sections(model)})" if model else ""
        others = [key for key in keys if key in settings.TRAINING_OPTIONS]
        texts = [_described(case, others) for case in cases]
        return [joined(*parts) + note for parts in zip(folders, texts, strict=True)]
    for k, case in enumerate(cases):
        if "width" in keys and "width" not in case:
            texts[k] = joined("limit", texts[k])
        texts[k] = texts[k] or ", ".join(setting(key, None) for key in keys)
    return [
        text if text and texts.count(text) == 1 else joined(text, folder)
        for text, folder in zip(texts, folders, strict=True)
    ]


def data_names(result: Output) -> tuple[list[str], str]:
    """The names of the inputs and of the label."""
    data = result.case["data"]

    def column(value: object) -> str:
        return literal(value if isinstance(value, str) else f"column {value}")

    if data["type"] != "csv":
        return (["$x_1$", "$x_2$"] if "x_2" in result.examples else ["$x$"]), "$y$"
    note = ", standardised" if data.get("standardize") else ""
    label = data.get("label", "y")
    names = ", ".join(map(column, label if isinstance(label, list) else [label]))
    return [column(feature) + note for feature in data["features"]], names
