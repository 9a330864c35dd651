"""The words on a figure."""

from collections.abc import Mapping, Sequence
from typing import Any

from mirrorflow._result import Result

QUANTITIES = {
    "density": r"density $\rho$",
    "mirror_density": r"mirror density $\pi$",
    "riemannian_density": "Riemannian density",
    "velocity": r"speed $|H^{-1}v|$",
    "first_variation": r"first variation $\Phi$",
    "energy": "free energy",
}


def literal(text: object) -> str:
    """The user's text, which Matplotlib must not take for mathematics."""
    return str(text).replace("$", r"\$")


def quantity(name: str) -> str:
    return QUANTITIES.get(name, literal(name))


def _flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            settings |= _flattened(value, f"{prefix}{key}.")
        else:
            settings[prefix + key] = value
    return settings


def names(results: Sequence[Result]) -> list[str]:
    """What tells the results apart: the one setting that differs, or else their folders."""
    if all(result.command == "run" for result in results):
        cases = [_flattened(result.case) for result in results]
        differing = [
            key
            for key in set().union(*cases)
            if not key.startswith(("output.", "checkpoint."))
            and any(case.get(key) != cases[0].get(key) for case in cases)
        ]
        if len(differing) == 1:
            settings = [f"{differing[0]} = {case.get(differing[0])}" for case in cases]
            if len(set(settings)) == len(results) and max(map(len, settings)) <= 36:
                return [literal(setting) for setting in settings]
    depth = 1 if len({result.folder.name for result in results}) == len(results) else 2
    return [literal("/".join(result.folder.parts[-depth:])) for result in results]


def data_names(result: Result) -> tuple[list[str], str]:
    """The names of the inputs and of the label."""
    data = result.case["data"]

    def column(value: object) -> str:
        return literal(value if isinstance(value, str) else f"column {value}")

    if data["type"] != "csv":
        return (["$x_1$", "$x_2$"] if "x_2" in result.examples else ["$x$"]), "$y$"
    note = ", standardised" if data.get("standardize") else ""
    return [column(feature) + note for feature in data["features"]], column(data["label"])
