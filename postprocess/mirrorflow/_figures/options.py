"""The choices that a figure takes, checked once for the command and for Python."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap

SCALES = ("auto", "linear", "log")
COORDINATES = ("theta", "omega")
WIDTHS = (2, 60)  # inches


def require_choice(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f'the {what} is one of {", ".join(choices)}, not "{value}"')


def _are_ranges(values: Sequence[float], count: int) -> bool:
    return (
        len(values) == 2 * count
        and all(map(math.isfinite, values))
        and all(values[2 * k] < values[2 * k + 1] for k in range(count))
    )


def require_interval(limits: Sequence[float] | None) -> None:
    if limits is not None and not _are_ranges(limits, 1):
        raise ValueError("the limits of one coordinate are two numbers: left < right")


@dataclass(frozen=True)
class Options:
    times: Sequence[float] | None = None
    field: str | None = None
    scale: str = "auto"
    limits: Sequence[float] | None = None
    streamlines: bool = True
    clim: Sequence[float] | None = None
    cmap: str | Colormap | None = None
    coordinates: str = "theta"
    marginals: bool = False
    pairs: Sequence[Sequence[int]] | None = None
    columns: Sequence[str] | None = None
    log_time: bool = False
    keys: Sequence[str] | None = None
    width: float | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The options among the arguments of a function or of the command."""
        names = arguments.keys() & {field.name for field in fields(cls)}
        return cls(**{name: arguments[name] for name in names})

    def __post_init__(self) -> None:
        # An array or a single entry is as good as a list.
        for name in ("times", "pairs", "columns", "keys"):
            if (given := getattr(self, name)) is not None:
                entries = list(given) if np.iterable(given) and not np.isscalar(given) else [given]
                is_pair = name == "pairs" and entries and all(map(np.isscalar, entries))
                object.__setattr__(self, name, [entries] if is_pair else entries)
        require_choice("scale", self.scale, SCALES)
        require_choice("choice of coordinates", self.coordinates, COORDINATES)
        if self.limits is not None and not _are_ranges(self.limits, 2):
            raise ValueError("the limits are four numbers: left < right, then bottom < top")
        if self.clim is not None and not _are_ranges(self.clim, 1):
            raise ValueError("the colour limits are two numbers: low < high")
        if self.clim is not None and self.scale == "log" and self.clim[0] <= 0:
            raise ValueError("the colour limits of a logarithmic scale must be positive")
        if isinstance(self.cmap, str) and self.cmap not in colormaps:
            raise ValueError(f'Matplotlib has no colour map "{self.cmap}". Try magma or viridis')
        for pair in self.pairs or ():
            if len(pair) != 2 or pair[0] == pair[1]:
                raise ValueError("a pair is the numbers of two different coordinates, such as 1,3")
        if self.width is not None and not WIDTHS[0] <= self.width <= WIDTHS[1]:
            raise ValueError(
                f"the width is in inches, from {WIDTHS[0]} to {WIDTHS[1]}, not {self.width:g}"
            )

    @property
    def mirror(self) -> bool:
        return self.coordinates == "omega"

    @property
    def density(self) -> str:
        """The field that is the mass over the volume, in the coordinates that are drawn."""
        return "mirror_density" if self.mirror else "density"
