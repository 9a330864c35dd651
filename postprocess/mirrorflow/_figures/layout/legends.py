"""Remembers whose artists are on some axes, so that one legend covers several calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from matplotlib import colormaps, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from mirrorflow._figures.layout import fitting, labels
from mirrorflow._figures.layout.grids import PrintFigure
from mirrorflow._output.folder import Output

DASHES = ("-", "--", ":", "-.")


@dataclass(frozen=True)
class Entry:
    result: Output
    label: str | None = None
    """The user's name for the result."""
    part: str = ""
    """What is drawn of it, such as a column."""
    pooled: bool = False
    """Whether the result stands for all its seeds."""
    keys: Sequence[Artist] = ()
    """Handles that stand for the artist in the legend, if it is of a sweep over two keys."""
    column: str = ""


ENTRIES: WeakKeyDictionary[Artist, Entry] = WeakKeyDictionary()


def entries(axes: Axes) -> dict[Line2D, Entry]:
    return {line: ENTRIES[line] for line in axes.lines if line in ENTRIES}


def one_each(value: Any, count: int, what: str) -> list[Any]:
    """A list as it is, and anything else once for each run."""
    values = value if isinstance(value, list) else [value] * count
    if len(values) != count:
        raise ValueError(f"there are {len(values)} {what} for {count} runs or groups of seeds")
    return values


def label_list(label: str | Sequence[str] | None, count: int) -> list[str | None]:
    if isinstance(label, str) and label and count > 1:
        raise ValueError(f"{count} runs need a list of {count} labels")
    given = label if label is None or isinstance(label, str) else list(label)
    return one_each(given, count, "labels")


def titles(results: Sequence[Output], label: str | Sequence[str] | None = None) -> list[str]:
    """The user's name for each result, or else what sets it apart from any others."""
    found = labels.names(results) if len(results) > 1 else [""]
    given = label_list(label, len(results))
    return [name if own is None else own for name, own in zip(found, given, strict=True)]


def next_colours(axes: Axes, count: int) -> list[ColorType]:
    """Colours that follow those on the axes, from the style's cycle while that lasts."""
    used = len({line.get_color() for line in axes.lines if isinstance(line.get_color(), str)})
    if count <= len(rcParams["axes.prop_cycle"]):
        return [f"C{used + k}" for k in range(count)]
    return [colormaps["viridis"](0.9 * k / (count - 1)) for k in range(count)]


def colour_list(axes: Axes, color: ColorType | list[ColorType] | None, count: int) -> list[Any]:
    """The user's colours, and the next of the cycle for any that are not given."""
    pairs = zip(one_each(color, count, "colours"), next_colours(axes, count), strict=True)
    return [usual if given is None else given for given, usual in pairs]


def key(label: str, **style: Any) -> Line2D:
    return Line2D([], [], label=label, **{"color": "0.3", **style})


def _handle(line: Line2D, label: str, **style: Any) -> Line2D:
    return key(label, **{"color": line.get_color(), "linestyle": line.get_linestyle(), **style})


def show(axes: Axes, *handles_and_labels: Any) -> None:
    """Draws the legend off the data. A whole figure sees to that once it knows its panels' sizes."""
    axes.legend(*handles_and_labels, frameon=False)
    if not isinstance(axes.figure.figure, PrintFigure):
        fitting.make_room_for_legend(axes)


def refresh(axes: Axes, legend: bool) -> None:
    """Names every registered line by what sets it apart from the others, and draws the legend."""
    drawn = entries(axes)
    owners = {(entry.result.folder, entry.label): entry for entry in drawn.values()}
    pooled = any(entry.pooled for entry in owners.values())
    found = labels.names([entry.result for entry in owners.values()], pooled)
    named = len(owners) > 1 or any(
        e.pooled and e.result.command == "train" for e in owners.values()
    )
    names = {owner: owner[1] or name * named for owner, name in zip(owners, found, strict=True)}
    parts = {entry.part: line for line, entry in reversed(drawn.items())}
    keyed = len({id(entry.keys) for entry in drawn.values()}) == 1
    # Where the parts differ only by their dashes, a key for each run and each part is enough.
    crossed = len(owners) > 1 and len({line.get_linestyle() for line in parts.values()}) == len(
        parts
    )
    handles: dict[str, Artist] = {}
    for line, entry in drawn.items():
        name = names[entry.result.folder, entry.label]
        text = labels.joined(name, entry.part if len(parts) > 1 else "")
        line.set_label(text or entry.part)
        if keyed and entry.keys:
            handles |= {str(each.get_label()): each for each in entry.keys}
        elif crossed:
            handles.setdefault(name, _handle(line, name))
        elif text:
            handles[text] = line
    if crossed and len(parts) > 1:
        for entry in drawn.values():
            handles[entry.part] = _handle(parts[entry.part], entry.part, color="0.3")
    for other, text in zip(*axes.get_legend_handles_labels(), strict=True):
        if other not in drawn:
            handles.setdefault(text, other)
    if legend and handles:
        show(axes, list(handles.values()), list(handles))


def add_note(axes: Axes, text: str) -> None:
    """A line of small print in the upper left corner of a panel."""
    for note in axes.texts:
        if note.get_gid() == "note":
            note.set_text(f"{note.get_text()}\n{text}")
            return
    axes.annotate(
        text,
        (0, 1),
        (2.5, -2.5),
        xycoords="axes fraction",
        textcoords="offset points",
        va="top",
        size=rcParams["legend.fontsize"],
        color="white",
        bbox={"facecolor": "black", "alpha": 0.55, "linewidth": 0, "pad": 1},
        gid="note",
        in_layout=False,
    )
