"""A colour scale that several panels share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize


@dataclass(frozen=True)
class Colours:
    norm: Normalize
    cmap: str
    label: str
    extend: Literal["neither", "max", "both"] = "neither"  # the ends that values may pass


def add_bar(panels: Sequence[Axes], colours: Colours | None) -> None:
    if colours is not None:
        rows = len({axes.get_position(original=True).y0 for axes in panels})
        panels[0].figure.colorbar(
            ScalarMappable(colours.norm, colours.cmap),
            ax=list(panels),
            label=colours.label,
            extend=colours.extend,
            shrink=0.85,
            aspect=20 * rows,
            pad=0.05 * rows / len(panels),
        )
