"""Lays out blocks of panels at a given width, and fits the heights and the texts to them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from matplotlib import rc_context, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mirrorflow._figures import fitting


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


@contextmanager
def styled(width: float | None) -> Iterator[None]:
    """A figure of a given width is for print, and gets the type that suits it."""
    with style.context([] if width is None else ["mirrorflow.paper"]):
        yield


@dataclass(frozen=True)
class Shape:
    """A kind of panel with its labels. Lengths are in inches."""

    usual_width: float
    least_width: float
    aspect: float
    """Height over width, for axes that do not fix their own."""

    def fitting(self, width: float | None) -> int:
        """How many fit side by side."""
        return 1000 if width is None else max(1, int(width / self.least_width))


PLANE = Shape(3.0, 1.5, 1.0)
CURVES = Shape(4.2, 2.25, 0.68)
STUDY = Shape(5.0, 3.0, 0.78)


@dataclass(frozen=True)
class Block:
    shape: Shape
    count: int
    most_columns: int = 4

    def grid(self, width: float | None) -> tuple[int, int]:
        """The rows and columns. A block that must wrap gets rows of about equal length."""
        columns = min(self.count, self.most_columns)
        if columns > (most := self.shape.fitting(width)):
            columns = math.ceil(self.count / math.ceil(self.count / most))
        return math.ceil(self.count / columns), columns


class Sheet:
    """Blocks from the top down. Draw on `panels`, and then call `finish`."""

    def __init__(self, figure: Figure, width: float | None, *blocks: Block) -> None:
        self._figure, self._blocks = figure, blocks
        self._grids = [block.grid(width) for block in blocks]
        usual = [
            b.shape.usual_width * n + 0.8 for b, (_, n) in zip(blocks, self._grids, strict=True)
        ]
        self._width = width or max(usual)
        self._heights = [
            rows
            * (min(self._width / columns, 1.2 * block.shape.usual_width) * block.shape.aspect + 0.7)
            for block, (rows, columns) in zip(blocks, self._grids, strict=True)
        ]
        self._spec = figure.add_gridspec(len(blocks), 1)
        self._resize()
        self.panels: list[list[Axes]] = []
        for k, (block, grid) in enumerate(zip(blocks, self._grids, strict=True)):
            part = figure.add_subfigure(self._spec[k]) if len(blocks) > 1 else figure
            if (spare := self._width - 1.2 * usual[k]) > 1 and len(blocks) > 1:
                # A colour bar would pull a short row to the right.
                thirds = part.add_gridspec(1, 3, width_ratios=[spare, 2.4 * usual[k], spare])
                part = part.add_subfigure(thirds[1])
            cells = part.add_gridspec(*grid)
            self.panels.append([part.add_subplot(cells[n]) for n in range(block.count)])

    def _resize(self) -> None:
        self._figure.set_size_inches(self._width, sum(self._heights))
        self._spec.set_height_ratios(self._heights)

    def _fit_heights(self, aspects: Sequence[float]) -> float:
        """Gives each block the height at which its panels have their shape. Returns the change."""
        ConstrainedLayoutEngine().execute(self._figure)
        changes: list[float] = []
        for block, panels, (rows, _), aspect in zip(
            self._blocks, self.panels, self._grids, aspects, strict=True
        ):
            width, height = fitting.inches(panels[0])
            changes.append(rows * (min(width, block.shape.usual_width) * aspect - height))
        self._heights = [a + b for a, b in zip(self._heights, changes, strict=True)]
        self._resize()
        return max(map(abs, changes))

    def finish(self) -> None:
        every = [axes for panels in self.panels for axes in panels]
        aspects = [
            max(axes.get_box_aspect() or 0 for axes in panels) or block.shape.aspect
            for block, panels in zip(self._blocks, self.panels, strict=True)
        ]
        layout = PanelLayout(every)
        self._figure.set_layout_engine(layout)
        with _filling(every):
            with fitting.legends_aside(every):
                self._fit_heights(aspects)
                layout.execute(self._figure)
            for axes in every:
                fitting.fit_texts(axes, every)
            for _ in range(4):
                if self._fit_heights(aspects) < 0.03:
                    break
        layout.execute(self._figure)
        for axes in self._figure.axes:
            fitting.thin_ticks(axes)
