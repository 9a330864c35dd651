"""Keeps the texts of a panel off each other and off its curves, once its size is known."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, MaxNLocator, NullFormatter

from mirrorflow._types import Array

# Where a line may break, the best place first. None of these is inside mathematics.
BREAKS = (r"(?<=,) ", r" (?=\()", r"(?<=[=:]) ", r" ", r"(?<=[._/=-])(?=\w)", r"(?<=[^\\])(?=.)")
COMPACT: dict[str, Any] = {"frameon": False, "borderaxespad": 0, "labelspacing": 0.3}
COMPACT |= {"columnspacing": 1.2, "handlelength": 1.6, "handletextpad": 0.5}


def inches(axes: Axes) -> Array:
    """The width and the height."""
    return np.asarray(np.divide(axes.bbox.size, axes.figure.dpi))


def size_factor(axes: Axes) -> float:
    """1 for a panel of full size, and less for a small one, which gets finer dots and lines."""
    return float(min(min(inches(axes)) / 2.2, 1))


def set_equal_scales(axes: Axes) -> None:
    """Unless that would make the panel very long."""
    aspect = axes.get_data_ratio()
    axes.set_box_aspect(aspect if 0.25 < aspect < 4 else 1)


def _length(text: Text, words: str) -> float:
    text.set_text(words)
    box = text.get_window_extent()
    return box.height if text.get_rotation() == 90 else box.width


def _broken(text: Text, line: str, room: float) -> list[str]:
    if _length(text, line) <= room:
        return [line]
    for pattern in BREAKS:
        cuts = [
            cut
            for cut in re.finditer(pattern, line)
            if 0 < cut.start() and len(re.findall(r"(?<!\\)\$", line[: cut.start()])) % 2 == 0
        ]
        for cut in reversed(cuts):
            if _length(text, line[: cut.start()]) <= room:
                return [line[: cut.start()], *_broken(text, line[cut.end() :], room)]
    return [line]


def wrap(text: Text, room: float) -> None:
    """Breaks the lines that are longer than `room` pixels."""
    if text.get_text():
        lines = text.get_text().split("\n")
        text.set_text("\n".join(part for line in lines for part in _broken(text, line, room)))


def _covers_data(axes: Axes) -> bool:
    """Whether the legend lies on a curve, an error bar, the edge of a band, a dot or a text."""
    if (legend := axes.get_legend()) is None:
        return False
    box = legend.get_window_extent()
    if box.width > axes.bbox.width or box.height > 0.7 * axes.bbox.height:
        return True
    box = box.padded(3 * axes.figure.dpi / 72)  # its text may be wider at another resolution
    outlines: list[Any] = [*axes.lines, *axes.patches]
    paths = [each.get_transform().transform_path(each.get_path()) for each in outlines]
    for each in axes.collections:
        if isinstance(each, LineCollection | PolyCollection):
            paths += map(axes.transData.transform_path, each.get_paths())
        elif isinstance(each, PathCollection):
            dots = axes.transData.transform(each.get_offsets())
            if box.count_contains(dots):
                return True
    return any(path.intersects_bbox(box, filled=False) for path in paths) or any(
        text.get_window_extent().overlaps(box) for text in axes.texts
    )


def _spread_legend(axes: Axes, legend: Legend, **place: Any) -> float:
    """Draws the legend again, in as many columns as fit. Returns its height in pixels."""
    handles = [handle for handle in legend.legend_handles if handle]
    for text in legend.get_texts():
        wrap(text, axes.bbox.width - 2.5 * float(text.get_fontsize()) * axes.figure.dpi / 72)
    names = [text.get_text() for text in legend.get_texts()]
    for columns in range(min(len(names), 6), 0, -1):
        box = axes.legend(handles, names, ncols=columns, **COMPACT, **place).get_window_extent()
        if box.width <= axes.bbox.width:
            break
    return box.height


def move_legend_above(axes: Axes) -> None:
    """Puts the legend between the panel and its title."""
    if legend := axes.get_legend():
        height = _spread_legend(axes, legend, loc="lower center", bbox_to_anchor=(0.5, 1))
        axes.set_title(axes.get_title(), pad=3 + 72 * height / axes.figure.dpi)


def make_room_for_legend(axes: Axes) -> None:
    """Raises the top of the view for it, which leaves the layout of the user's own figure alone."""
    if (legend := axes.get_legend()) and axes.get_autoscaley_on() and _covers_data(axes):
        size = min(legend.prop.get_size(), 0.8 * rcParams["font.size"])
        share = _spread_legend(axes, legend, loc="upper center", fontsize=size) / axes.bbox.height
        top = axes.transAxes.transform((0, 1 / max(1 - share, 0.4)))
        axes.set_ylim(top=axes.transData.inverted().transform(top)[1], auto=None)


def title_room(axes: Axes, panels: Sequence[Axes]) -> float:
    """The pixels that a centred title may take, short of its neighbours' and of the figure's edge."""
    box, whole = axes.bbox, axes.figure.figure.bbox
    centre = box.intervalx.mean()
    beside = [
        other.bbox for other in panels if other is not axes and other.bbox.containsy(box.y1 - 1)
    ]
    pitches = [abs(other.intervalx.mean() - centre) for other in beside]
    room = min([*pitches, 2 * (centre - whole.x0), 2 * (whole.x1 - centre)])
    return float(min(room - 8 * axes.figure.dpi / 72, 1.3 * box.width))


def fit_texts(axes: Axes, panels: Sequence[Axes]) -> None:
    width, height = axes.bbox.size
    wrap(axes.title, title_room(axes, panels))
    wrap(axes.xaxis.label, 1.1 * width)
    wrap(axes.yaxis.label, 1.15 * max(height, width * 0.6))
    for text in axes.texts:
        if text.get_gid() == "note":
            wrap(text, 0.94 * width)
    if _covers_data(axes):
        move_legend_above(axes)
    if isinstance(axes.xaxis.get_major_locator(), FixedLocator) and _is_crowded(axes.xaxis):
        for label in axes.get_xticklabels():
            label.set_rotation(90)


def _is_crowded(axis: Axis) -> bool:
    low, high = sorted(axis.get_view_interval())
    across = axis.axis_name == "x"  # type: ignore[attr-defined]
    labels = [
        label
        for label in axis.get_ticklabels(which="both")
        if label.get_text() and low <= label.get_position()[0 if across else 1] <= high
    ]
    boxes = [label.get_window_extent() for label in labels]
    spans = sorted(tuple(box.intervalx if across else box.intervaly) for box in boxes)
    gap = (6 if across else 0.5) * axis.axes.figure.dpi / 72
    return any(start - end < gap for (_, end), (start, _) in pairwise(spans))


def thin_ticks(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        locator = axis.get_major_locator()
        for bins in (4, 3, 2, 1):
            if not _is_crowded(axis):
                break
            if isinstance(locator, MaxNLocator):
                locator.set_params(nbins=bins, min_n_ticks=2, steps=[1, 2, 4, 5, 10])
            else:
                axis.set_minor_formatter(NullFormatter())
