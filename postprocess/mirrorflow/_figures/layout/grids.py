"""Stacks grids of panels at a given width, and fits the heights and the texts to them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import cbook, pyplot, rc_context, style
from matplotlib.artist import setp
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mirrorflow._figures.layout import fitting
from mirrorflow._types import Array


def axes_list(ax: Axes | Iterable[Any] | None, count: int) -> list[Axes]:
    """The user's axes row by row, or else the current ones. They must be as many as the panels."""
    panels = list(cbook.flatten([pyplot.gca() if ax is None else ax]))
    if len(panels) != count:
        raise ValueError(f"ax must hold {count} axes, one for each run and time, not {len(panels)}")
    return panels


class PrintFigure(Figure):
    """A figure that embeds TrueType fonts. Publishers refuse Matplotlib's default, Type 3."""

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **keywords)


class PanelLayout(ConstrainedLayoutEngine):
    """Matplotlib measures labels rightly only around axes that fill their cells, and else may cut
    them off. So the panels give up their fixed shapes while they are laid out.
    """

    def __init__(self, panels: Sequence[Axes]) -> None:
        super().__init__()
        self._panels = panels

    def execute(self, fig: Figure) -> Any:
        with _filling(self._panels):
            return super().execute(fig)


@contextmanager
def _filling(panels: Sequence[Axes]) -> Iterator[None]:
    shapes = [axes.get_box_aspect() for axes in panels]
    for axes in panels:
        axes.set_box_aspect(None)
    try:
        yield
    finally:
        for axes, shape in zip(panels, shapes, strict=True):
            axes.set_box_aspect(shape)


def styled(width: float | None) -> AbstractContextManager[None]:
    """A figure of a given width is for print, and gets the type that suits it."""
    return style.context([] if width is None else ["mirrorflow.paper"])


@dataclass(frozen=True)
class PanelSize:
    """A kind of panel with its labels. Lengths are in inches."""

    usual_width: float
    least_width: float
    aspect: float
    """Height over width, for axes that do not fix their own."""

    def fitting(self, width: float | None) -> int:
        """How many fit side by side."""
        return 1000 if width is None else max(1, int(width / self.least_width))


PLANE = PanelSize(3.0, 1.5, 1.0)
CURVES = PanelSize(4.2, 2.25, 0.68)
STUDY = PanelSize(5.0, 3.0, 0.78)


@dataclass(frozen=True)
class Grid:
    size: PanelSize
    count: int
    most_columns: int = 4

    def shape(self, width: float | None) -> tuple[int, int]:
        """The rows and columns. A grid that must wrap gets rows of about equal length."""
        columns = min(self.count, self.most_columns)
        if columns > (most := self.size.fitting(width)):
            columns = math.ceil(self.count / math.ceil(self.count / most))
        return math.ceil(self.count / columns), columns


class Page:
    """A figure's panels. Call `add_grids` once, draw on the axes, and then call `finish`."""

    def __init__(self, figure: Figure, width: float | None) -> None:
        self.figure, self._print_width = figure, width

    def add_grids(self, *grids: Grid) -> list[list[Axes]]:
        """The axes of each grid, from the top down. An empty grid takes no room."""
        self._grids = [grid for grid in grids if grid.count]
        shapes = [grid.shape(self._print_width) for grid in self._grids]
        self._rows, columns = np.transpose(shapes)
        widths, aspects = np.transpose([(g.size.usual_width, g.size.aspect) for g in self._grids])
        usual = widths * columns + 0.8
        self._width = self._print_width or usual.max()
        self._spec = self.figure.add_gridspec(len(shapes), 1)
        self._resize(self._rows * (np.minimum(self._width / columns, 1.2 * widths) * aspects + 0.7))
        self._panels: list[list[Axes]] = []
        for k, grid in enumerate(self._grids):
            part = self.figure.add_subfigure(self._spec[k]) if len(shapes) > 1 else self.figure
            if (spare := self._width - 1.2 * usual[k]) > 1 and len(shapes) > 1:
                # A colour bar would pull a short row to the right.
                thirds = part.add_gridspec(1, 3, width_ratios=[spare, 2.4 * usual[k], spare])
                part = part.add_subfigure(thirds[1])
            cells = part.add_gridspec(*shapes[k])
            self._panels.append([part.add_subplot(cells[n]) for n in range(grid.count)])
        filled = iter(self._panels)
        return [next(filled) if grid.count else [] for grid in grids]

    def _resize(self, heights: Array) -> None:
        self._heights = heights
        self.figure.set_size_inches(self._width, heights.sum())
        self._spec.set_height_ratios(heights)

    def _fit_heights(self, aspects: Sequence[float]) -> float:
        """Gives each grid the height at which its panels have their shape. Returns the change."""
        ConstrainedLayoutEngine().execute(self.figure)
        widths, heights = np.transpose([fitting.inches(panels[0]) for panels in self._panels])
        widths = np.minimum(widths, [grid.size.usual_width for grid in self._grids])
        changes = self._rows * (widths * aspects - heights)
        self._resize(self._heights + changes)
        return float(np.abs(changes).max())

    def finish(self) -> None:
        every = [axes for panels in self._panels for axes in panels]
        aspects = [
            max(axes.get_box_aspect() or 0 for axes in panels) or grid.size.aspect
            for grid, panels in zip(self._grids, self._panels, strict=True)
        ]
        layout = PanelLayout(every)
        self.figure.set_layout_engine(layout)
        legends: Any = [legend for axes in every if (legend := axes.get_legend())]
        with _filling(every):
            setp(legends, in_layout=False)  # one that is too large would squeeze its panel
            self._fit_heights(aspects)
            layout.execute(self.figure)
            setp(legends, in_layout=True)
            for axes in every:
                fitting.fit_texts(axes, every)
            for _ in range(4):
                if self._fit_heights(aspects) < 0.03:
                    break
        layout.execute(self.figure)
        for axes in self.figure.axes:
            fitting.thin_ticks(axes)
