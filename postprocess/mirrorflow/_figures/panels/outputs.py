"""Predictions and data with several outputs, each of which has a colour of its own."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from scipy.interpolate import RectBivariateSpline
from scipy.special import softmax

from mirrorflow._figures.layout.fitting import size_factor
from mirrorflow._figures.layout.labels import literal
from mirrorflow._output.frames import PredictionFrame
from mirrorflow._types import Array


def _colours(count: int) -> Array:
    if count <= 10:
        return np.asarray(to_rgba_array([f"C{k}" for k in range(count)])[:, :3])
    return np.asarray(colormaps["turbo"](np.linspace(0.05, 0.95, count))[:, :3])


def draw_labels(
    axes: Axes, examples: pd.DataFrame, names: Sequence[str], frame: PredictionFrame | None = None
) -> Artist:
    """Some labels over one input, with their predictions if there is a frame."""
    drawn: list[Artist] = []
    for name, colour in zip(names, _colours(len(names)), strict=True):
        dots = axes.scatter(examples["x_1"], examples[f"label_{name}"], 5, color=colour, lw=0)
        if frame is None:
            drawn.append(dots)
        else:
            values = frame.values[:, frame.outputs.index(name)]
            drawn += axes.plot(frame.axes[0], values, color=colour)
        drawn[-1].set_label(literal(name))
    return drawn[0]


def draw_examples(
    axes: Axes, examples: pd.DataFrame, column: str, looks: Mapping[Any, Any], alpha: float = 1
) -> None:
    """The examples of each class in its own look. Many are small, and have that opacity."""
    examples = examples.drop_duplicates()
    size, alpha, edge = (22.0, 1.0, 0.7) if len(examples) <= 200 else (3.0, alpha, 0.0)
    size *= size_factor(axes) ** 1.5
    for name, look in looks.items():
        own = examples[examples[column] == name]
        axes.scatter(own["x_1"], own["x_2"], size, alpha=alpha, ec="white", lw=edge, **look)


def draw_boundaries(axes: Axes, inputs: Sequence[Array], scores: Iterable[Array]) -> bool:
    """The lines between the regions in which each class has the highest score, if there are any."""
    # On the frame's own grid, lines that meet would be drawn with kinks.
    x, y = (np.linspace(axis[0], axis[-1], 8 * len(axis)) for axis in inputs)
    h = np.array([RectBivariateSpline(inputs[0], inputs[1], one)(x, y) for one in scores])
    leads = (h[k] - np.delete(h, k, axis=0).max(axis=0) for k in np.unique(h.argmax(axis=0))[:-1])
    # An ensemble that predicts nothing but rounding errors has no boundary.
    crossing = [lead for lead in leads if lead.min() < -1e-9 and lead.max() > 1e-9]
    for lead in crossing:
        axes.contour(x, y, lead.T, [0], colors="black", linewidths=0.9, linestyles="solid")
    return bool(crossing)


def _draw_regions(axes: Axes, examples: pd.DataFrame, frame: PredictionFrame) -> None:
    draw_boundaries(axes, frame.axes, np.moveaxis(frame.values, -1, 0))
    named = zip(frame.outputs, _colours(len(frame.outputs)), strict=True)
    draw_examples(axes, examples, "class", {n: {"color": c, "label": literal(n)} for n, c in named})
    axes.legend(framealpha=0.9, edgecolor="none")  # whose marks must not pass for examples


def draw_class_prediction(axes: Axes, examples: pd.DataFrame, frame: PredictionFrame) -> Artist:
    """Each class's probability: a curve over one input, or its share of the colour over two."""
    shares, colours = softmax(frame.values, axis=-1), _colours(len(frame.outputs))
    if len(frame.axes) == 2:
        pale = np.clip(0.55 + 0.45 * shares.swapaxes(0, 1) @ colours, 0, 1)
        mesh = axes.pcolormesh(*frame.axes, pale, shading="gouraud", rasterized=True)
        _draw_regions(axes, examples, frame)
        return mesh
    lines = []
    for k, (name, colour) in enumerate(zip(frame.outputs, colours, strict=True)):
        x = examples["x_1"][examples["class"] == name]
        axes.scatter(x, np.full(len(x), -0.04 * (k + 1)), 14, color=colour, marker="|", lw=0.6)
        lines += axes.plot(frame.axes[0], shares[:, k], color=colour, label=literal(name))
    return lines[0]


def draw_class_data(axes: Axes, examples: pd.DataFrame, frame: PredictionFrame) -> None:
    """The examples by class, and over two inputs the frame's decision boundaries."""
    if len(frame.axes) == 2:
        _draw_regions(axes, examples, frame)
        return
    places = examples["class"].map({name: k for k, name in enumerate(frame.outputs)}).to_numpy(int)
    axes.scatter(examples["x_1"], places, 8, _colours(len(frame.outputs))[places], linewidths=0)
    axes.set_yticks(range(len(frame.outputs)), [literal(name) for name in frame.outputs])
