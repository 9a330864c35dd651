"""The words on a figure."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from mirrorflow._display import with_error
from mirrorflow._figures.settings import (
    TRAINING_OPTIONS,
    Settings,
    distinguishing_keys,
    is_steady,
    model_differences,
    settings_of,
    value_text,
)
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
    "min_density": "least density",
    "boundary_mass": "mass at the walls",
    "potential": r"mean potential $\psi$",
}
MARGINAL = "marginal density"
LONGEST_NAME = 80


def literal(text: object) -> str:
    """The user's text, which Matplotlib must not take for mathematics."""
    return str(text).replace("$", r"\$")


def quantity(name: str) -> str:
    if found := re.fullmatch(r"(mean|var)_(\d+)", name):
        return f"{'mean' if found[1] == 'mean' else 'variance'} of {coordinate(int(found[2]))}"
    return QUANTITIES.get(name, literal(name))


def coordinate(number: int, mirror: bool = False) -> str:
    index = str(number) if number < 10 else f"{{{number}}}"
    return rf"$\omega_{index}$" if mirror else rf"$\theta_{index}$"


def moment(result: Output, time: float) -> str:
    if is_steady(result):
        return "steady state" if time > 0 else "start"
    return f"$t$ = {time:g}"


def titled(name: str, result: Output, time: float) -> str:
    return f"{name}\n{moment(result, time)}".lstrip()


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
    return f"risk {with_error(risk, max(error, 1e-6 * abs(risk)))}"  # a title has room for 7 digits


def setting(key: str, value: object) -> str:
    if key == "width" and value in (None, math.inf):
        return "limit"
    return literal(f"no {key}" if value is None else f"{key} = {value_text(key, value)}")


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
    keys = model_differences([case, settings_of(other)])
    text = ", ".join(setting(key, case.get(key)) for key in keys)
    return text if len(text) <= LONGEST_NAME else f"another {_sections(keys)}"


def names(results: Sequence[Output], pooled: bool = False) -> list[str]:
    """What tells the results apart: the settings that differ, or else their folders.

    A name always says so if the cases differ. `pooled` results stand for all their seeds.
    """
    cases = [settings_of(result) | ({"seed": 0} if pooled else {}) for result in results]
    keys, model = distinguishing_keys(cases), model_differences(cases)
    depth = 1 if len({result.folder.name for result in results}) == len(results) else 2
    folders = [literal("/".join(result.folder.parts[-depth:])) for result in results]
    if pooled and "width" not in keys:
        keys.append("width")
    texts = [_described(case, keys) for case in cases]
    if max(map(len, texts)) > LONGEST_NAME:
        note = f" (cases differ in {_sections(model)})" if model else ""
        others = [key for key in keys if key in TRAINING_OPTIONS]
        return [
            ", ".join(filter(None, [folder, _described(case, others)])) + note
            for folder, case in zip(folders, cases, strict=True)
        ]
    if "width" in keys:
        texts = [
            text if "width" in case else ", ".join(filter(None, ["limit", text]))
            for text, case in zip(texts, cases, strict=True)
        ]
    if len(results) > 1:
        texts = [text or ", ".join(setting(key, None) for key in keys) for text in texts]
    return [
        text if text and texts.count(text) == 1 else ", ".join(filter(None, [text, folder]))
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
    return [column(feature) + note for feature in data["features"]], column(data["label"])
