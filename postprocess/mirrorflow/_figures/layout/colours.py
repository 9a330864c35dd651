"""Colour scales, which panels share unless that would hide one of them, and their bars."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LogNorm, Normalize
from matplotlib.ticker import NullFormatter

from mirrorflow._errors import ResultError
from mirrorflow._figures.fields.images import Image
from mirrorflow._figures.fields.windows import largest_group
from mirrorflow._figures.options import Options
from mirrorflow._types import Array

MOST_SQUEEZING = 2.6  # of a panel's range of colours by a shared scale


@dataclass(frozen=True, eq=False)
class Colours:
    norm: Normalize
    cmap: str | Colormap
    label: str
    extend: Literal["neither", "max", "both"] = "neither"  # the ends that values may pass
    is_own: bool = False  # whether other panels have another scale


def _log_range(levels: Array) -> Array:
    """From one to six decades."""
    top = levels[:, 2].max()
    return np.array([np.clip(levels[:, 0].min(), 1e-6 * top, 0.1 * top), top])


def _scale(levels: Array, sample: Image, options: Options) -> Colours:
    """`levels` has a row for each image that the scale serves."""
    foot, typical, top = levels[:, 0].min(), levels[:, 1].min(), levels[:, 2].max()
    logarithmic = options.scale == "log"
    if options.scale == "auto" and sample.is_density:
        logarithmic = top > 5 * typical or top > 300 * foot
    if options.clim is not None:
        foot, top = options.clim
        if options.scale == "auto":
            logarithmic = sample.is_density and 0 < 10 * foot <= top
    elif logarithmic:
        if not top > 0:
            raise ResultError(f"{sample.field} is not positive, so it has no logarithmic scale")
        foot, top = _log_range(levels)
    elif sample.is_density:
        foot = 0
    norm = LogNorm(foot, top, clip=True) if logarithmic else Normalize(foot, top)
    extend: Literal["max", "both"] = "max" if sample.is_density and foot == 0 else "both"
    return Colours(norm, options.cmap or "magma", sample.label, extend)


def choose_colours(
    panels: Sequence[Sequence[Image]], same_view: Sequence[int], options: Options
) -> list[Colours]:
    """A scale for each panel that suits all of its images.

    If some panels have the same view, only those may share, since a closer view is a denser one.
    """
    sample = panels[0][0]
    found = [[row for p in panel if (row := p.levels()) is not None] for panel in panels]
    every = [row for rows in found for row in rows] or [np.array([0.1, 0.5, 1])]
    levels = [np.array(rows or every) for rows in found]  # an empty panel suits any scale
    own = [_scale(rows, sample, options) for rows in levels]
    if options.clim is not None:
        group = list(range(len(panels)))
    else:
        if options.scale == "log" or (options.scale == "auto" and sample.is_density):
            ranges = np.log([_log_range(rows) for rows in levels])
        else:
            ranges = np.array([[each.norm.vmin, each.norm.vmax] for each in own])
        sizes = np.diff(ranges)
        sizes[sizes <= 1e-9 * np.abs(ranges[:, 1:])] = np.inf  # a constant has nothing to hide
        among = list(same_view) or list(range(len(panels)))
        chosen = largest_group(list(ranges[among, :, None]), sizes[among], MOST_SQUEEZING)
        group = [among[k] for k in chosen]
    if not group:
        return [replace(colours, is_own=len(own) > 1) for colours in own]
    shared = _scale(np.vstack([levels[k] for k in group]), sample, options)
    return [shared if k in group else replace(each, is_own=True) for k, each in enumerate(own)]


def add_bar(panels: Sequence[Axes], colours: Colours | None) -> None:
    """One bar for all the panels: beside them, or below if they stand in a tall column."""
    if colours is None:
        return
    places = [axes.get_position(original=True) for axes in panels]
    rows, columns = len({place.y0 for place in places}), len({place.x0 for place in places})
    below = rows > columns > 1 or (
        columns > 1 and panels[0].figure.bbox.width < 4.5 * panels[0].figure.dpi
    )
    along, across = (columns, rows) if below else (rows, columns)
    panels[0].figure.colorbar(
        ScalarMappable(colours.norm, colours.cmap),
        ax=list(panels),
        location="bottom" if below else "right",
        label=colours.label,
        extend=colours.extend,
        shrink=0.85,
        aspect=20 * along,
        pad=0.05 / across,
    )


def add_own_bar(axes: Axes, colours: Colours, offset: float, labelled: bool) -> None:
    """A bar that belongs to one panel, `offset` of its widths from its right side."""
    bar = axes.figure.colorbar(
        ScalarMappable(colours.norm, colours.cmap),
        cax=axes.inset_axes((1.03 + offset, 0.04, 0.04, 0.92)),
        label=colours.label if labelled else "",
        extend=colours.extend,
    )
    if isinstance(colours.norm, LogNorm):
        bar.ax.yaxis.set_minor_formatter(NullFormatter())


def add_bars(panels: Sequence[Axes], scales: Sequence[Colours | None], offset: float = 0) -> None:
    """One bar for the panels that share a scale, and one beside each of the others."""
    shared = next((colours for colours in scales if colours and not colours.is_own), None)
    add_bar(panels, shared)
    for axes, colours in zip(panels, scales, strict=True):
        if colours and colours.is_own:
            add_own_bar(axes, colours, offset, labelled=shared is None)
